"""The host's functions. They exist only in a built plugin, but unit tests may import the SDK."""

from typing import TYPE_CHECKING, NoReturn

__all__ = ["Err", "atomics", "batch", "config", "filesystem", "host", "preopens", "store"]

try:
    from componentize_py_types import Err
    from corral_wit.imports import atomics, batch, host, preopens
    from corral_wit.imports import wasi_config_store as config
    from corral_wit.imports import wasi_filesystem_types as filesystem
    from corral_wit.imports import wasi_keyvalue_store as store
except ModuleNotFoundError:
    if not TYPE_CHECKING:

        def __getattr__(name: str) -> NoReturn:
            if name not in __all__:
                raise AttributeError(name)
            raise RuntimeError("this needs the Corral host; run the plugin with `corral test`")


_is_building = False


def set_building(is_building: bool) -> None:
    global _is_building
    _is_building = is_building


def require_host(action: str) -> None:
    """Calling the host during the build would trap, with no hint of where."""
    if _is_building:
        raise RuntimeError(f"a module's top level runs at build time; {action} in a handler")
