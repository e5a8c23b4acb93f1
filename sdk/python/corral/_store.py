"""The plugin's durable store."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, TypeVar

from . import _contract, _json, _loaders
from ._errors import StoreError

if TYPE_CHECKING:
    from corral_wit.imports import wasi_keyvalue_store

T = TypeVar("T")


class Bucket(MutableMapping[str, T]):
    """A durable dict for this plugin and the current user. It needs the `store` grant.

    Values of type `bytes` are kept as they are, `str` as UTF-8, and all others as JSON. Calls run
    at once, so change a value that you have read with `modify` or `increment`.
    """

    def __init__(self, name: str, values: type[T]) -> None:
        self.name = name
        self._encode: Callable[[Any], bytes]
        self._decode: Callable[[bytes], Any]
        if values is bytes:
            self._encode, self._decode = (lambda value: bytes(memoryview(value))), bytes
        elif values is str:
            self._encode, self._decode = str.encode, bytes.decode
        else:
            load = _loaders.for_type(values)
            self._encode = lambda value: _json.encode(value).encode()
            self._decode = lambda raw: load(_json.decode(raw.decode()))

    @functools.cached_property
    def _handle(self) -> "wasi_keyvalue_store.Bucket":
        # Opened on first use, so that a bucket can be a module's global.
        _contract.require_host("use the store")
        return _checked(_contract.store.open, self.name)

    def __getitem__(self, key: str) -> T:
        raw = _checked(self._handle.get, _key(key))
        if raw is None:
            raise KeyError(key)
        value: T = self._decode(raw)
        return value

    def __setitem__(self, key: str, value: T) -> None:
        _checked(self._handle.set, _key(key), self._encode(value))

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        _checked(self._handle.delete, key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and _checked(self._handle.exists, _key(key))

    def __iter__(self) -> Iterator[str]:
        return self.keys_after(None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def keys_after(self, cursor: str | None) -> Iterator[str]:
        """The keys that sort after `cursor`, in the order of their bytes."""
        while True:
            page = _checked(self._handle.list_keys, cursor)
            yield from page.keys
            if (cursor := page.cursor) is None:
                return

    def get_many(self, keys: Iterable[str]) -> dict[str, T]:
        """Those of the keys that have a value, all read at one moment."""
        pairs = _checked(_contract.batch.get_many, self._handle, list(map(_key, keys)))
        return {key: self._decode(raw) for key, raw in pairs if raw is not None}

    def set_many(self, values: Mapping[str, T]) -> None:
        """Sets all of the values, or none."""
        pairs = [(_key(key), self._encode(value)) for key, value in values.items()]
        _checked(_contract.batch.set_many, self._handle, pairs)

    def delete_many(self, keys: Iterable[str]) -> None:
        """Removes all of the keys, or none. A missing key is no error."""
        _checked(_contract.batch.delete_many, self._handle, list(map(_key, keys)))

    def increment(self: "Bucket[int]", key: str, delta: int = 1) -> int:
        """Adds to a number that starts at 0, and returns the sum."""
        if not -(2**63) <= delta < 2**63:
            raise OverflowError(f"{delta} does not fit in 64 bits")
        return _checked(_contract.atomics.increment, self._handle, _key(key), delta)

    def modify(self, key: str, change: Callable[[T | None], T]) -> T:
        """Replaces a value with what `change` makes of it, and returns that.

        `change` runs again whenever another call wrote first, so give it no other effect.
        """
        atomics = _contract.atomics
        read = _checked(atomics.Cas.new, self._handle, _key(key))
        while True:
            old = _checked(read.current)
            value = change(None if old is None else self._decode(old))
            if (new := self._encode(value)) == old:
                return value
            try:
                atomics.swap(read, new)
            except _contract.Err as error:
                if not isinstance(error.value, atomics.CasError_CasFailed):
                    raise _explain(error.value.value) from None
                read = error.value.value
            else:
                return value


def _key(key: str) -> str:
    # Anything but well-formed text would trap on its way to the host.
    str.encode(key)
    return key


def _checked(operation: Callable[..., T], *arguments: object) -> T:
    try:
        return operation(*arguments)
    except _contract.Err as error:
        raise _explain(error.value) from None


def _explain(error: object) -> StoreError:
    if isinstance(error, _contract.store.Error_Other):
        return StoreError(f"the store failed: {error.value}")
    return StoreError("the plugin has no `store` grant, or this call may only read")
