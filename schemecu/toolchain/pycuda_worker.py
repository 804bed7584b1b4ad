"""Runs nvcc through `pycuda.compiler`: `python pycuda_worker.py NVCC OPTION... SOURCE PRODUCT`.

PyCUDA offers no way to stop nvcc, and leaves its files behind after an error. In a process of its own,
with TMPDIR set, it can be killed and cleaned up after. Its cache is left off, as ours comes first.
"""

import sys


def main() -> int:
    from pycuda.compiler import compile_plain

    nvcc, *options, source, product = sys.argv[1:]
    try:
        image = compile_plain(f'#include "{source}"\n', options, keep=False, nvcc=nvcc, cache_dir=None)
    except Exception as error:
        print(getattr(error, "stdout", None) or "", getattr(error, "stderr", None) or error, sep="\n")
        return 1
    with open(product, "wb") as file:
        file.write(image)
    return 0


if __name__ == "__main__":
    sys.exit(main())
