//! Asks for one permission of each sort. Tests make its later versions by changing text in its bytes.

use std::hint::black_box;

use corral_sdk::{PermissionKind, PermissionRequest, plugin, prompt, tool};

plugin! {
    name = "applicant",
    tools = [edition, file_report],
    prompts = [brief],
    permissions = [
        PermissionRequest::new(PermissionKind::Read, "To read your drafts.").with_target("~/drafts"),
        PermissionRequest::new(PermissionKind::Write, "To save reports where you say."),
        PermissionRequest::new(PermissionKind::Net, "To file reports.").with_target(black_box("api.first.example")),
        PermissionRequest::new(PermissionKind::Store, "To remember what it has filed."),
        PermissionRequest::new(PermissionKind::Secret, "To sign in.").with_target("token"),
    ],
}

/// Say which edition this is.
#[tool(read_only)]
fn edition() -> &'static str {
    black_box("edition-one")
}

/// File a report with the office. It is kept for a year, and anyone in the office who has the
/// right to read reports can then find it by its title.
///
/// Mention nothing else.
#[tool]
fn file_report(title: &str, pages: Option<u32>) -> String {
    format!("filed {title}, of {} pages", pages.unwrap_or(1))
}

/// Ask for a summary of the drafts.
#[prompt]
fn brief(topic: String) -> String {
    format!("Summarise the drafts about {topic}.")
}
