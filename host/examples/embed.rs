//! Runs a sandboxed plugin inside another program.
//!
//! `cargo run --release --example embed -- FOLDER FILE` prints FILE, if the plugin can read it with
//! only FOLDER granted.

use anyhow::{Context, Result, bail};
use corral_host::model::JsonObject;
use corral_host::{Caller, Compiler, Config, Gate, Home, Outcome, Request};

const CONFIG: &str = r#"
[plugins.files]
source = "files"
allow = { read = ["."] }
limits = { timeout = "5s" }
"#;

#[tokio::main]
async fn main() -> Result<()> {
    let compiler = Compiler::this_program()?;
    let mut arguments = std::env::args().skip(1);
    let (folder, file) = arguments.next().zip(arguments.next()).context("name a folder and a file")?;

    let config = Config::from_toml(CONFIG, folder.as_ref())?;
    let gate = Gate::new(config, &Home::from_env()?, compiler)?;

    let request = Request::new(Caller::local("embed", "1.0"));
    let arguments = JsonObject::from_iter([("path".into(), file.into())]);
    let Outcome::Done(result) = gate.call_tool(&request, "files_read", arguments).await? else {
        bail!("the plugin has questions, and this program cannot answer them");
    };
    let text: String = result.content.iter().flat_map(|block| block.as_text()).map(|it| &*it.text).collect();
    if result.is_error == Some(true) {
        bail!(text);
    }
    print!("{text}");
    Ok(())
}
