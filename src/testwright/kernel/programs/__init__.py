"""Short programs of system calls: their language, and how new ones are made."""
