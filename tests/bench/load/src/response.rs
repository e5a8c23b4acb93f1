//! Finds the end of an HTTP/1.1 response, and its body.

use std::borrow::Cow;

use crate::Result;

/// The body of a response with status 200, or `None` while some of it is still to come.
pub fn body(received: &[u8]) -> Result<Option<Cow<'_, str>>> {
    let received = match str::from_utf8(received) {
        Err(error) if error.error_len().is_none() => return Ok(None),
        text => text?,
    };
    let Some((head, rest)) = received.split_once("\r\n\r\n") else { return Ok(None) };
    if !head.starts_with("HTTP/1.1 200") {
        return Err(format!("wrong response: {received:.500}").into());
    }
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    match headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length")) {
        Some((_, length)) => Ok(rest.get(..length.trim().parse()?).map(Cow::Borrowed)),
        None => Ok(join_chunks(rest)?.map(Cow::Owned)),
    }
}

fn join_chunks(mut rest: &str) -> Result<Option<String>> {
    let mut body = String::new();
    while let Some((size, after)) = rest.split_once("\r\n") {
        let size = usize::from_str_radix(size, 16)?;
        let Some((chunk, after)) = after.split_at_checked(size + 2) else { break };
        if size == 0 {
            return Ok(Some(body));
        }
        body.push_str(&chunk[..size]);
        rest = after;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::body;

    #[test]
    fn gives_a_body_only_once_it_is_whole() {
        for whole in [
            "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nabcdé",
            "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n4\r\ncdé\r\n0\r\n\r\n",
        ] {
            let whole = whole.as_bytes();
            assert_eq!(body(whole).unwrap().as_deref(), Some("abcdé"));
            assert!((0..whole.len()).all(|end| body(&whole[..end]).unwrap().is_none()));
        }
    }

    #[test]
    fn refuses_another_status() {
        assert!(body(b"HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\n\r\n").is_err());
    }
}
