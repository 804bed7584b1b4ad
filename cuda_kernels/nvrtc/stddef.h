// What device code can use of <stddef.h> is built into NVRTC, or is in implicit.h.
