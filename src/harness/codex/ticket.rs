//! One-time proof that the hook found a line allowed, for `gate run-allowed`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::gateway::digest;
use crate::harness::Site;

/// A ticket is redeemed at once, unless its command was never started.
const TICKET_LIFE: Duration = Duration::from_secs(60 * 60);

/// Tickets lie in the home folder, where a sandboxed command cannot write one.
fn ticket_folder(site: &Site) -> PathBuf {
    site.data_folder().join("codex")
}

pub fn issue_ticket(text: &str, site: &Site) -> io::Result<String> {
    let folder = ticket_folder(site);
    fs::create_dir_all(&folder)?;
    for ticket in fs::read_dir(&folder)?.flatten() {
        let issued = ticket.metadata().and_then(|metadata| metadata.modified());
        if issued.is_ok_and(|issued| issued.elapsed().is_ok_and(|age| age > TICKET_LIFE)) {
            let _ = fs::remove_file(ticket.path());
        }
    }
    let mut ticket = tempfile::Builder::new().prefix("t").tempfile_in(folder)?;
    ticket.write_all(digest(text.as_bytes()).as_bytes())?;
    let (_, path) = ticket.keep()?;
    Ok(path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned())
}

/// Whether the hook issued `ticket` for this line. A ticket is good once.
pub fn redeem_ticket(ticket: &str, text: &str, site: &Site) -> bool {
    let path = ticket_folder(site).join(ticket);
    let is_valid = ticket.chars().all(|it| it.is_ascii_alphanumeric())
        && fs::read_to_string(&path).is_ok_and(|issued| issued == digest(text.as_bytes()));
    if is_valid {
        // This fails if Codex has sandboxed the command after all.
        let _ = fs::remove_file(path);
    }
    is_valid
}
