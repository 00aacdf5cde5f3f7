//! One client's set of partitions. A request looks only at those that are due, so idle ones cost nothing.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Admit, FetchKey, FetchPosition, FetchRequest, Fetched, Payload};
use crate::broker::watch::Watch;
use crate::broker::{PartitionError, TopicRef};
use crate::model::Isolation;
use crate::partition::Offsets;

/// Below this, copying beats a system call of its own.
const MIN_FILE_PAYLOAD_BYTES: usize = 32 << 10;
/// A reply copies no more than this, since it stays in memory for as long as its client does not read it.
pub const MAX_COPIED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Reader {
    tokens: HashMap<FetchKey, usize>,
    entries: HashMap<usize, Entry>,
    next_token: usize,
    /// About how much memory the entries take.
    pub size_bytes: usize,
    /// The entries to read next, in order. Every other entry is at its end, and is being watched.
    due: IndexSet<usize>,
    watch: Arc<Watch>,
}

struct Entry {
    key: FetchKey,
    position: FetchPosition,
    watched: bool,
    /// The log start, stable offset and high watermark that the client was last told.
    reported: Option<[i64; 3]>,
}

/// One request's progress.
pub struct Poll<'a> {
    reader: &'a mut Reader,
    node: i32,
    isolation: Isolation,
    min_bytes: usize,
    max_bytes: usize,
    found: IndexMap<usize, Found>,
    totals: Totals,
    /// Whether something other than the amount of records calls for an answer.
    urgent: bool,
}

struct Found {
    outcome: Result<Fetched, PartitionError>,
    /// Whether a limit left records behind.
    more: bool,
    totals: Totals,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    bytes: usize,
    /// What counts towards `min_bytes`: a partition that has filled its limit counts for all of it.
    available_bytes: usize,
}

impl Totals {
    fn combine(&mut self, other: Self, operation: fn(usize, usize) -> usize) {
        self.bytes = operation(self.bytes, other.bytes);
        self.available_bytes = operation(self.available_bytes, other.available_bytes);
    }
}

impl Reader {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Takes the request's changes to the set of partitions.
    pub fn start(&mut self, request: &mut FetchRequest) -> Poll<'_> {
        let incremental = !self.is_empty();
        for (key, position) in request.partitions.drain(..) {
            let token = *self.tokens.entry(key.clone()).or_insert(self.next_token);
            self.next_token += 1;
            let new = || {
                self.size_bytes += entry_bytes(&key);
                Entry { key, position, watched: false, reported: None }
            };
            self.entries.entry(token).or_insert_with(new).position = position;
            self.due.insert(token);
        }
        for key in request.forgotten.iter().filter(|_| incremental) {
            if let Some(token) = self.tokens.remove(key) {
                self.entries.remove(&token);
                self.size_bytes -= entry_bytes(key);
            }
        }
        // A call to hurry was meant for a request that has since been answered.
        self.take_news();
        Poll {
            node: request.node,
            isolation: request.isolation,
            min_bytes: request.min_bytes,
            max_bytes: request.max_bytes,
            found: IndexMap::with_capacity(self.due.len()),
            totals: Totals::default(),
            urgent: self.is_empty(),
            reader: self,
        }
    }

    /// Returns whether to hurry.
    fn take_news(&mut self) -> bool {
        let news = self.watch.take_news();
        for token in news.changed {
            if let Some(entry) = self.entries.get_mut(&token) {
                entry.watched = false;
                self.due.insert(token);
            }
        }
        news.hurry
    }
}

fn entry_bytes(key: &FetchKey) -> usize {
    const FIXED_BYTES: usize = 300;
    FIXED_BYTES + if let TopicRef::Name(name) = &key.topic { name.len() } else { 0 }
}

fn copy_if_small(mut fetched: Fetched, copied_bytes: &mut usize) -> Result<Fetched, PartitionError> {
    if let Some(Payload::File(slice)) = &fetched.records
        && slice.len() < MIN_FILE_PAYLOAD_BYTES
        && *copied_bytes < MAX_COPIED_BYTES
    {
        *copied_bytes += slice.len();
        fetched.records = Some(Payload::Memory(slice.read()?));
    }
    Ok(fetched)
}

impl Poll<'_> {
    pub fn is_satisfied(&self) -> bool {
        self.urgent || self.totals.available_bytes >= self.min_bytes
    }

    pub async fn wait(&self) {
        self.reader.watch.wait().await;
    }

    /// Reads the partitions that are due, replacing what was found in them before.
    pub fn read(&mut self, admit: &Admit<'_>) {
        self.urgent |= self.reader.take_news();
        for token in std::mem::take(&mut self.reader.due) {
            if !self.reader.entries.contains_key(&token) {
                continue;
            }
            if let Some(earlier) = self.found.get(&token) {
                self.totals.combine(earlier.totals, usize::saturating_sub);
            }
            let found = self.read_one(admit, token).unwrap_or_else(|error| {
                self.urgent = true;
                Found { outcome: Err(error), more: false, totals: Totals::default() }
            });
            self.totals.combine(found.totals, usize::saturating_add);
            self.found.insert(token, found);
        }
    }

    fn read_one(&mut self, admit: &Admit<'_>, token: usize) -> Result<Found, PartitionError> {
        let entry = self.reader.entries.get_mut(&token).expect("the caller has checked");
        let FetchPosition { offset, max_bytes, leader_epoch } = entry.position;
        let topic = admit(&entry.key.topic)?;
        let cell = topic.partition(entry.key.partition)?;
        topic.check_leader(entry.key.partition, self.node, leader_epoch)?;

        let limit = max_bytes.min(self.max_bytes.saturating_sub(self.totals.bytes));
        // Whatever the limits, a reply must get its client past at least one batch.
        let whole_first_batch = self.totals.bytes == 0;
        let (read, offsets) = cell
            .with_watch((!entry.watched).then_some((&self.reader.watch, token)), |partition| {
                (partition.read(offset, limit, whole_first_batch, self.isolation), partition.offsets())
            })?;
        entry.watched = true;
        if topic.has_moved() {
            self.reader.watch.tell(token, false);
        }
        let read = read?;

        // Nothing is copied yet, so a fetch that waits holds no records.
        let records = read.records.map(Payload::File);
        let bytes = records.as_ref().map_or(0, Payload::len);
        let totals = Totals { bytes, available_bytes: if read.has_more { bytes.max(max_bytes) } else { bytes } };
        Ok(Found { outcome: Ok(Fetched { offsets, records, aborted: read.aborted }), more: read.has_more, totals })
    }

    /// Gives the partitions that the client has to hear about, which for a new reader is all of them.
    pub fn finish(self) -> Vec<(FetchKey, Result<Fetched, PartitionError>)> {
        let (mut served, mut copied_bytes) = (Vec::new(), 0);
        let mut partitions = Vec::with_capacity(self.found.len());
        for (token, Found { outcome, more, totals }) in self.found {
            let outcome = outcome.and_then(|fetched| copy_if_small(fetched, &mut copied_bytes));
            let entry = self.reader.entries.get_mut(&token).expect("entries stay while a request is under way");
            let report = outcome.as_ref().ok().map(|fetched| {
                let Offsets { log_start, last_stable, high_watermark, .. } = fetched.offsets;
                [log_start, last_stable, high_watermark]
            });
            if totals.bytes > 0 {
                served.push(token);
            } else if more || report.is_none() {
                self.reader.due.insert(token);
            }
            if totals.bytes > 0 || report.is_none() || report != entry.reported {
                entry.reported = report;
                partitions.push((entry.key.clone(), outcome));
            }
        }
        // Those that were served go last, so that the others cannot starve under the reply's size limit.
        self.reader.due.extend(served);
        partitions
    }
}
