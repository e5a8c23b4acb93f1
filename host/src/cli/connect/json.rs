//! Puts the entry into JSON, keeping its comments and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::entry::{Edit, Entry, Fault, NAME};

/// The parser's defaults would pass mistakes that no client reads, such as a missing comma.
const COMMENTS_AND_TRAILING_COMMAS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// `transport` is the entry's `type`, for the clients that have one.
pub fn edit(text: &str, servers_key: &str, transport: Option<&str>, entry: &Entry) -> Result<Edit, Fault> {
    let root = CstRootNode::parse(text, &COMMENTS_AND_TRAILING_COMMAS)
        .map_err(|error| Fault { line: error.line_display(), problem: error.kind().to_string() })?;
    let top = match root.value() {
        Some(value) => as_object(&value, "the file")?,
        None => root.object_value_or_set(),
    };
    let servers = object_at(&top, servers_key)?;
    let is_new = value_at(&servers, NAME).is_none();
    let server = object_at(&servers, NAME)?;
    if let Some(url) = value_at(&server, "url") {
        return Err(Fault::remote_entry(line_of(&url)));
    }

    let mut keys = Vec::new();
    if let Some(transport) = transport {
        keys.extend(set(&server, "type", transport));
    }
    keys.extend(set(&server, "command", entry.command.as_str()));
    keys.extend(set(&server, "args", entry.args.clone()));
    for (variable, value) in &entry.env {
        keys.extend(set(&object_at(&server, "env")?, variable, value.as_str()));
    }
    Ok(Edit { text: root.to_string(), is_new, keys })
}

/// Returns the key, unless it already had this value.
fn set<T>(object: &CstObject, key: &'static str, value: T) -> Option<&'static str>
where
    T: Clone + Into<Value> + Into<CstInputValue>,
{
    match property(object, key) {
        Some(old) if old.to_serde_value() == Some(value.clone().into()) => return None,
        Some(old) => old.set_value(value.into()),
        None => _ = object.append(key, value.into()),
    }
    Some(key)
}

/// Of repeated keys, clients read the last.
fn property(object: &CstObject, key: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(key))
}

fn value_at(object: &CstObject, key: &str) -> Option<CstNode> {
    property(object, key)?.value()
}

fn object_at(parent: &CstObject, key: &str) -> Result<CstObject, Fault> {
    match value_at(parent, key) {
        Some(value) => as_object(&value, &format!("`{key}`")),
        None => Ok(parent.object_value_or_set(key)),
    }
}

fn as_object(value: &CstNode, what: &str) -> Result<CstObject, Fault> {
    value
        .as_object()
        .ok_or_else(|| Fault { line: line_of(value), problem: format!("{what} must hold an object") })
}

fn line_of(node: &CstNode) -> usize {
    let breaks: usize =
        node.previous_siblings().map(|earlier| earlier.to_string().matches('\n').count()).sum();
    breaks + node.parent().map_or(1, |parent| line_of(&parent.into()))
}
