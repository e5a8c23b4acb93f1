//! The bundled `memory` plugin.

mod change;
mod entry;
mod names;
mod rank;
mod resources;
mod search;
mod words;

use corral_sdk::{PermissionKind, PermissionRequest, plugin};

plugin! {
    name = "memory",
    title = "Memory",
    tools = [change::remember, search::search, change::forget],
    resources = [resources::entry],
    resource_list = resources::entries,
    completions = [resources::entry_names],
    permissions = [
        PermissionRequest::new(PermissionKind::Store, "To keep what it is told to remember between conversations."),
    ],
}
