// What device code can use of <limits.h> is built into NVRTC, or is in implicit.h.
