//! An HTTP server on loopback that answers every request with one file, at as little cost as it can.
//!
//! A request may have that file as its body, and no other. It prints its URL, and ends when its input does.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::{env, fs, thread};

fn main() -> io::Result<()> {
    let file = env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: corral-origin FILE"))?;
    let body: &str = fs::read_to_string(file)?.leak();
    let reply: &str = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).leak();

    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream, body, reply));
        }
    });
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}

fn answer(mut stream: &TcpStream, file: &str, reply: &str) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut requests = BufReader::new(stream);
    loop {
        if read_request(&mut requests)?.is_some_and(|body| body != file.as_bytes()) {
            return Err(io::Error::other("wrong body"));
        }
        stream.write_all(reply.as_bytes())?;
    }
}

/// Takes one request, and gives its body if it is a POST.
fn read_request(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let is_post = read_line(input)?.starts_with("post");
    let (mut length, mut chunked, mut body) = (0, false, Vec::new());
    while let Some((name, value)) = read_line(input)?.split_once(':') {
        chunked |= name == "transfer-encoding";
        if name == "content-length" {
            length = value.trim().parse().map_err(io::Error::other)?;
        }
    }
    input.take(length).read_to_end(&mut body)?;
    while chunked {
        let size = u64::from_str_radix(read_line(input)?.trim(), 16).map_err(io::Error::other)?;
        input.take(size).read_to_end(&mut body)?;
        read_line(input)?;
        chunked = size > 0;
    }
    Ok(is_post.then_some(body))
}

/// In lower case.
fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let line = input.lines().next().ok_or(io::ErrorKind::UnexpectedEof)??;
    Ok(line.to_ascii_lowercase())
}
