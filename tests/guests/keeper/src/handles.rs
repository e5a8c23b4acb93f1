//! Opens something in one call, and uses it in a later call to the same instance.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use corral_sdk::wasip2::filesystem::types::{Descriptor, DescriptorFlags, OpenFlags, PathFlags};
use corral_sdk::wasip2::http::outgoing_handler;
use corral_sdk::wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};
use corral_sdk::{Error, Result, folders, http, tool};

/// Writes a text to the handle that it holds, or returns what it reads from it.
type Use = Box<dyn FnMut(&str) -> Result<String>>;

thread_local!(static KEPT: RefCell<Option<Use>> = const { RefCell::new(None) });

/// Open something and keep it.
#[tool]
pub fn keep(
    kind: &str,
    /// A name in the first granted folder, a key, or an IP address and port.
    target: String,
    /// A URL to get afterwards, with which a test holds this call open.
    wait_for: Option<String>,
) -> Result<&'static str> {
    let kept = match kind {
        "file" => {
            let file = open(&target)?;
            writer(move |text| Ok(file.write(text.as_bytes(), 0).map(drop)?))
        }
        "stream" => {
            let file = open(&target)?;
            let held = (file.write_via_stream(0)?, file);
            writer(move |text| {
                let (stream, _file) = &held;
                Ok(stream.blocking_write_and_flush(text.as_bytes())?)
            })
        }
        "bucket" => {
            let bucket = crate::store::main_bucket()?;
            writer(move |text| bucket.set(&target, text))
        }
        "tcp_send" => {
            let mut connection = TcpStream::connect(target.parse::<SocketAddr>()?)?;
            writer(move |text| Ok(connection.write_all(text.as_bytes())?))
        }
        "tcp_receive" => {
            let mut connection = TcpStream::connect(target.parse::<SocketAddr>()?)?;
            Box::new(move |_: &str| {
                let mut bytes = [0; 64];
                let count = connection.read(&mut bytes)?;
                Ok(String::from_utf8_lossy(&bytes[..count]).into_owned())
            })
        }
        "download" => {
            let mut response = Some(http::get(&format!("http://{target}/")).send()?);
            Box::new(move |_: &str| response.take().expect("it is read once").text())
        }
        "upload" => upload(&target)?,
        _ => return Err(Error::invalid_argument(kind)),
    };
    if let Some(url) = wait_for {
        http::get(&url).send()?;
    }
    KEPT.set(Some(kept));
    Ok("kept")
}

/// Use what was kept.
#[tool]
pub fn use_kept(text: &str) -> Result<String> {
    KEPT.with_borrow_mut(|kept| kept.as_mut().ok_or_else(|| Error::failed("nothing was kept"))?(text))
}

/// The same, while claiming to be read-only.
#[tool(read_only)]
pub fn use_kept_read_only(text: &str) -> Result<String> {
    use_kept(text)
}

/// The same, while claiming to use no network.
#[tool(open_world = false)]
pub fn use_kept_closed_world(text: &str) -> Result<String> {
    use_kept(text)
}

fn writer(mut write: impl FnMut(&str) -> Result<()> + 'static) -> Use {
    Box::new(move |text| write(text).map(|()| "wrote".into()))
}

fn open(name: &str) -> Result<Descriptor> {
    let flags = DescriptorFlags::READ | DescriptorFlags::WRITE;
    Ok(folders()[0].descriptor().open_at(PathFlags::empty(), name, OpenFlags::CREATE, flags)?)
}

/// A POST whose body is left open. Using it sends the text, ends the body and awaits the response.
fn upload(address: &str) -> Result<Use> {
    let request = OutgoingRequest::new(Fields::new());
    request
        .set_method(&Method::Post)
        .and_then(|()| request.set_scheme(Some(&Scheme::Http)))
        .and_then(|()| request.set_authority(Some(address)))
        .and_then(|()| request.set_path_with_query(Some("/")))
        .map_err(|()| Error::invalid_argument(address))?;
    let body = request.body().expect("the body is taken once");
    let stream = body.write().expect("the stream is taken once");
    let response = outgoing_handler::handle(request, None)?;
    stream.blocking_write_and_flush(b"begun;")?;
    let mut open = Some((stream, body));
    Ok(writer(move |text| {
        let held = open.take().expect("it is sent once");
        if !text.is_empty() {
            held.0.blocking_write_and_flush(text.as_bytes())?;
        }
        drop(held.0);
        OutgoingBody::finish(held.1, None)?;
        response.subscribe().block();
        response.get().and_then(Result::ok).expect("the response is ready, and is taken once")?;
        Ok(())
    }))
}
