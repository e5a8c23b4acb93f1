//! The server under test: a child process on pipes, observed through Linux's `/proc`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::Result;

const INITIALIZE: &str = concat!(
    r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","#,
    r#""capabilities":{},"clientInfo":{"name":"corral-load","version":"1"}}}"#,
    "\n"
);
const INITIALIZED: &str = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

pub struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    line: String,
}

impl Server {
    pub fn start(command: &[String], quiet: bool) -> Result<Self> {
        let stderr = if quiet { Stdio::null } else { Stdio::inherit };
        let mut child = Command::new(&command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr())
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", command[0]))?;
        let stdout = child.stdout.take().expect("stdout is piped");
        Ok(Self { child, output: BufReader::with_capacity(1 << 16, stdout), line: String::new() })
    }

    pub fn initialize(&mut self) -> Result<()> {
        self.send(INITIALIZE)?;
        let reply = self.receive()?;
        if !reply.contains(r#""serverInfo""#) {
            return Err(format!("wrong handshake: {reply:.500}").into());
        }
        self.send(INITIALIZED)
    }

    pub fn send(&mut self, lines: &str) -> Result<()> {
        let input = self.child.stdin.as_mut().expect("stdin is piped");
        Ok(input.write_all(lines.as_bytes())?)
    }

    pub fn receive(&mut self) -> Result<&str> {
        self.line.clear();
        if self.output.read_line(&mut self.line)? == 0 {
            return Err("the server closed its output".into());
        }
        Ok(&self.line)
    }

    /// True when `receive` would not have to wait.
    pub fn has_line(&self) -> bool {
        self.output.buffer().contains(&b'\n')
    }

    /// User and system time of all its threads.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = self.proc_file("stat")?;
        // The command's name, in brackets, may hold spaces.
        let (_, fields) = stat.rsplit_once(')').ok_or("unknown format of stat")?;
        let times = fields.split_whitespace().skip(11).take(2);
        let ticks: std::result::Result<u32, _> = times.map(str::parse::<u32>).sum();
        Ok(TICK * ticks?)
    }

    /// The most memory that it has had resident.
    pub fn peak_bytes(&self) -> Result<u64> {
        let status = self.proc_file("status")?;
        let (_, rest) = status.split_once("VmHWM:").ok_or("no VmHWM in status")?;
        let kib = rest.split_whitespace().next().unwrap_or_default();
        Ok(kib.parse::<u64>()? * 1024)
    }

    /// Closes its input and lets it end, so that it can finish writing its caches.
    pub fn finish(mut self) -> Result<()> {
        self.child.wait()?;
        Ok(())
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        let path = format!("/proc/{}/{name}", self.child.id());
        Ok(std::fs::read_to_string(path)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // After an error the server may still run. Neither call can do harm once it has ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
