"""What code needs around it before a program can reach it: disks, devices, a network."""
