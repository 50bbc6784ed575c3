//! Finds what a server has started, even if that has left its process group.

use std::fs;

use rustix::process::Pid;

pub struct Stray {
    pub id: Pid,
    /// When it started, which tells it from a later process with its id.
    birth: String,
}

impl Stray {
    fn of(id: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let mut fields = status.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| *state != "Z")?;
        let birth = fields.nth(18)?.to_owned();
        Some(Self {
            id: Pid::from_raw(id.try_into().ok()?)?,
            birth,
        })
    }

    pub fn is_running(&self) -> bool {
        let now = Self::of(self.id.as_raw_nonzero().get().unsigned_abs());
        now.is_some_and(|now| now.birth == self.birth)
    }
}

/// Empty where there is no `/proc`; the process group is all that can be reached there.
pub fn descendants(root: u32) -> Vec<Stray> {
    let mut ids = vec![root];
    let mut next = 0;
    while let Some(id) = ids.get(next) {
        let threads = fs::read_dir(format!("/proc/{id}/task"))
            .into_iter()
            .flatten()
            .flatten();
        for children in
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        {
            ids.extend(
                children
                    .split_whitespace()
                    .filter_map(|id| id.parse::<u32>().ok()),
            );
        }
        next += 1;
    }
    ids.into_iter().skip(1).filter_map(Stray::of).collect()
}
