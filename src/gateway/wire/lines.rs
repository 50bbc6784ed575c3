//! Reads messages that end at a line break, and never holds one that is past the limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::bytes::{BufMut, Bytes, BytesMut};

use super::backlog::Backlog;
use super::message::Unreadable;

/// Other calls get a turn after each read of this size.
const LONGEST_READ: usize = 256 << 10;

/// `mcp.max_payload_bytes`, which changes when the policy does.
#[derive(Clone, Default)]
pub struct Limit(Arc<AtomicUsize>);

impl Limit {
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(&self, bytes: usize) {
        self.0.store(bytes, Ordering::Relaxed);
    }
}

/// The text of one message, or what is known of one that was too large to keep.
pub type Frame = Result<Bytes, Unreadable>;

pub struct Lines {
    source: Box<dyn AsyncRead + Send + Unpin>,
    limit: Limit,
    backlog: Backlog,
    buffer: BytesMut,
    /// How much of the buffer is known to hold no line break.
    searched: usize,
    outline: Option<Outline>,
    was_large: bool,
}

impl Lines {
    pub fn new(
        source: impl AsyncRead + Send + Unpin + 'static,
        limit: Limit,
        backlog: Backlog,
    ) -> Self {
        Self {
            source: Box::new(source),
            limit,
            backlog,
            buffer: BytesMut::new(),
            searched: 0,
            outline: None,
            was_large: false,
        }
    }

    /// The next line without its line end, or `None` at the end. Safe to cancel.
    pub async fn next(&mut self) -> Option<Frame> {
        // The last line counts toward the backlog only once its call has run.
        if self.was_large {
            tokio::task::yield_now().await;
            self.was_large = false;
        }
        loop {
            if let Some(found) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
                return Some(self.take(self.searched + found + 1));
            }
            self.searched = self.buffer.len();
            if self.searched > self.limit.get() || self.outline.is_some() {
                self.outline.get_or_insert_default().feed(&self.buffer);
                (self.buffer, self.searched) = (BytesMut::new(), 0);
            }
            if self.searched >= LONGEST_READ {
                // A source that is always ready would keep the thread until its line ends.
                tokio::task::yield_now().await;
            }
            self.backlog.room(self.searched).await;
            self.buffer.reserve(self.searched.clamp(16 << 10, 1 << 20));
            let mut room = (&mut self.buffer).limit(LONGEST_READ);
            if !matches!(self.source.read_buf(&mut room).await, Ok(1..)) {
                let is_partial = self.searched > 0 || self.outline.is_some();
                return is_partial.then(|| self.take(self.searched));
            }
        }
    }

    fn take(&mut self, length: usize) -> Frame {
        let mut line = self.buffer.split_to(length).freeze();
        self.searched = 0;
        self.was_large = length > 1 << 20;
        if self.was_large {
            // Otherwise an idle connection would keep the room of its largest message.
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        line.truncate(line.trim_ascii_end().len());
        if self.outline.is_none() && line.len() <= self.limit.get() {
            return Ok(line);
        }
        let mut outline = self.outline.take().unwrap_or_default();
        outline.feed(&line);
        Err(outline.finish())
    }
}

/// The top level of a message that streams past. Some servers write the id after the result.
#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    const MOST: usize = 4096;

    fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.kept.len() < Self::MOST {
                self.kept.push(byte);
            }
        }
    }

    fn finish(self) -> Unreadable {
        // An event of an HTTP stream has its field name in front.
        let message = self.kept.strip_prefix(b"data:").unwrap_or(&self.kept);
        Unreadable {
            is_too_large: true,
            ..Unreadable::of(message)
        }
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::RequestId;

    use super::*;

    #[tokio::test]
    async fn a_full_backlog_holds_up_large_lines_only() {
        let (limit, backlog) = (Limit::default(), Backlog::default());
        limit.set(usize::MAX);
        let source = std::io::Cursor::new(format!("small\n{}\n", "x".repeat(1 << 20)));
        let mut lines = Lines::new(source, limit, backlog.clone());
        let held = backlog.hold(64 << 20);
        assert_eq!(lines.next().await.unwrap().ok().unwrap(), "small");
        assert!(futures::FutureExt::now_or_never(lines.next()).is_none());
        assert!(lines.buffer.len() < LONGEST_READ);
        drop(held);
        assert_eq!(lines.next().await.unwrap().ok().unwrap().len(), 1 << 20);
    }

    #[tokio::test]
    async fn a_line_past_the_limit_gives_up_its_id_and_the_next_is_read() {
        let text = r#"\"id\":9,}"#.repeat(20_000);
        let large = format!(r#"{{"result":{{"id":8,"t":"{text}"}},"jsonrpc":"2.0","id":7}}"#);
        let limit = Limit::default();
        limit.set(1000);
        let source = std::io::Cursor::new(format!("{large}\r\nsmall\r\nlast"));
        let mut lines = Lines::new(source, limit, Backlog::default());
        let skipped = lines.next().await.unwrap().err().unwrap();
        assert!(skipped.is_too_large && skipped.is_response);
        assert_eq!(skipped.id, Some(RequestId::Number(7)));
        assert_eq!(lines.next().await.unwrap().ok().unwrap(), "small");
        assert_eq!(lines.next().await.unwrap().ok().unwrap(), "last");
        assert!(lines.next().await.is_none());
    }
}
