// What device code can use of <assert.h> is built into NVRTC, or is in implicit.h.
