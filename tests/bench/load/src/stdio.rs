//! Calls over pipes, in revision 2025-11-25.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::process::ChildStdout;
use std::time::{Duration, Instant};

use crate::echo::Echo;
use crate::options::Options;
use crate::process::Process;
use crate::{Result, Transport};

const INITIALIZE: &str = concat!(
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","#,
    r#""capabilities":{},"clientInfo":{"name":"corral-load","version":"1"}}}"#,
    "\n"
);
const INITIALIZED: &str = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";
const LIST: &str = "{\"jsonrpc\":\"2.0\",\"id\":\"list\",\"method\":\"tools/list\"}\n";

pub struct Stdio {
    process: Process,
    output: BufReader<ChildStdout>,
    line: String,
    batch: String,
}

impl Transport for Stdio {
    const META: &str = "";

    fn start(options: &Options) -> Result<Self> {
        let mut process = Process::start(&options.command, options.quiet)?;
        let output = BufReader::with_capacity(1 << 16, process.child.stdout.take().expect("stdout is piped"));
        let mut stdio = Self { process, output, line: String::new(), batch: INITIALIZE.into() };
        stdio.send_batch()?;
        let reply = stdio.receive()?;
        if !reply.contains(r#""serverInfo""#) {
            return Err(format!("wrong handshake: {reply:.500}").into());
        }
        stdio.batch.push_str(INITIALIZED);
        if options.list {
            stdio.batch.push_str(LIST);
            stdio.send_batch()?;
            let reply = stdio.receive()?;
            if !reply.contains(&format!(r#""name":"{}""#, options.tool)) {
                return Err(format!("wrong list: {reply:.500}").into());
            }
        }
        // A reply to one of these would answer no echo, and so end the run.
        for (index, tool) in options.loops.iter().enumerate() {
            writeln!(
                stdio.batch,
                r#"{{"jsonrpc":"2.0","id":"loop{index}","method":"tools/call","params":{{"name":"{tool}"}}}}"#
            )?;
        }
        stdio.send_batch()?;
        Ok(stdio)
    }

    fn process(&self) -> &Process {
        &self.process
    }

    fn drive(&mut self, echo: &mut Echo, in_flight: usize, duration: Duration) -> Result<Vec<Duration>> {
        let deadline = Instant::now() + duration;
        let mut waits = Vec::new();
        self.top_up(echo, in_flight)?;
        while echo.open() > 0 {
            waits.push(echo.check(self.receive()?)?);
            // One write answers all the replies that one read brought.
            if !self.output.buffer().contains(&b'\n') && Instant::now() < deadline {
                self.top_up(echo, in_flight)?;
            }
        }
        Ok(waits)
    }

    /// Closes its input and lets it end, so that it can finish writing its caches.
    fn finish(mut self) -> Result<()> {
        self.process.child.wait()?;
        Ok(())
    }
}

impl Stdio {
    fn top_up(&mut self, echo: &mut Echo, in_flight: usize) -> Result<()> {
        while echo.open() < in_flight {
            echo.write_call(&mut self.batch);
            self.batch.push('\n');
        }
        self.send_batch()
    }

    fn send_batch(&mut self) -> Result<()> {
        let input = self.process.child.stdin.as_mut().expect("stdin is piped");
        input.write_all(self.batch.as_bytes())?;
        self.batch.clear();
        Ok(())
    }

    fn receive(&mut self) -> Result<&str> {
        self.line.clear();
        if self.output.read_line(&mut self.line)? == 0 {
            return Err("the server closed its output".into());
        }
        Ok(&self.line)
    }
}
