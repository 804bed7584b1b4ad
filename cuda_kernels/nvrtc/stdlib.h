// What device code can use of <stdlib.h> is built into NVRTC, or is in implicit.h.
