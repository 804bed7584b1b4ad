"""The command line of `schemecu notebook`."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from schemecu.settings import settings
from schemecu.toolchain.extras import require
from schemecu.values.errors import SchemeError

_WHO = "schemecu notebook"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=_WHO,
        description="The kernel for Jupyter. It keeps any --device, --check or -I given with --install.",
    )
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--install", action="store_true", help="tell Jupyter about the kernel")
    action.add_argument("-f", "--connection-file", metavar="FILE", help="run the kernel, as Jupyter does")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--user", action="store_true", help="install it for this user (the default)")
    place.add_argument(
        "--sys-prefix",
        action="store_const",
        dest="prefix",
        const=sys.prefix,
        help="in this Python environment",
    )
    place.add_argument("--prefix", metavar="DIR", help="under DIR/share/jupyter")
    parser.add_argument("--name", default="schemecu", help="its name, to keep several with different options")
    return parser


def _specification(name: str) -> dict[str, Any]:
    """The one that is installed with the package, tied to this Python and to the options in force."""
    specification: dict[str, Any] = json.loads(Path(__file__).with_name("kernel.json").read_text("utf-8"))
    options = [f"-I{os.path.abspath(folder)}" for folder in settings.library_path]
    options += [f"--device={settings.device}"] * (settings.device != "auto") + ["--check"] * settings.check
    command = specification["argv"]
    command[0] = sys.executable
    command[command.index("notebook") : 0] = options
    specification["display_name"] = f"Scheme ({name})"
    return specification


def _install(name: str, prefix: str | None) -> None:
    kernels = require(_WHO, "jupyter_client.kernelspec", "notebook").KernelSpecManager()
    with tempfile.TemporaryDirectory() as scratch:
        # Jupyter copies a folder's permissions, and a temporary one is private.
        folder = Path(scratch, "kernel")
        folder.mkdir()
        (folder / "kernel.json").write_text(json.dumps(_specification(name), indent=2), "utf-8")
        try:
            place = kernels.install_kernel_spec(str(folder), name, user=prefix is None, prefix=prefix)
        except (OSError, ValueError) as error:
            raise SchemeError(
                f"cannot install the kernel: {error}", kind="usage", hint="choose another --prefix or --name"
            ) from error
    print(f"Installed the kernel {name} in {place}")


def main(arguments: list[str]) -> int:
    # Some front ends add options of their own when they start a kernel.
    options, others = _parser().parse_known_args(arguments)
    require(_WHO, "ipykernel", "notebook")
    if options.install:
        if others:
            _parser().error(f"unrecognized arguments: {' '.join(others)}")
        _install(options.name, options.prefix)
        return 0
    from schemecu.cli.notebook.kernel import serve

    serve(options.connection_file)
    return 0
