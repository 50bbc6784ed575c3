//! Sums of events, for reports and for compacting the log.

use std::collections::BTreeMap;

use super::{DAY, Event, FORMAT_VERSION, Outcome, Rollup, Route};

/// Events older than this are summed by the month, so that the sums stay few.
const DAILY_FOR: u64 = 90 * DAY;

/// Counts over any number of events.
#[derive(Default, PartialEq, Eq, Debug)]
pub struct Totals {
    pub masked: u64,
    pub counts: Rollup,
}

impl Totals {
    fn add(&mut self, event: &Event) {
        let counts = &mut self.counts;
        raise(&mut self.masked, event.fields_redacted);
        if let Some(rollup) = &event.rollup {
            raise(&mut counts.responses, rollup.responses);
            raise(&mut counts.hits, rollup.hits);
            raise(&mut counts.refusals, rollup.refusals);
        } else if event.outcome == Some(Outcome::Rejected) {
            raise(&mut counts.refusals, 1);
        } else {
            raise(&mut counts.responses, 1);
            raise(&mut counts.hits, u64::from(event.fields_redacted > 0));
        }
    }

    fn add_overhead(&mut self, event: &Event) {
        let own = event.overhead_us.map(|time| (two_digits(time), 1));
        let summed = event.rollup.iter().flat_map(|rollup| &rollup.overhead);
        for (time, count) in summed.map(|(time, count)| (*time, *count)).chain(own) {
            raise(self.counts.overhead.entry(time).or_default(), count);
        }
    }

    /// The share of responses in which something was masked.
    pub fn hit_rate(&self) -> f64 {
        self.counts.hits as f64 / self.counts.responses.max(1) as f64
    }

    /// The overhead, in microseconds, that `percent` of the responses stayed within.
    pub fn overhead(&self, percent: u8) -> Option<u64> {
        let times = &self.counts.overhead;
        let all: u128 = times.values().map(|count| u128::from(*count)).sum();
        let mut so_far = 0;
        times.iter().find_map(|(time, count)| {
            so_far += u128::from(*count);
            (so_far * 100 >= all * u128::from(percent)).then_some(*time)
        })
    }
}

fn raise(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

fn two_digits(number: u64) -> u64 {
    let scale = 10_u64.pow(number.max(1).ilog10().saturating_sub(1));
    number / scale * scale
}

/// The value under `name`, without making a key for each event.
fn slot<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    if !map.contains_key(name) {
        map.insert(name.to_owned(), T::default());
    }
    map.get_mut(name).expect("it was just inserted")
}

fn add_counts(totals: &mut BTreeMap<String, u64>, more: &BTreeMap<String, u64>) {
    more.iter()
        .for_each(|(name, count)| raise(slot(totals, name), *count));
}

/// What `gate retro` shows.
#[derive(Default, PartialEq, Eq, Debug)]
pub struct Report {
    pub totals: Totals,
    pub tools: BTreeMap<String, Totals>,
    pub servers: BTreeMap<String, Totals>,
    /// By the time at which the day begins.
    pub days: BTreeMap<u64, Totals>,
    pub kinds: BTreeMap<String, u64>,
    pub low_confidence: BTreeMap<String, u64>,
}

impl Report {
    pub fn add(&mut self, event: &Event) {
        self.totals.add(event);
        self.totals.add_overhead(event);
        let sources = match event.path {
            Route::Bash => &mut self.tools,
            Route::Mcp => &mut self.servers,
        };
        slot(sources, &event.tool).add(event);
        self.days
            .entry(event.ts / DAY * DAY)
            .or_default()
            .add(event);
        add_counts(&mut self.kinds, &event.types);
        add_counts(&mut self.low_confidence, &event.low_confidence);
    }
}

/// Events summed by day and source.
pub struct Sums {
    now: u64,
    groups: BTreeMap<(u64, Route), BTreeMap<String, Sum>>,
}

#[derive(Default)]
struct Sum {
    totals: Totals,
    kinds: BTreeMap<String, u64>,
    low_confidence: BTreeMap<String, u64>,
}

impl Sums {
    pub fn new(now: u64) -> Self {
        let groups = BTreeMap::new();
        Self { now, groups }
    }

    pub fn add(&mut self, event: &Event) {
        let is_old = self.now.saturating_sub(event.ts) > DAILY_FOR;
        let period = if is_old { 30 * DAY } else { DAY };
        let sources = self.groups.entry((event.ts / period * period, event.path));
        let sum = slot(sources.or_default(), &event.tool);
        sum.totals.add(event);
        sum.totals.add_overhead(event);
        add_counts(&mut sum.kinds, &event.types);
        add_counts(&mut sum.low_confidence, &event.low_confidence);
    }

    pub fn into_events(self) -> impl Iterator<Item = Event> {
        self.groups.into_iter().flat_map(|((ts, path), sources)| {
            sources.into_iter().map(move |(tool, sum)| Event {
                v: FORMAT_VERSION,
                ts,
                path,
                tool,
                outcome: None,
                fields_redacted: sum.totals.masked,
                overhead_us: None,
                types: sum.kinds,
                low_confidence: sum.low_confidence,
                rollup: Some(sum.totals.counts),
            })
        })
    }
}
