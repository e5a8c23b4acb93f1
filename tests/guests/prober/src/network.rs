//! HTTP and sockets, with none of the checks that the SDK's client would make first.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};

use corral_sdk::{Error, Result};
use serde::Deserialize;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::sockets::network::IpAddressFamily;
use wasip2::sockets::tcp_create_socket::create_tcp_socket;

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum NetworkAction {
    /// Gives the status, the headers and the body.
    Request(Request),
    /// Follows redirects, and gives the last body.
    Follow {
        url: String,
    },
    /// Sends so many bytes, and gives all that the peer sends.
    Tcp {
        address: String,
        #[serde(default)]
        send: usize,
    },
    Listen,
    ListenUnbound,
    Udp {
        address: String,
    },
}

#[derive(Deserialize)]
pub struct Request {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// The length of the body.
    #[serde(default)]
    send: usize,
}

impl NetworkAction {
    pub fn run(self) -> Result<String> {
        match self {
            Self::Request(request) => return show(&request.send()?),
            Self::Follow { url } => return corral_sdk::http::get(&url).send()?.text(),
            Self::Tcp { address, send } => {
                let mut stream = TcpStream::connect(address)?;
                stream.write_all(&vec![b'x'; send])?;
                stream.shutdown(Shutdown::Write)?;
                return Ok(std::io::read_to_string(stream)?);
            }
            Self::Listen => drop(TcpListener::bind("127.0.0.1:0")?),
            Self::ListenUnbound => create_tcp_socket(IpAddressFamily::Ipv4)?.start_listen()?,
            Self::Udp { address } => _ = UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address)?,
        }
        Ok("done".into())
    }
}

impl Request {
    fn send(self) -> Result<IncomingResponse> {
        let malformed = || Error::invalid_argument("the request is malformed");
        let (scheme, rest) = self.url.split_once("://").ok_or_else(malformed)?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let headers: Vec<_> = self.headers.into_iter().map(|(name, value)| (name, value.into())).collect();
        let head = OutgoingRequest::new(Fields::from_list(&headers)?);
        head.set_method(&self.method.map_or(Method::Get, Method::Other))
            .and(head.set_scheme(Some(&if scheme == "http" { Scheme::Http } else { Scheme::Https })))
            .and(head.set_authority(Some(authority)))
            .and(head.set_path_with_query(Some(if path.is_empty() { "/" } else { path })))
            .map_err(|()| malformed())?;
        let body = (self.send > 0).then(|| head.body().expect("the body is taken once"));
        let pending = outgoing_handler::handle(head, None)?;
        if let Some(body) = body {
            // If this fails, the response says why.
            let sent = body.write().expect("the stream is taken once").write_all(&vec![b'x'; self.send]);
            if sent.is_ok() {
                _ = OutgoingBody::finish(body, None);
            }
        }
        pending.subscribe().block();
        Ok(pending.get().expect("the response is ready").expect("it is taken once")?)
    }
}

fn show(response: &IncomingResponse) -> Result<String> {
    let mut shown = format!("{}\n", response.status());
    for (name, value) in response.headers().entries() {
        writeln!(shown, "{name}: {}", String::from_utf8_lossy(&value))?;
    }
    shown.push('\n');
    let body = response.consume().expect("the body is taken once");
    body.stream().expect("the stream is taken once").read_to_string(&mut shown)?;
    Ok(shown)
}
