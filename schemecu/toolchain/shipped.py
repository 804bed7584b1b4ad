"""Where the data folders are: inside the package once installed, beside it in a checkout."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ROOT = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "stdlib")) else os.path.dirname(_PACKAGE)

STDLIB = os.path.join(_ROOT, "stdlib")
CUDA_KERNELS = os.path.join(_ROOT, "cuda_kernels")
THESIS_CASES = os.path.join(_ROOT, "thesis_cases")
DOCS = os.path.join(_ROOT, "docs")
