//! Reads a server's list page by page.

use std::collections::HashSet;

use rmcp::model::ErrorCode;

use super::{Connection, secrets};
use crate::gateway::Fault;
use crate::gateway::json::Object;
use crate::gateway::wire::message::{Call, error_code, error_message};

const MOST_PAGES: usize = 10_000;

impl Connection {
    /// Gives `each` the pages of a list; it says whether there is room for more. A server that does
    /// not know the method has none.
    pub async fn each_page(
        &self,
        method: &str,
        mut each: impl FnMut(&Object) -> Result<bool, Fault>,
    ) -> Result<(), Fault> {
        let upstream = &self.inbox.upstream;
        let mut call = Call::new(method, "{}");
        let (mut cursors, mut bytes) = (HashSet::new(), 0);
        for _ in 0..MOST_PAGES {
            let page = match self.request(&call).await? {
                Ok(page) => page,
                Err(error) if error_code(&error) == ErrorCode::METHOD_NOT_FOUND => return Ok(()),
                Err(error) => {
                    let message = secrets::explain(upstream, &error_message(&error));
                    return Err(upstream.fault(format_args!("refused `{method}`: {message}")));
                }
            };
            bytes += page.len();
            let page = Object::or_empty(&page);
            if !each(&page)? || bytes > upstream.gateway.limit.get() {
                break;
            }
            match page.get("nextCursor") {
                None | Some(b"null" | b"\"\"") => return Ok(()),
                Some(cursor) if !cursors.insert(cursor.to_vec()) => return Ok(()),
                Some(cursor) => call = call.with("cursor", cursor),
            }
        }
        Err(upstream.fault(format_args!("gave a `{method}` that is too long")))
    }
}
