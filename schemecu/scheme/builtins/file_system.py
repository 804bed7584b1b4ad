"""Gambit's paths, folders and files. The path of a folder ends in a slash."""

from __future__ import annotations

import os
import stat

from schemecu.scheme.builtins.port_settings import settings_of
from schemecu.scheme.builtins.ports import file_error
from schemecu.scheme.parameters import make_parameter
from schemecu.values.atoms import ABSENT, TRUE, UNSPECIFIED, Symbol, symbol
from schemecu.values.data import MultipleValues, String, path_of, text_of, to_list
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()

_FILE_TYPES = {
    stat.S_IFREG: "regular",
    stat.S_IFDIR: "directory",
    stat.S_IFCHR: "character-special",
    stat.S_IFBLK: "block-special",
    stat.S_IFIFO: "fifo",
    stat.S_IFLNK: "symbolic-link",
    stat.S_IFSOCK: "socket",
}


def _attempt(who: str, operation: Callable[..., Any], *paths: object) -> Any:
    texts = [path_of(who, each) for each in paths]
    try:
        return operation(*texts)
    except (OSError, ValueError) as error:
        raise file_error(who, paths[-1] if isinstance(error, FileExistsError) else paths[0], error) from None


def _define_on_text(name: str, operation: Callable[[str], str]) -> None:
    primitives.define(name)(lambda path: String(operation(text_of(name, path))))


_define_on_text("path-extension", lambda path: os.path.splitext(path)[1])
_define_on_text("path-strip-extension", lambda path: os.path.splitext(path)[0])
_define_on_text("path-directory", lambda path: path[: path.rfind("/") + 1])
_define_on_text("path-strip-directory", os.path.basename)
_define_on_text("path-strip-trailing-directory-separator", lambda path: path.removesuffix("/"))
_define_on_text("path-volume", lambda path: "")
_define_on_text("path-strip-volume", lambda path: path)


@primitives.define("path-expand")
def path_expand(path: object, origin: object = ABSENT) -> String:
    def expand(text: str) -> str:
        return os.path.join(os.getcwd() if origin is ABSENT else path_of("path-expand", origin), text)

    return String(_attempt("path-expand", expand, path))


@primitives.define("path-normalize")
def path_normalize(path: object, may_be_relative: object = None, origin: object = ABSENT) -> String:
    def normalize(text: str) -> str:
        start = os.path.realpath("." if origin is ABSENT else path_of("path-normalize", origin))
        whole = os.path.realpath(os.path.join(start, text))
        ending = "/" if os.path.isdir(whole) and whole != "/" else ""
        relative = "" if whole == start else os.path.relpath(whole, start) + ending
        if may_be_relative is symbol("shortest"):
            return min(whole + ending, relative, key=len)
        return whole + ending if may_be_relative is None else relative

    return String(_attempt("path-normalize", normalize, path))


class _WorkingFolder:
    """The cell of the parameter `current-directory`."""

    def __getitem__(self, index: int) -> String:
        return String(os.path.join(os.getcwd(), ""))

    def __setitem__(self, index: int, path: object) -> None:
        _attempt("current-directory", os.chdir, path)


primitives["current-directory"] = make_parameter(None, cell=_WorkingFolder())


@primitives.define("directory-files")
def directory_files(given: object = ABSENT) -> object:
    who = "directory-files"
    settings = settings_of(who, String(".") if given is ABSENT else given, ("path:", "ignore-hidden:"))
    ignored = settings.get("ignore-hidden:", TRUE)
    names = sorted(_attempt(who, os.listdir, settings["path:"])) + ([] if ignored else [".", ".."])
    return to_list([String(name) for name in names if not (ignored is TRUE and name.startswith("."))])


def _define_action(name: str, operation: Callable[[str], object]) -> None:
    @primitives.define(name)
    def act(path: object) -> object:
        _attempt(name, operation, settings_of(name, path, ("path:",))["path:"])
        return UNSPECIFIED


def _define_transfer(name: str, operation: Callable[[str, str], object]) -> None:
    @primitives.define(name)
    def transfer(source: object, target: object) -> object:
        _attempt(name, operation, source, target)
        return UNSPECIFIED


def _copy(source: str, target: str) -> None:
    """As in Gambit, it replaces no file."""
    from shutil import copyfileobj

    with open(source, "rb") as original, open(target, "xb") as made:
        copyfileobj(original, made)


_define_action("create-directory", os.mkdir)
_define_action("delete-directory", os.rmdir)
_define_transfer("rename-file", os.rename)
_define_transfer("copy-file", _copy)
_define_transfer("create-link", os.link)
_define_transfer("create-symbolic-link", os.symlink)


@primitives.define("create-temporary-directory")
def create_temporary_directory(start: object = ABSENT) -> String:
    """`start` is the start of its path."""
    from tempfile import gettempdir, mkdtemp

    def create(text: str) -> str:
        return mkdtemp(prefix=os.path.basename(text), dir=os.path.dirname(text))

    given = String(os.path.join(gettempdir(), "")) if start is ABSENT else start
    return String(_attempt("create-temporary-directory", create, given))


@primitives.define("delete-file-or-directory")
def delete_file_or_directory(path: object, is_recursive: object = None) -> object:
    from shutil import rmtree

    def delete(text: str) -> None:
        if os.path.islink(text) or not os.path.isdir(text):
            os.remove(text)
        else:
            (os.rmdir if is_recursive is None else rmtree)(text)

    _attempt("delete-file-or-directory", delete, path)
    return UNSPECIFIED


@primitives.define("file-status")
def file_status(who: Symbol, path: object, follows_links: object) -> MultipleValues:
    """The fields of a `file-info`."""
    status = _attempt(who.name, os.lstat if follows_links is None else os.stat, path)
    kind = symbol(_FILE_TYPES.get(stat.S_IFMT(status.st_mode), "unknown"))
    times = status.st_atime, status.st_mtime, status.st_ctime
    numbers = status.st_ino, status.st_dev, status.st_nlink, status.st_uid, status.st_gid, status.st_size
    return MultipleValues((*times, kind, stat.S_IMODE(status.st_mode), *numbers))
