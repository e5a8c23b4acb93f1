"""The files that a plugin was built from, kept in its memory.

A running plugin has no folder of modules, so a late `import` or a read of package data would fail.
"""

import builtins
import contextlib
import errno
import io
import os
import posixpath
import stat
import sys
import tokenize
import zlib
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType
from typing import IO, Any, Self

#: Where componentize-py mounts the standard library, and the project with its dependencies.
LIBRARY, PROJECT = "/python", "/0"

_PREFIXES = (f"{LIBRARY}/", f"{PROJECT}/")
#: Parts of the standard library that cannot run here, or serve only its developers.
_LEFT_OUT = {"ensurepip", "idlelib", "lib", "pydoc_data", "test", "tkinter", "turtledemo", "venv"}

_files: dict[str, bytes] = {}
_folders: dict[str, list[str]] = {}


def capture() -> None:
    """Reads the files, and from then on serves their paths from memory."""
    for root in (LIBRARY, PROJECT):
        for folder, subfolders, names in os.walk(root):
            unwanted = {"__pycache__", *(_LEFT_OUT if folder == LIBRARY else ())}
            subfolders[:] = [name for name in subfolders if name not in unwanted]
            if root == LIBRARY:
                names = [name for name in names if name.endswith(".py")]
            _folders[folder] = subfolders + names
            for name in names:
                with io.FileIO(path := f"{folder}/{name}") as file:
                    _files[path] = zlib.compress(file.readall(), 3)
    opener = _Diverted(io.open, _open)
    vars(builtins)["open"] = vars(io)["open"] = vars(tokenize)["_builtin_open"] = opener
    for name, bundled in (
        ("stat", _stat),
        ("lstat", _stat),
        ("listdir", _list),
        ("scandir", _Scan),
    ):
        setattr(os, name, _Diverted(getattr(os, name), bundled))


def serve_imports() -> None:
    """Stops looking for modules on disk, where the host would report each try as a denial."""
    sys.path[:] = [folder for folder in sys.path if folder in _folders]
    sys.meta_path[sys.meta_path.index(PathFinder)] = _Finder
    for module in list(sys.modules.values()):
        # `pkgutil.get_data` reads through a module's loader.
        loader = getattr(getattr(module, "__spec__", None), "loader", None)
        if type(loader) is SourceFileLoader and loader.path in _files:
            loader.__class__ = _Loader


def has(path: str) -> bool:
    return path in _files


def read(path: str) -> bytes:
    if path not in _files:
        raise _error(errno.EISDIR if path in _folders else errno.ENOENT, path)
    return zlib.decompress(_files[path])


def _error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


class _Diverted:
    """Sends bundled paths to `bundled`. Like a built-in, and unlike a function, it never binds."""

    def __init__(self, real: Callable[..., Any], bundled: Callable[..., Any]) -> None:
        self._real, self._bundled = real, bundled
        self.__name__ = real.__name__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], str | os.PathLike):
            path = os.fspath(arguments[0])
            if isinstance(path, str) and f"{path}/".startswith(_PREFIXES):
                return self._bundled(posixpath.normpath(path), *arguments[1:], **options)
        return self._real(*arguments, **options)


def _open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> IO[Any]:
    if set(mode) - set("rbt"):
        raise _error(errno.EROFS, path)
    data = io.BytesIO(read(path))
    data.name = path
    return data if "b" in mode else io.TextIOWrapper(data, encoding, errors, newline)


def _stat(path: str, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> os.stat_result:
    mode, size = (
        (stat.S_IFDIR | 0o555, 0) if path in _folders else (stat.S_IFREG | 0o444, len(read(path)))
    )
    return os.stat_result((mode, hash(path), 0, 1, 0, 0, size, 0, 0, 0))


def _list(path: str) -> list[str]:
    if path not in _folders:
        raise _error(errno.ENOTDIR if path in _files else errno.ENOENT, path)
    return list(_folders[path])


class _Entry:
    """An `os.DirEntry`. The bundle has no links."""

    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, f"{folder}/{name}"

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self.path in _folders

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self.path in _files

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return _stat(self.path)


class _Scan(contextlib.AbstractContextManager["_Scan"], Iterator[_Entry]):
    def __init__(self, path: str) -> None:
        self._entries = iter([_Entry(path, name) for name in _list(path)])

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


class _Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return read(posixpath.normpath(path))

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(read(self.path), self.path, "exec", dont_inherit=True)


class _Finder(PathFinder):
    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        leaf = fullname.rpartition(".")[2]
        stems = [f"{folder}/{leaf}" for folder in (sys.path if path is None else path)]
        for stem in stems:
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if file in _files:
                    return spec_from_file_location(fullname, file, loader=_Loader(fullname, file))
        if portions := [stem for stem in stems if stem in _folders]:
            namespace = ModuleSpec(fullname, None, is_package=True)
            namespace.submodule_search_locations = portions
            return namespace
        return None
