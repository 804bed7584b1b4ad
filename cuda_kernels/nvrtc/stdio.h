// What device code can use of <stdio.h> is built into NVRTC, or is in implicit.h.
