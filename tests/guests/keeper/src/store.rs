//! One tool for each operation of the store. What they read comes back as JSON text.

use std::collections::BTreeMap;

use corral_sdk::{Bucket, Error, Result, json, prompt, resource, tool};

pub fn main_bucket() -> Result<Bucket> {
    Bucket::open("main")
}

/// Read a value.
#[tool(read_only)]
pub fn get(key: &str, #[default("main")] bucket: &str) -> Result<String> {
    let bucket = Bucket::open(bucket)?;
    let value = bucket.get(key)?.map(String::from_utf8).transpose()?;
    assert_eq!(bucket.contains(key)?, value.is_some());
    Ok(json!(value).to_string())
}

/// Write a value.
#[tool]
pub fn set(key: &str, value: &str, #[default("main")] bucket: &str) -> Result<&'static str> {
    Bucket::open(bucket)?.set(key, value).map(|()| "done")
}

/// Remove a value.
#[tool]
pub fn delete(key: &str) -> Result<&'static str> {
    main_bucket()?.delete(key).map(|()| "done")
}

/// Read values in one batch.
#[tool(read_only)]
pub fn get_many(keys: Vec<String>) -> Result<String> {
    let pairs = main_bucket()?.get_many(keys)?.into_iter();
    let texts = pairs.map(|(key, value)| Ok((key, String::from_utf8(value)?)));
    Ok(json!(texts.collect::<Result<BTreeMap<_, _>>>()?).to_string())
}

/// Write values in one batch, in the order of their keys.
#[tool]
pub fn set_many(values: BTreeMap<String, String>) -> Result<&'static str> {
    main_bucket()?.set_many(values).map(|()| "done")
}

/// Remove values in one batch.
#[tool]
pub fn delete_many(keys: Vec<String>) -> Result<&'static str> {
    main_bucket()?.delete_many(keys).map(|()| "done")
}

/// List one page of keys.
#[tool(read_only)]
pub fn key_page(cursor: Option<String>) -> Result<String> {
    let page = main_bucket()?.keys_after(cursor.as_deref())?;
    Ok(json!({ "keys": page.keys, "next": page.next }).to_string())
}

/// List every key.
#[tool(read_only)]
pub fn keys() -> Result<String> {
    Ok(json!(main_bucket()?.keys()?).to_string())
}

/// Add to a number.
#[tool]
pub fn increment(key: &str, #[default(1)] by: i64) -> Result<String> {
    Ok(main_bucket()?.increment(key, by)?.to_string())
}

/// Add to a JSON list, by compare-and-swap.
#[tool]
pub fn push(key: &str, item: &str) -> Result<&'static str> {
    main_bucket()?.update_json(key, |items: Option<Vec<String>>| {
        // Gives other calls the time to write first.
        std::thread::sleep(std::time::Duration::from_millis(1));
        Ok([items.unwrap_or_default(), vec![item.to_owned()]].concat())
    })?;
    Ok("done")
}

/// Change the key `n` by the named operation.
#[tool]
pub fn change(how: &str) -> Result<&'static str> {
    let bucket = main_bucket()?;
    match how {
        "set" => bucket.set_json("n", &2),
        "delete" => bucket.delete("n"),
        "set_many" => bucket.set_many([("n", "2")]),
        "delete_many" => bucket.delete_many(["n"]),
        "increment" => bucket.increment("n", 1).map(drop),
        "swap" => bucket.update("n", |_| Ok(b"2".into())).map(drop),
        _ => Err(Error::invalid_argument(how)),
    }?;
    Ok("done")
}

/// The same, while claiming to be read-only.
#[tool(read_only)]
pub fn change_read_only(how: &str) -> Result<&'static str> {
    change(how)
}

/// The same, in a resource.
#[resource(uri = "keeper://change/{how}")]
pub fn change_in_resource(how: &str) -> Result<String> {
    change(how).map(String::from)
}

/// The same, in a prompt.
#[prompt]
pub fn change_in_prompt(how: &str) -> Result<String> {
    change(how).map(String::from)
}
