//! Calls over Streamable HTTP, in revision 2026-07-28, with one call in flight on each connection.

use std::fmt::Write as _;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::echo::Echo;
use crate::options::Options;
use crate::process::Process;
use crate::subscriber::Subscriber;
use crate::{Result, Transport, response};

/// Stands in the server's command for the address that it is to listen on.
const ADDRESS: &str = "{address}";

pub struct Http {
    process: Process,
    poll: Poll,
    connections: Vec<Connection>,
    subscribers: Vec<Subscriber>,
    /// A request up to the value of its length.
    head: String,
    body: String,
    request: String,
}

struct Connection {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Transport for Http {
    const META: &str = concat!(
        r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","#,
        r#""io.modelcontextprotocol/clientInfo":{"name":"corral-load","version":"1"},"#,
        r#""io.modelcontextprotocol/clientCapabilities":{}}"#
    );

    fn start(options: &Options) -> Result<Self> {
        // The server's log is discarded, so it could not tell us a port of its own choice.
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let command: Vec<_> =
            options.command.iter().map(|part| part.replace(ADDRESS, &address.to_string())).collect();
        let mut process = Process::start(&command, options.quiet)?;
        let poll = Poll::new()?;
        let mut connections = Vec::new();
        for index in 0..options.in_flight {
            let mut stream = connect(address, &mut process)?;
            poll.registry().register(&mut stream, Token(index), Interest::READABLE)?;
            connections.push(Connection { stream, received: Vec::new() });
        }

        let mut head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\naccept: application/json, text/event-stream\r\n\
             content-type: application/json\r\nmcp-protocol-version: 2026-07-28\r\n"
        );
        if let Some(file) = &options.token_file {
            write!(head, "authorization: Bearer {}\r\n", std::fs::read_to_string(file)?.trim())?;
        }
        let subscribers =
            (0..options.subscribers).map(|_| Subscriber::start(address, &head)).collect::<Result<_>>()?;
        write!(head, "mcp-method: tools/call\r\nmcp-name: {}\r\ncontent-length: ", options.tool)?;
        Ok(Self {
            process,
            poll,
            connections,
            subscribers,
            head,
            body: String::new(),
            request: String::new(),
        })
    }

    fn process(&self) -> &Process {
        &self.process
    }

    fn drive(&mut self, echo: &mut Echo, in_flight: usize, duration: Duration) -> Result<Vec<Duration>> {
        let deadline = Instant::now() + duration;
        let (mut events, mut waits) = (Events::with_capacity(in_flight), Vec::new());
        let mut scratch = vec![0; 1 << 16];
        (0..in_flight).try_for_each(|index| self.call(index, echo))?;
        while echo.open() > 0 {
            self.poll.poll(&mut events, None)?;
            for Token(index) in events.iter().map(|event| event.token()) {
                let connection = &mut self.connections[index];
                connection.read(&mut scratch)?;
                let Some(body) = response::body(&connection.received)? else { continue };
                waits.push(echo.check(&body)?);
                connection.received.clear();
                if Instant::now() < deadline {
                    self.call(index, echo)?;
                }
            }
        }
        Ok(waits)
    }

    /// An earlier run over stdio has filled its caches, so it can be killed.
    fn finish(self) -> Result<()> {
        self.subscribers.into_iter().try_for_each(Subscriber::finish)
    }
}

impl Http {
    fn call(&mut self, index: usize, echo: &mut Echo) -> Result<()> {
        self.body.clear();
        echo.write_call(&mut self.body);
        self.request.clear();
        write!(self.request, "{}{}\r\n\r\n{}", self.head, self.body.len(), self.body)?;
        Ok(self.connections[index].stream.write_all(self.request.as_bytes())?)
    }
}

impl Connection {
    /// Takes all that has arrived.
    fn read(&mut self, scratch: &mut [u8]) -> Result<()> {
        loop {
            let count = match self.stream.read(scratch) {
                Ok(0) => return Err("the server closed a connection".into()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                read => read?,
            };
            self.received.extend_from_slice(&scratch[..count]);
            // On Linux a short read means that the socket is empty, which saves a call.
            if count < scratch.len() {
                return Ok(());
            }
        }
    }
}

fn connect(address: SocketAddr, server: &mut Process) -> Result<TcpStream> {
    let stream = loop {
        if let Some(status) = server.child.try_wait()? {
            return Err(format!("the server ended with {status}").into());
        }
        match std::net::TcpStream::connect(address) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                std::thread::sleep(Duration::from_millis(5))
            }
            connected => break connected?,
        }
    };
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    Ok(TcpStream::from_std(stream))
}
