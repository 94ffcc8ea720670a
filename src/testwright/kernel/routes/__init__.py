"""What a tree offers to programs: its system calls, its constants, and the ways to its code."""
