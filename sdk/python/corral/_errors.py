"""Failures that a handler expects. The model reads the message, so name the next move."""


class PluginError(Exception):
    """Fails the request with this message, and logs no traceback."""


class NotFound(PluginError):
    """What was asked for does not exist."""


class InvalidArgument(PluginError):
    """An argument fits its schema but cannot be used."""


class StoreError(PluginError):
    """The store refused an operation, or failed."""
