//! Makes calls that each carry a text of their own, and checks the replies against them.

use std::fmt::Write;
use std::time::{Duration, Instant};

use crate::Result;

/// A text is the call's id in this many digits, then padding.
const DIGITS: usize = 10;

pub struct Echo {
    tool: String,
    padding: String,
    meta: &'static str,
    last_id: u64,
    open: Vec<(u64, Instant)>,
}

impl Echo {
    pub fn new(tool: &str, text_bytes: usize, meta: &'static str) -> Self {
        Self {
            tool: tool.into(),
            padding: "x".repeat(text_bytes.saturating_sub(DIGITS)),
            meta,
            last_id: 0,
            open: Vec::new(),
        }
    }

    /// How many calls have no reply yet.
    pub fn open(&self) -> usize {
        self.open.len()
    }

    /// Opens one more call, and appends its request to `out`.
    pub fn write_call(&mut self, out: &mut String) {
        self.last_id += 1;
        let Self { last_id: id, tool, padding, meta, .. } = self;
        write!(
            out,
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{{"text":"{id:0DIGITS$}{padding}"}}{meta}}}}}"#
        )
        .expect("a String accepts any write");
        self.open.push((self.last_id, Instant::now()));
    }

    /// Closes the call that `reply` answers, and gives the time that it took.
    pub fn check(&mut self, reply: &str) -> Result<Duration> {
        // Checking a large reply takes time that is not the server's.
        let arrived = Instant::now();
        let position = self
            .echoed_id(reply)
            .and_then(|id| self.open.iter().position(|open| open.0 == id))
            .ok_or_else(|| format!("wrong reply: {reply:.500}"))?;
        Ok(arrived - self.open.swap_remove(position).1)
    }

    /// The id of a successful reply whose text is the one that belongs to that id.
    fn echoed_id(&self, reply: &str) -> Option<u64> {
        let (_, rest) = reply.split_once(r#""id":"#)?;
        let id: u64 = rest[..rest.find([',', '}'])?].parse().ok()?;
        let (_, rest) = reply.split_once(r#""text":""#)?;
        let (digits, rest) = rest.split_at_checked(DIGITS)?;
        let echoed = digits.parse() == Ok(id) && rest.strip_prefix(&self.padding)?.starts_with('"');
        let success = reply.contains(r#""result":"#) && !reply.contains(r#""isError":true"#);
        (echoed && success).then_some(id)
    }
}

#[cfg(test)]
mod tests {
    use super::Echo;

    fn with_two_calls() -> Echo {
        let mut echo = Echo::new("echo", 12, "");
        (0..2).for_each(|_| echo.write_call(&mut String::new()));
        echo
    }

    fn reply(id: u64, text: &str, is_error: bool) -> String {
        format!(
            r#"{{"result":{{"content":[{{"type":"text","text":"{text}"}}],"isError":{is_error}}},"id":{id}}}"#
        )
    }

    #[test]
    fn accepts_each_right_reply_once_in_any_order() {
        let mut echo = with_two_calls();
        assert!(echo.check(&reply(2, "0000000002xx", false)).is_ok());
        assert!(echo.check(&reply(2, "0000000002xx", false)).is_err());
        assert!(echo.check(&reply(1, "0000000001xx", false)).is_ok());
        assert_eq!(echo.open(), 0);
    }

    #[test]
    fn refuses_wrong_replies() {
        let mut echo = with_two_calls();
        for wrong in [
            reply(1, "0000000002xx", false),
            reply(1, "0000000001x", false),
            reply(1, "0000000001xxx", false),
            reply(1, "0000000001xx", true),
            reply(3, "0000000003xx", false),
            r#"{"id":1,"error":{"code":-32602,"message":"no such tool"}}"#.into(),
        ] {
            assert!(echo.check(&wrong).is_err(), "{wrong}");
        }
    }
}
