//! The bundled `files` plugin.

mod browse;
mod change;
mod complete;
mod disk;
mod grants;
mod page;
mod paths;
mod pattern;
mod prompts;
mod read;
mod replace;
mod resources;
mod search;
mod walk;

use corral_sdk::{PermissionKind, PermissionRequest, plugin};

plugin! {
    name = "files",
    title = "Files",
    tools = [
        read::read,
        browse::list,
        browse::find,
        search::search,
        change::write,
        change::edit,
        change::rename,
    ],
    uri_prefixes = ["file://"],
    resources = [resources::file],
    resource_list = resources::files,
    prompts = [prompts::review, prompts::explain, prompts::overview],
    completions = [complete::uri_path, complete::prompt_path],
    permissions = [
        PermissionRequest::new(PermissionKind::Read, "To read, list and search the folders that you name."),
        PermissionRequest::new(PermissionKind::Write, "To write, edit and move files in the folders that you name."),
    ],
}
