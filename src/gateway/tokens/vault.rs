//! The values behind the tokens that one server has sent. It lives in memory only.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::redact::{Echoes, Original};

/// Past this, the older half is forgotten.
const MOST_BYTES: usize = 16 << 20;
/// What an entry costs beside its text.
const OVERHEAD: usize = 128;
const LONGEST_VALUE: usize = 64 << 10;
const MOST_ECHOES: usize = 256;

#[derive(Default)]
pub struct Vault {
    entries: IndexMap<String, Entry>,
    bytes: usize,
    /// The values last sent to this server, which it may repeat in any later message.
    sent: Vec<Original>,
    echoes: Option<Arc<Echoes>>,
}

struct Entry {
    original: Original,
    /// A token ignores letter case and punctuation, so it can stand for two spellings.
    is_ambiguous: bool,
}

pub enum Lookup {
    Known(Original),
    Ambiguous,
}

impl Vault {
    pub fn remember(&mut self, originals: Vec<Original>) {
        for original in originals
            .into_iter()
            .filter(|one| one.value.len() <= LONGEST_VALUE)
        {
            if let Some(known) = self.entries.get_mut(&original.placeholder) {
                known.is_ambiguous |= known.original.value != original.value;
                continue;
            }
            self.bytes += size(&original);
            let entry = Entry {
                original,
                is_ambiguous: false,
            };
            self.entries
                .insert(entry.original.placeholder.clone(), entry);
            if self.bytes > MOST_BYTES {
                let forgotten = self.entries.drain(..self.entries.len() / 2);
                self.bytes -= forgotten
                    .map(|(_, entry)| size(&entry.original))
                    .sum::<usize>();
            }
        }
    }

    pub fn look_up(&self, token: &str) -> Option<Lookup> {
        self.entries
            .get(token)
            .map(|entry| match entry.is_ambiguous {
                true => Lookup::Ambiguous,
                false => Lookup::Known(entry.original.clone()),
            })
    }

    /// All of one call's values are kept, however many they are.
    pub fn note_sent(&mut self, originals: Vec<Original>) {
        let sent = &mut self.sent;
        sent.retain(|old| {
            originals
                .iter()
                .all(|new| new.placeholder != old.placeholder)
        });
        let excess = (sent.len() + originals.len()).saturating_sub(MOST_ECHOES);
        sent.drain(..excess.min(sent.len()));
        sent.extend(originals);
        self.echoes = Echoes::new(sent).map(Arc::new);
    }

    pub fn echoes(&self) -> Option<Arc<Echoes>> {
        self.echoes.clone()
    }
}

fn size(original: &Original) -> usize {
    2 * original.placeholder.len() + original.value.len() + OVERHEAD
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::Kind;

    #[test]
    fn the_oldest_values_are_forgotten() {
        let original = |number: usize| Original {
            placeholder: number.to_string(),
            kind: Kind::Email,
            value: vec![b'x'; 1000],
        };
        let mut vault = Vault::default();
        vault.remember((0..40_000).map(original).collect());
        assert!(vault.bytes <= MOST_BYTES && vault.entries.len() < MOST_BYTES / 1000);
        assert!(vault.look_up("0").is_none() && vault.look_up("39999").is_some());
    }
}
