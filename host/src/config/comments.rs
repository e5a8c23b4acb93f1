//! Edits to TOML that would otherwise lose a comment, or move it to another line.

use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike, Value};

fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// A value that is replaced leaves its comments to the new one.
pub fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            value.decor_mut().clone_from(old.decor());
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
}

/// What stands between an array's last entry and its `]`.
fn take_end(entries: &mut Array) -> String {
    let mut end = raw(Some(entries.trailing()));
    if !entries.trailing_comma()
        && let Some(last) = entries.iter_mut().last()
    {
        end.insert_str(0, &raw(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    entries.set_trailing("");
    end
}

/// In a list with a line for each entry, the new one gets a line too.
pub fn push(entries: &mut Array, entry: &str) {
    let end = take_end(entries);
    match end.rsplit_once('\n') {
        Some((comments, before_bracket)) => {
            let last = entries.iter().last().map(|last| raw(last.decor().prefix())).unwrap_or_default();
            let indent = last.rsplit_once('\n').map_or("    ", |(_, indent)| indent);
            entries.push_formatted(Value::from(entry).decorated(format!("{comments}\n{indent}"), ""));
            entries.set_trailing(format!("\n{before_bracket}"));
        }
        None => {
            entries.push(entry);
            entries.set_trailing(end);
        }
    }
}

/// A comment after an entry is held by the next one, so it has to be passed on.
pub fn remove_entry(entries: &mut Array, index: usize) {
    let mut end = take_end(entries);
    let removed = entries.remove(index);
    let before = raw(removed.decor().prefix()) + &raw(removed.decor().suffix());
    let joined = |after: String| match before.rsplit_once('\n') {
        Some((comments, _)) if after.starts_with('\n') => format!("{comments}{after}"),
        _ if after.contains('#') || before.contains('#') => {
            format!("{before}{}", after.trim_start_matches(' '))
        }
        _ => before.clone(),
    };
    match entries.get_mut(index) {
        Some(next) => {
            let prefix = joined(raw(next.decor().prefix()));
            next.decor_mut().set_prefix(prefix);
        }
        None if before.contains('#') => end = joined(end),
        None => {}
    }
    entries.set_trailing(end);
}

/// Comments inside its tables go with it. Those above it may be about anything, and stay.
pub fn remove_table(document: &mut DocumentMut, path: &[&str], name: &str) {
    let parent =
        path.iter().try_fold(document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
    let Some(parent) = parent.and_then(Item::as_table_like_mut) else { return };
    let above_key = raw(parent.key(name).and_then(|key| key.leaf_decor().prefix()));
    let (mut removed, mut above) = (parent.remove(name).unwrap_or_default(), (None, above_key));
    if let Some(table) = removed.as_table_mut().filter(|table| !table.is_implicit()) {
        above = (table.position(), raw(table.decor().prefix()));
    }
    let (position, comments) = above;
    if !comments.contains('#') {
        return;
    }
    let mut next = None;
    for_each_header(document.as_table_mut(), &mut |table| {
        if position.is_some()
            && table.position() > position
            && next.is_none_or(|next| table.position() < Some(next))
        {
            next = table.position();
        }
    });
    if next.is_none() {
        let trailing = comments + &raw(Some(document.trailing()));
        return document.set_trailing(trailing);
    }
    for_each_header(document.as_table_mut(), &mut |table| {
        if table.position() == next {
            let prefix = format!("{comments}{}", raw(table.decor().prefix()));
            table.decor_mut().set_prefix(prefix);
        }
    });
}

fn for_each_header(table: &mut Table, visit: &mut impl FnMut(&mut Table)) {
    for inner in table.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        if !inner.is_implicit() && !inner.is_dotted() {
            visit(inner);
        }
        for_each_header(inner, visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editing_a_list_keeps_its_other_entries_and_every_comment() {
        let mut rng = fastrand::Rng::with_seed(33);
        for _ in 0..5_000 {
            let (mut comments, count) = (0, rng.usize(..4));
            let mut gap = |rng: &mut fastrand::Rng| {
                let gap = ["", " ", "\n  ", " # c\n  ", "\n  # c\n"][rng.usize(..5)];
                comments += gap.matches('#').count();
                gap
            };
            let mut text = format!("list = [{}", gap(&mut rng));
            for entry in 0..count {
                let comma = if entry + 1 < count || rng.bool() { "," } else { "" };
                text += &format!("\"{entry}\"{}{comma}{}", gap(&mut rng), gap(&mut rng));
            }
            text += "]\n";
            let mut document: DocumentMut = text.parse().unwrap();
            let mut expected: Vec<_> = (0..count).map(|entry| entry.to_string()).collect();
            let list = document["list"].as_array_mut().unwrap();
            if count > 0 && rng.bool() {
                let index = rng.usize(..count);
                remove_entry(list, index);
                expected.remove(index);
            } else {
                push(list, "new");
                expected.push("new".into());
            }
            let edited = document.to_string();
            let parsed: toml::Table =
                toml::from_str(&edited).unwrap_or_else(|_| panic!("{text}became {edited}"));
            assert_eq!(parsed["list"], expected.into(), "{text}became {edited}");
            assert_eq!(edited.matches('#').count(), comments, "{text}became {edited}");
        }
    }
}
