//! Lines of JSON as MCP messages.

use bytes::{Buf, BytesMut};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest,
    JsonRpcVersion2_0, RequestId,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_util::codec::Decoder;

/// A line that is no message: the error to answer it with, and its id if it has one.
pub type Refusal = (ErrorData, Option<RequestId>);

pub struct Lines {
    longest: usize,
    /// How much of the buffer is known to hold no line break.
    searched: usize,
    /// Whether the rest of a line that was too long is still being skipped.
    skipping: bool,
}

impl Lines {
    pub fn new(longest: usize) -> Self {
        Self { longest, searched: 0, skipping: false }
    }

    /// The id is read from the start of the line where it can be, so that the client stops waiting.
    fn too_long(&self, start: &[u8]) -> Refusal {
        let limit = bytesize::ByteSize(self.longest as u64);
        let message = format!("The message is larger than the limit of {limit}. Send less at once.");
        (ErrorData::invalid_request(message, None), leading_id(&start[..start.len().min(1024)]))
    }
}

impl Decoder for Lines {
    type Item = Result<ClientJsonRpcMessage, Refusal>;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Self::Item>> {
        loop {
            let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| self.searched + at);
            let line = &buffer[..end.unwrap_or(buffer.len())];
            let item = match end {
                _ if self.skipping => None,
                _ if line.len() > self.longest => Some(Err(self.too_long(line))),
                Some(_) => parse(line),
                None => {
                    self.searched = buffer.len();
                    return Ok(None);
                }
            };
            buffer.advance(end.map_or(buffer.len(), |end| end + 1));
            (self.searched, self.skipping) = (0, end.is_none());
            if item.is_some() || end.is_none() {
                return Ok(item);
            }
        }
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Self::Item>> {
        if buffer.last().is_some_and(|last| *last != b'\n') {
            buffer.extend_from_slice(b"\n");
        }
        self.decode(buffer)
    }
}

/// The commonest message. rmcp would buffer it and try each kind of message in turn.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

/// None for a blank line.
fn parse(line: &[u8]) -> Option<Result<ClientJsonRpcMessage, Refusal>> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return None;
    }
    if let Ok(ToolCall { id, mut params, .. }) = serde_json::from_slice(line) {
        let meta = params.meta.take();
        let mut request = CallToolRequest::new(params);
        if let Some(meta) = meta {
            request.extensions.insert(meta);
        }
        return Some(Ok(ClientJsonRpcMessage::request(ClientRequest::CallToolRequest(request), id)));
    }
    Some(serde_json::from_slice(line).map_err(|error| {
        // An error of shape can come before an error of syntax is reached.
        let syntax =
            if error.is_data() { serde_json::from_slice::<IgnoredAny>(line).err() } else { Some(error) };
        if let Some(error) = syntax {
            let message =
                format!("The line is not valid JSON: {error}. Send one whole message on each line.");
            return (ErrorData::parse_error(message, None), None);
        }
        let message =
            "The line is not a JSON-RPC 2.0 message. Send one object with `jsonrpc`, `method` and `id`.";
        (ErrorData::invalid_request(message, None), leading_id(line))
    }))
}

/// The `id` of an object, if it comes before the text goes wrong or ends.
fn leading_id(json: &[u8]) -> Option<RequestId> {
    struct Search<'a>(&'a mut Option<RequestId>);
    impl<'de> serde::de::Visitor<'de> for Search<'_> {
        type Value = ();

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key::<String>()? {
                if key == "id" {
                    *self.0 = Some(map.next_value()?);
                    break;
                }
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }
    let mut id = None;
    _ = serde::Deserializer::deserialize_map(
        &mut serde_json::Deserializer::from_slice(json),
        Search(&mut id),
    );
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn how_the_stream_is_cut_changes_nothing() {
        let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"é","_meta":{"a":1}}}"#;
        let long = format!(r#"{{"id":7,"pad":"{}"}}"#, "x".repeat(300));
        let ping = "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"ping\"}\r";
        let lines = [
            (call, Some(0)),
            (ping, Some(0)),
            ("", None),
            ("{", Some(-32700)),
            ("[]", Some(-32600)),
            (&long, Some(-32600)),
        ];
        let mut rng = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let chosen: Vec<_> = (0..rng.usize(1..8)).map(|_| lines[rng.usize(..lines.len())]).collect();
            let stream = chosen.iter().map(|(line, _)| *line).collect::<Vec<_>>().join("\n");
            let (mut codec, mut buffer, mut seen) = (Lines::new(200), BytesMut::new(), Vec::new());
            for piece in stream.as_bytes().chunks(rng.usize(1..400)) {
                buffer.extend_from_slice(piece);
                seen.extend(std::iter::from_fn(|| codec.decode(&mut buffer).unwrap()));
                assert!(buffer.len() <= 200);
            }
            seen.extend(std::iter::from_fn(|| codec.decode_eof(&mut buffer).unwrap()));
            let codes: Vec<_> =
                seen.iter().map(|item| item.as_ref().map_or_else(|(error, _)| error.code.0, |_| 0)).collect();
            assert_eq!(codes, chosen.iter().filter_map(|(_, code)| *code).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_tool_call_parses_as_rmcp_parses_it() {
        let line = r#"{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"t","arguments":{"n":1.5},"_meta":{"progressToken":3}}}"#;
        let stock: ClientJsonRpcMessage = serde_json::from_str(line).unwrap();
        let ours = parse(line.as_bytes()).unwrap().unwrap();
        assert_eq!(serde_json::to_value(ours).unwrap(), serde_json::to_value(stock).unwrap());
    }
}
