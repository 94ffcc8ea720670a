static inline int bus_speed(void) { return 100; }
