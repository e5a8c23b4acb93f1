//! The command line.

use std::time::Duration;

use crate::Result;

const USAGE: &str = "usage: corral-load [--tool NAME] [--in-flight N] [--seconds S] \
                     [--text-bytes N] [--pause-ms N] [--quiet] [--http] [--token-file FILE] \
                     [--subscribers N] [--list] [--loop TOOL]... [--rest-ms N] \
                     -- SERVER [ARGUMENT...]";

/// The size of a pipe on Linux.
const PIPE_BYTES: usize = 64 * 1024;

pub struct Options {
    pub tool: String,
    pub in_flight: usize,
    /// Zero stops after the first result.
    pub duration: Duration,
    pub text_bytes: usize,
    /// Between a reply and the next call. It needs one call in flight.
    pub pause: Duration,
    /// Discards the server's stderr.
    pub quiet: bool,
    /// The server listens on the address that replaces `{address}` in its command.
    pub http: bool,
    /// Holds a bearer token by the time that the server listens.
    pub token_file: Option<String>,
    /// Streams of `subscriptions/listen` that stay open and idle. They need HTTP.
    pub subscribers: usize,
    /// Lists the tools before the first call, as most clients do. It needs stdio.
    pub list: bool,
    /// Tools that are called once at the start, and must never return. They need stdio.
    pub loops: Vec<String>,
    /// How long the server is left idle before its memory is read.
    pub rest: Duration,
    pub command: Vec<String>,
}

impl Options {
    pub fn from_args() -> Result<Self> {
        let mut options = Self {
            tool: "echo".into(),
            in_flight: 1,
            duration: Duration::ZERO,
            text_bytes: 16,
            pause: Duration::ZERO,
            quiet: false,
            http: false,
            token_file: None,
            subscribers: 0,
            list: false,
            loops: Vec::new(),
            rest: Duration::ZERO,
            command: Vec::new(),
        };
        let mut args = std::env::args().skip(1);
        while let Some(flag) = args.next() {
            let mut value = || args.next().ok_or(USAGE);
            match flag.as_str() {
                "--tool" => options.tool = value()?,
                "--in-flight" => options.in_flight = value()?.parse()?,
                "--seconds" => options.duration = Duration::try_from_secs_f64(value()?.parse()?)?,
                "--text-bytes" => options.text_bytes = value()?.parse()?,
                "--pause-ms" => options.pause = Duration::from_millis(value()?.parse()?),
                "--quiet" => options.quiet = true,
                "--http" => options.http = true,
                "--token-file" => options.token_file = Some(value()?),
                "--subscribers" => options.subscribers = value()?.parse()?,
                "--list" => options.list = true,
                "--loop" => options.loops.push(value()?),
                "--rest-ms" => options.rest = Duration::from_millis(value()?.parse()?),
                "--" => options.command.extend(&mut args),
                _ => return Err(USAGE.into()),
            }
        }
        let wrong_transport =
            if options.http { options.list || !options.loops.is_empty() } else { options.subscribers > 0 };
        if options.command.is_empty() || options.in_flight == 0 || wrong_transport {
            return Err(USAGE.into());
        }
        // With one thread, a write that blocks while replies wait would never end.
        let request_bytes = options.text_bytes + options.tool.len() + 128;
        if options.in_flight > 1 && options.in_flight * request_bytes > PIPE_BYTES {
            return Err("the calls in flight must fit in a pipe together".into());
        }
        Ok(options)
    }
}
