//! Reads server-sent events. A stock parser would reject invalid UTF-8, and hold any size.

use futures::future::OptionFuture;
use sse_stream::Sse;

use crate::gateway::wire::lines::Lines;
use crate::gateway::wire::message::{Message, Unreadable};

/// The next event of a stream, and the message in it if it has one.
pub async fn next_event(
    lines: &mut Lines,
    limit: usize,
) -> Option<(Sse, Option<Result<Message, Unreadable>>)> {
    let (mut event, mut data) = (Sse::default(), Vec::new());
    loop {
        let line = match lines.next().await? {
            Ok(line) if data.len() + line.len() <= limit => line,
            Ok(_) => return Some((event, Some(Err(Unreadable::too_large_reply())))),
            Err(unreadable) => return Some((event, Some(Err(unreadable)))),
        };
        let colon = memchr::memchr(b':', &line).unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default().trim_ascii_start();
        let text = || String::from_utf8_lossy(value).into_owned();
        match &line[..colon] {
            _ if line.is_empty() => {
                let has_message = !data.trim_ascii().is_empty()
                    && event.event.take().is_none_or(|kind| kind == "message");
                let parsing = has_message.then(|| Message::parse_aside(data.into()));
                return Some((event, OptionFuture::from(parsing).await));
            }
            b"data" => {
                data.reserve(value.len() + 1);
                data.extend_from_slice(value);
                data.push(b'\n');
            }
            b"event" => event.event = Some(text()),
            b"id" => event.id = Some(text()),
            b"retry" => event.retry = text().parse().ok(),
            _ => {}
        }
    }
}
