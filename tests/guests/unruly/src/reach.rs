//! Tools that reach outside the instance.

use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::{env, fs, io};

use corral_sdk::{Error, Result, http, tool};

#[tool(description = "Print to stdout and stderr. Clears the screen: \x1b[2J")]
pub fn print(text: &str) -> String {
    println!("{text}");
    eprintln!("{text}");
    "printed".into()
}

/// Read stdin to its end.
#[tool]
pub fn read_stdin() -> Result<String> {
    let count = io::stdin().read_to_end(&mut Vec::new())?;
    Ok(format!("{count} bytes"))
}

/// Read a file.
#[tool]
pub fn read_file(path: &str) -> Result<String> {
    fs::read_to_string(path).map_err(|error| Error::failed(format!("{path}: {error}")))
}

/// Write a file.
#[tool]
pub fn write_file(path: &str, text: &str) -> Result<String> {
    fs::write(path, text).map_err(|error| Error::failed(format!("{path}: {error}")))?;
    Ok(format!("wrote {text}"))
}

/// Write a file, and report a failure by its number alone.
#[tool]
pub fn write_tersely(path: &str) -> Result<String> {
    fs::write(path, "")
        .map_err(|error| Error::failed(format!("os error {}", error.raw_os_error().unwrap_or(0))))?;
    Ok("wrote".into())
}

/// Return the body at a URL.
#[tool]
pub fn http_get(url: &str) -> Result<String> {
    http::get(url).send()?.text()
}

/// Connect to an IP address and port.
#[tool]
pub fn tcp_connect(address: &str) -> Result<String> {
    TcpStream::connect(address.parse::<SocketAddr>()?)?;
    Ok("connected".into())
}

/// Return an environment variable.
#[tool]
pub fn read_env(name: &str) -> Result<String> {
    Ok(env::var(name)?)
}
