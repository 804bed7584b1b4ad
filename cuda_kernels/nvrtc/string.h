// What device code can use of <string.h> is built into NVRTC, or is in implicit.h.
