//! A stream of `subscriptions/listen` that is acknowledged, and then left idle.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use crate::http::Http;
use crate::{Result, Transport};

const LAST_CHUNK: &[u8] = b"\r\n0\r\n\r\n";

pub struct Subscriber(BufReader<TcpStream>);

impl Subscriber {
    /// `head` is the request line, and the headers that every request has.
    pub fn start(address: SocketAddr, head: &str) -> Result<Self> {
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{{"notifications":{{"toolsListChanged":true}}{}}}}}"#,
            Http::META
        );
        let length = body.len();
        let request =
            format!("{head}mcp-method: subscriptions/listen\r\ncontent-length: {length}\r\n\r\n{body}");
        let mut stream = BufReader::new(TcpStream::connect(address)?);
        stream.get_mut().write_all(request.as_bytes())?;

        let mut received = String::new();
        while !received.contains("notifications/subscriptions/acknowledged") {
            let ended = stream.read_line(&mut received)? == 0;
            if ended || !received.starts_with("HTTP/1.1 200") || received.contains(r#""error":"#) {
                return Err(format!("a subscription was refused: {received:.500}").into());
            }
        }
        Ok(Self(stream))
    }

    /// Fails if the server has ended the stream, which would then cost it nothing.
    pub fn finish(mut self) -> Result<()> {
        self.0.get_ref().set_nonblocking(true)?;
        let mut rest = Vec::new();
        match self.0.read_to_end(&mut rest) {
            Err(error) if error.kind() == ErrorKind::WouldBlock && !rest.ends_with(LAST_CHUNK) => Ok(()),
            _ => Err("the server ended a subscription".into()),
        }
    }
}
