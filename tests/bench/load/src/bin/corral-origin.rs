//! An HTTP server on loopback that answers every GET with one file, at as little cost as it can.
//!
//! It prints its URL, and ends when its input does.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::{env, fs, thread};

fn main() -> io::Result<()> {
    let file = env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: corral-origin FILE"))?;
    let body = fs::read_to_string(file)?;
    let reply: &str = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).leak();

    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream, reply));
        }
    });
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}

/// A GET has no body, so each blank line ends a request.
fn answer(mut stream: &TcpStream, reply: &str) -> io::Result<()> {
    stream.set_nodelay(true)?;
    for line in BufReader::new(stream).lines() {
        if line?.is_empty() {
            stream.write_all(reply.as_bytes())?;
        }
    }
    Ok(())
}
