"""One change on many targets: the hardware file, where each target runs, and the outcome."""
