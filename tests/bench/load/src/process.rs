//! The server under test: a child process, observed through Linux's `/proc`.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::Result;

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

pub struct Process {
    pub child: Child,
}

impl Process {
    /// Its stdin and stdout are pipes.
    pub fn start(command: &[String], quiet: bool) -> Result<Self> {
        let stderr = if quiet { Stdio::null } else { Stdio::inherit };
        let child = Command::new(&command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr())
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", command[0]))?;
        Ok(Self { child })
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
        self.status_bytes("VmHWM:")
    }

    /// The memory that it has resident now.
    pub fn resident_bytes(&self) -> Result<u64> {
        self.status_bytes("VmRSS:")
    }

    fn status_bytes(&self, label: &str) -> Result<u64> {
        let status = self.proc_file("status")?;
        let (_, rest) = status.split_once(label).ok_or_else(|| format!("no {label} in status"))?;
        let kib = rest.split_whitespace().next().unwrap_or_default();
        Ok(kib.parse::<u64>()? * 1024)
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        let path = format!("/proc/{}/{name}", self.child.id());
        Ok(std::fs::read_to_string(path)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The server may still run. Neither call can do harm once it has ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
