"""Places where untrusted code runs: the sandbox and the virtual machine."""
