"""Values that the operator may set."""

from typing import Any, Generic, TypeVar

from . import _contract, _hints, _loaders, _schema

T = TypeVar("T")


class Setting(Generic[T]):
    """A key under the plugin's `settings`. Make one with `Plugin.setting`."""

    def __init__(self, name: str, hint: Any, description: str, default: T) -> None:
        self.name = name
        self.description = description
        self.default = default
        self.required = default is _hints.NO_DEFAULT
        self.schema = _schema.of_type(hint)
        self._load = _loaders.for_text(hint)

    def get(self) -> T:
        """The operator's value, else the default."""
        _contract.require_host("read settings")
        text = _contract.config.get(self.name)
        value: T = self.default if text is None else self._load(text)
        return value
