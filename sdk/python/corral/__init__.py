"""Write Corral plugins: a tool, resource or prompt is one decorated function."""

from ._content import (
    Annotations,
    Audio,
    Cache,
    Content,
    Contents,
    Icon,
    Image,
    Message,
    PromptResult,
    ReadResult,
    Resource,
    ResourcePage,
    Suggestions,
    Text,
    ToolResult,
)
from ._context import Context
from ._errors import InvalidArgument, NotFound, PluginError, StoreError
from ._host import Folder, folders, log, progress, resource_list_changed, resource_updated
from ._plugin import Permission, Plugin
from ._questions import Ask, Form, FormReply, Roots, Sampling, Visit
from ._schema import Field
from ._settings import Setting
from ._store import Bucket

__all__ = [
    "Annotations",
    "Ask",
    "Audio",
    "Bucket",
    "Cache",
    "Content",
    "Contents",
    "Context",
    "Field",
    "Folder",
    "Form",
    "FormReply",
    "Icon",
    "Image",
    "InvalidArgument",
    "Message",
    "NotFound",
    "Permission",
    "Plugin",
    "PluginError",
    "PromptResult",
    "ReadResult",
    "Resource",
    "ResourcePage",
    "Roots",
    "Sampling",
    "Setting",
    "StoreError",
    "Suggestions",
    "Text",
    "ToolResult",
    "Visit",
    "folders",
    "log",
    "progress",
    "resource_list_changed",
    "resource_updated",
]
