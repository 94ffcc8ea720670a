"""All that is known of the Linux kernel as a subject."""
