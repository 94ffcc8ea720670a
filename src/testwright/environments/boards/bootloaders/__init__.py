"""How each bootloader is stopped, given files, and made to start a kernel."""
