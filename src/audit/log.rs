//! The log file: appended to by many processes at once, and kept small without losing its totals.
//!
//! Whole lines go in one `write` to a file that is open for appending, so they never mix. Writers share
//! a lock that only compaction takes for itself. That puts a new file in the old one's place, so a
//! writer that had to wait looks again at which file it has.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use serde::Serialize;

use super::{Event, FORMAT_VERSION, tally};
use crate::config::state_directory;

/// At this size, all but the newest eighth of the log is summed up by day.
const LARGEST_LOG: u64 = 8 << 20;
/// How long an event waits for a compaction to end, and how often it looks.
const TRIES: usize = 200;
const PAUSE: Duration = Duration::from_millis(5);
const LONGEST_LINE: u64 = 1 << 20;

pub fn log_path() -> Option<PathBuf> {
    let own = env::var_os("GATE_STATS_PATH").filter(|path| !path.is_empty());
    own.map(PathBuf::from)
        .or_else(|| Some(state_directory()?.join("stats.jsonl")))
}

pub fn append(events: &[Event]) {
    if let Some(path) = log_path().filter(|_| !events.is_empty()) {
        let _ = append_to(&path, events, LARGEST_LOG);
    }
}

fn to_lines(events: impl IntoIterator<Item = impl Serialize>) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for event in events {
        serde_json::to_writer(&mut text, &event)?;
        text.push(b'\n');
    }
    Ok(text)
}

fn append_to(path: &Path, events: &[Event], largest: u64) -> io::Result<()> {
    let lines = to_lines(events)?;
    let mut options = OpenOptions::new();
    // A pipe that nobody reads would otherwise block.
    options
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NONBLOCK);
    for _ in 0..TRIES {
        let mut file = options.open(path).or_else(|error| {
            fs::create_dir_all(path.parent().ok_or(error)?)?;
            options.open(path)
        })?;
        if matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            thread::sleep(PAUSE);
            continue;
        }
        let metadata = file.metadata()?;
        if metadata.nlink() == 0 {
            continue;
        }
        file.write_all(&lines)?;
        // Whoever finds the lock free does the work; the others go on.
        if metadata.is_file() && metadata.len() > largest && file.try_lock().is_ok() {
            compact(&file, path, largest / 8)?;
        }
        break;
    }
    Ok(())
}

/// Replaces the log with sums of its older events, and its last `kept` bytes or so as they are.
fn compact(mut file: &File, path: &Path, kept: u64) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.nlink() == 0 {
        return Ok(());
    }
    file.rewind()?;
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    let (mut sums, mut unknown, mut position) =
        (tally::Sums::new(super::now()), Vec::<u8>::new(), 0);
    while position + kept < metadata.len() && read_line(&mut reader, &mut line)? > 0 {
        position += line.len() as u64;
        match parse(&line) {
            Some(event) => sums.add(&event),
            // It may be a later version's, and is in any case still to be counted.
            None if (unknown.len() as u64) < kept => unknown.extend(&line),
            None => {}
        }
    }
    let path = path.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    let mut text = to_lines(sums.into_events())?;
    text.extend(unknown);
    reader.read_to_end(&mut text)?;
    new.write_all(&text)?;
    new.as_file().sync_data()?;
    new.persist(path)?;
    Ok(())
}

fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    line.clear();
    reader.take(LONGEST_LINE).read_until(b'\n', line)
}

fn parse(line: &[u8]) -> Option<Event> {
    let event: Event = serde_json::from_slice(line).ok()?;
    (event.v <= FORMAT_VERSION).then_some(event)
}

/// Gives each event of the log to `each`, and returns the number of lines that are none.
pub fn read(path: &Path, mut each: impl FnMut(&Event)) -> io::Result<u64> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        file => file?,
    };
    let (mut reader, mut line, mut damaged) =
        (BufReader::with_capacity(1 << 16, file), Vec::new(), 0);
    while read_line(&mut reader, &mut line)? > 0 {
        match parse(&line) {
            Some(event) => each(&event),
            None => damaged += u64::from(!line.trim_ascii().is_empty()),
        }
    }
    Ok(damaged)
}

/// Reads the log as it grows, and across compactions.
pub struct Follower {
    path: PathBuf,
    reader: Option<BufReader<File>>,
    /// The start of a line that is still being written.
    partial: Vec<u8>,
    /// The last whole line, by which to find the place again in a compacted log.
    last: Vec<u8>,
}

impl Follower {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            reader: None,
            partial: Vec::new(),
            last: Vec::new(),
        }
    }

    /// Gives `each` the events that have come since the last call, sums left out.
    pub fn poll(&mut self, each: &mut impl FnMut(Event)) -> io::Result<()> {
        if let Some(reader) = &self.reader {
            let is_replaced = reader.get_ref().metadata()?.nlink() == 0;
            self.drain(each)?;
            if !is_replaced {
                return Ok(());
            }
        }
        let mut reader = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            file => BufReader::new(file?),
        };
        let mut line = Vec::new();
        while line != self.last && read_line(&mut reader, &mut line)? > 0 {}
        if line != self.last {
            reader.rewind()?;
        }
        self.partial.clear();
        self.reader = Some(reader);
        self.drain(each)
    }

    fn drain(&mut self, each: &mut impl FnMut(Event)) -> io::Result<()> {
        let Some(reader) = &mut self.reader else {
            return Ok(());
        };
        while reader
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut self.partial)?
            > 0
        {
            if self.partial.ends_with(b"\n") || self.partial.len() as u64 >= LONGEST_LINE {
                self.last = std::mem::take(&mut self.partial);
                parse(&self.last)
                    .filter(|event| event.rollup.is_none())
                    .map(&mut *each);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{DAY, Outcome, Report, Route, now};
    use super::*;

    fn event(number: u64) -> Event {
        let outcome =
            [Outcome::Passthrough, Outcome::Redacted, Outcome::Rejected][number as usize % 3];
        let masked = u64::from(outcome == Outcome::Redacted) * number;
        Event {
            ts: (now() / DAY - number % 2) * DAY + number,
            fields_redacted: masked,
            overhead_us: Some(number % 7 * 100),
            types: [("email".to_owned(), masked)].into(),
            ..Event::new(Route::Bash, "psql", outcome)
        }
    }

    #[test]
    fn concurrent_writers_and_compactions_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/stats.jsonl");
        let events: Vec<Event> = (0..1200).map(event).collect();
        thread::scope(|scope| {
            for share in events.chunks(300) {
                scope.spawn(|| {
                    share
                        .chunks(2)
                        .for_each(|pair| append_to(&path, pair, 40_000).unwrap())
                });
            }
        });
        let (mut expected, mut actual, mut lines) = (Report::default(), Report::default(), 0);
        events.iter().for_each(|one| expected.add(one));
        let damaged = read(&path, |one| {
            actual.add(one);
            lines += 1;
        });
        assert_eq!(damaged.unwrap(), 0);
        assert!(lines < events.len());
        assert_eq!(actual, expected);
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_follower_sees_each_event_once_across_compactions() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("stats.jsonl");
        let (mut follower, mut seen) = (Follower::new(path.clone()), Vec::new());
        for number in 0..200 {
            append_to(&path, &[event(number)], 6_000).unwrap();
            if number % 3 == 1 {
                follower.poll(&mut |one| seen.push(one.ts % DAY)).unwrap();
            }
        }
        assert_eq!(seen, Vec::from_iter(0..200));
    }
}
