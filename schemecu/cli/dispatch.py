"""Runs what the command line asks for. Importing argparse to parse it would double start-up."""

from __future__ import annotations

import io
import os
import sys

from schemecu.cli import run
from schemecu.settings import settings
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

USAGE = """\
usage: schemecu [OPTION ...]                  start the REPL, or evaluate standard input
       schemecu [OPTION ...] FILE [ARG ...]   run a program; - is standard input
       schemecu run [OPTION ...] FILE [ARG ...]
       schemecu [OPTION ...] -e TEXT          evaluate TEXT
       schemecu [OPTION ...] -i FILE          load FILE, and stay in the REPL
       schemecu bench [CASE ...] [--quick] [--json FILE] [--plot FILE]
       schemecu notebook --install            add a Scheme kernel to Jupyter
       schemecu setup-gpu [--cuda 12|13]      install the packages that reach the GPU
       schemecu doctor                        show the device, driver and compilers found

options:
  --device auto|cuda|cuda:N|cpu   where kernels run (SCHEMECU_DEVICE; auto by default)
  --check                         slow, careful runs that find kernel faults (SCHEMECU_CHECK=1)
  --profile                       at exit, show time, calls and bytes by source line and transfer
  --timeline FILE                 write a trace of the host and the device, for Perfetto
  -I DIR                          also look for libraries in DIR (SCHEMECU_PATH)
  -h, --help, --version
"""
_COMMANDS_WITH_OPTIONS = ("bench", "notebook", "setup-gpu")
_COMMANDS = ("run", "doctor", *_COMMANDS_WITH_OPTIONS)


def _wrong_call(message: str) -> SchemeError:
    return SchemeError(message, kind="usage", hint="see schemecu --help")


def _check_device(name: str, source: str) -> None:
    if name not in ("auto", "cuda", "cpu") and not (name.startswith("cuda:") and name[5:].isdecimal()):
        raise SchemeError(f"{source} is {name!r}", kind="usage", hint="choose auto, cuda, cuda:N or cpu")


class _Arguments:
    """Takes the options off the front of the command line."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.rest = list(arguments)
        self.texts: list[str] = []
        self.folders: list[str] = []
        self.command = ""
        self.stays = False
        self.device_source = "SCHEMECU_DEVICE"

    def _value(self, option: str) -> str:
        if not self.rest:
            raise _wrong_call(f"{option} needs a value")
        return self.rest.pop(0)

    def parse(self) -> None:
        while self.rest and self.command not in (*_COMMANDS_WITH_OPTIONS, "help", "version"):
            word = self.rest[0]
            if word in _COMMANDS and not self.command and not self.texts:
                self.command = self.rest.pop(0)
            elif word == "-" or not word.startswith("-") or self.rest.pop(0) == "--":
                break
            elif not self._setting(word):
                self._option(word)
        if self.command in _COMMANDS_WITH_OPTIONS:
            own = []
            while self.rest:
                if not self._setting(word := self.rest.pop(0)):
                    own.append(word)
            self.rest = own
        settings.library_path[:0] = self.folders

    def _setting(self, word: str) -> bool:
        """Takes an option that goes with every command, if the word is one."""
        if word == "--device" or word.startswith("--device="):
            settings.device = word.partition("=")[2] if "=" in word else self._value(word)
            self.device_source = "--device"
        elif word in ("--check", "--profile"):
            setattr(settings, word[2:], True)
        elif word == "--timeline" or word.startswith("--timeline="):
            settings.timeline = word.partition("=")[2] if "=" in word else self._value(word)
        elif word.startswith("-I"):
            self.folders.append(word[2:] or self._value(word))
        else:
            return False
        return True

    def _option(self, word: str) -> None:
        if word == "-e":
            self.texts.append(self._value(word))
        elif word == "-i":
            self.stays = True
        elif word in ("-h", "--help", "--version"):
            self.command = "version" if word == "--version" else "help"
        else:
            raise _wrong_call(f"unknown option {word}")


def _dispatch(command_line: Sequence[str]) -> int:
    arguments = _Arguments(command_line)
    arguments.parse()
    command, rest = arguments.command, arguments.rest
    if command == "help":
        sys.stdout.write(USAGE)
        return 0
    if command == "version":
        from schemecu.toolchain.extras import version_of

        print("schemecu", version_of("schemecu") or "(not installed)")
        return 0
    _check_device(settings.device, arguments.device_source)
    if settings.is_timed:
        from schemecu.cli import profile

        profile.start()
    if command == "bench":
        from schemecu.cli import bench

        return bench.main(rest)
    if command == "notebook":
        from schemecu.cli.notebook import command as notebook

        return notebook.main(rest)
    if command == "setup-gpu":
        from schemecu.cli import gpu_setup

        return gpu_setup.main(rest)
    if command == "doctor":
        if rest:
            raise _wrong_call(f"doctor takes no arguments, got {rest[0]}")
        from schemecu.cli import doctor

        return doctor.main()
    text = "\n".join(arguments.texts)
    if command == "run" and not (arguments.texts or rest):
        raise _wrong_call("run needs a FILE")
    if arguments.stays or not (arguments.texts or rest):
        return run.run_session(text, rest)
    return run.run_text(text, rest) if arguments.texts else run.run_file(rest[0], rest[1:])


def run_command() -> int:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    status = run.to_the_end(lambda: _dispatch(sys.argv[1:]))
    if sys.modules.get("mpi4py.MPI") or (status and "OMPI_COMM_WORLD_RANK" in os.environ):
        from schemecu.interop.mpi_job import end_job

        return end_job(status)
    return status
