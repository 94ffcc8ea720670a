"""`kernel bench`: workloads, their samples on two kernels, and where a slowdown comes from."""
