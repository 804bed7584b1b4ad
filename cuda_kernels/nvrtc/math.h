// What device code can use of <math.h> is built into NVRTC, or is in implicit.h.
