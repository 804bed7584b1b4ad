// What device code can use of <stdbool.h> is built into NVRTC, or is in implicit.h.
