//! One page of a topic's records, merged from its partitions by time.
//!
//! A page takes bounded time and memory whatever the topic holds: a search that runs out of time gives what it has, and
//! a cursor to go on from.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use regex::bytes::Regex;
use serde_json::value::RawValue;

use crate::batch::Record;
use crate::broker::{Fate, LiveTopic, PartitionError};
use crate::client::Partition;
use crate::client::dump::write_record;

const TIME_LIMIT: Duration = Duration::from_millis(300);
const MAX_PAGE_BYTES: usize = 4 << 20;
/// Going backwards means reading a window forwards. Windows grow until one is this large.
const WINDOW_BYTES: usize = 1 << 20;

/// The place between two records in each partition.
pub type Cursor = BTreeMap<i32, i64>;

pub struct Browse<'a> {
    pub topic: &'a LiveTopic,
    pub newest_first: bool,
    pub limit: usize,
    pub search: Option<Regex>,
}

pub struct Found {
    partition: i32,
    offset: i64,
    timestamp: i64,
    pub json: Box<RawValue>,
}

pub struct Page {
    pub records: VecDeque<Found>,
    pub cursor: Cursor,
    /// How many offsets lie beyond the cursor.
    pub remaining: i64,
}

impl Browse<'_> {
    pub fn page(&self, mut cursor: Cursor) -> Result<Page, PartitionError> {
        let (mut records, mut limits) = (VecDeque::new(), Cursor::new());
        let time_each = TIME_LIMIT / cursor.len().max(1) as u32;
        for (partition, mut position) in cursor.clone() {
            let offsets = self.topic.offsets(partition)?;
            position = position.clamp(offsets.log_start, offsets.high_watermark);
            let limit = if self.newest_first { offsets.log_start } else { offsets.high_watermark };
            let found = self.gather(partition, &mut position, limit, Instant::now() + time_each)?;
            limits.insert(partition, limit);
            cursor.insert(partition, position);
            records = self.merge(records, found);
            self.trim(&mut records, |dropped| _ = cursor.insert(dropped.partition, self.before(dropped)));
        }
        let remaining = cursor.iter().map(|(partition, position)| (limits[partition] - position).abs()).sum();
        Ok(Page { records, cursor, remaining })
    }

    /// Moves `position` towards `limit` until a page is full.
    fn gather(
        &self,
        partition: i32,
        position: &mut i64,
        limit: i64,
        deadline: Instant,
    ) -> Result<VecDeque<Found>, PartitionError> {
        let (mut found, mut window) = (VecDeque::new(), self.limit as i64);
        let name = Partition::new(&self.topic.spec.name, partition);
        while *position != limit {
            let mut first_dropped = None;
            if self.newest_first {
                let (start, mut bytes, mut matches) = (limit.max(*position - window), 0, VecDeque::new());
                let (mut next, mut reads) = (start, 0);
                while next < *position {
                    let read = self.topic.scan(partition, next..*position, |record, fate| {
                        matches.extend(self.keep(&name, record, fate));
                    })?;
                    (next, bytes, reads) = (read.0, bytes + read.1, reads + 1);
                    matches.make_contiguous().reverse();
                    self.trim(&mut matches, |dropped| first_dropped = first_dropped.max(Some(self.before(dropped))));
                    matches.make_contiguous().reverse();
                }
                found.extend(matches.into_iter().rev());
                // A window within one large batch pays for all of it.
                let growth = if reads == 1 { 8 } else { 1 + i64::from(bytes < WINDOW_BYTES) };
                (*position, window) = (start, window.saturating_mul(growth));
            } else {
                let keep = |record: Record<'_>, fate| {
                    // One more than fits tells where the page ends.
                    if found.len() <= self.limit {
                        found.extend(self.keep(&name, record, fate));
                    }
                };
                *position = self.topic.scan(partition, *position..limit, keep)?.0;
            }
            self.trim(&mut found, |dropped| first_dropped = Some(self.before(dropped)));
            *position = first_dropped.unwrap_or(*position);
            if first_dropped.is_some() || found.len() == self.limit || Instant::now() > deadline {
                break;
            }
        }
        Ok(found)
    }

    fn keep(&self, name: &Partition, record: Record<'_>, fate: Option<Fate>) -> Option<Found> {
        let headers = record.headers.iter().flat_map(|(name, value)| [Some(name), value]);
        let mut texts = [record.key, record.value].into_iter().chain(headers).flatten();
        if self.search.as_ref().is_some_and(|search| !texts.any(|text| search.is_match(text))) {
            return None;
        }
        let mut json = Vec::new();
        write_record(&mut json, name, record).expect("it is written to memory");
        let mut json = String::from_utf8(json).expect("JSON is UTF-8");
        if let Some(fate) = fate {
            let fate = ["committed", "aborted", "open"][fate as usize];
            json.insert_str(json.trim_end().len() - 1, &format!(r#","transaction":"{fate}""#));
        }
        let json = RawValue::from_string(json).expect("a dump's line is JSON");
        Some(Found { partition: name.index, offset: record.offset, timestamp: record.timestamp, json })
    }

    /// Keeps the order within each list, since timestamps need not follow offsets.
    fn merge(&self, mut one: VecDeque<Found>, mut other: VecDeque<Found>) -> VecDeque<Found> {
        let mut merged = VecDeque::with_capacity(one.len() + other.len());
        while let (Some(first), Some(second)) = (one.front(), other.front()) {
            let first_leads = (first.timestamp <= second.timestamp) != self.newest_first;
            merged.extend(if first_leads { one.pop_front() } else { other.pop_front() });
        }
        merged.extend(one.into_iter().chain(other));
        merged
    }

    /// Drops from the far end what does not fit a page. One record always does.
    fn trim(&self, records: &mut VecDeque<Found>, mut dropped: impl FnMut(&Found)) {
        let mut bytes: usize = records.iter().map(|found| found.json.get().len()).sum();
        while records.len() > self.limit || (bytes > MAX_PAGE_BYTES && records.len() > 1) {
            let last = records.pop_back().expect("there is more than one");
            bytes -= last.json.get().len();
            dropped(&last);
        }
    }

    /// The position from which this record comes next.
    fn before(&self, found: &Found) -> i64 {
        found.offset + i64::from(self.newest_first)
    }
}
