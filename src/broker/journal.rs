//! The log of control state. Each batch holds one step's records, so a step is replayed whole or not at all.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::clock;
use super::state::Record;
use crate::batch::{self, Batch, Builder, Codec, Header};
use crate::disk::Disk;
use crate::log::{Derived, Log, Obsolete, REPAIR_HINT};
use crate::model::{Now, StorageError};
use crate::{partition, topic};

pub const FOLDER: &str = "journal";
/// The key of an entry that holds the whole state, and so makes all before it obsolete.
const SNAPSHOT_KEY: &[u8] = b"snapshot";
const MIN_SHRINK_BYTES: u64 = 1 << 20;

pub struct Journal {
    pub log: Log,
    disk: Disk,
    /// Twice the size of the live state, when that was last measured.
    shrink_at_bytes: u64,
    /// Why appends fail at present, so that it is logged once.
    append_failure: Option<StorageError>,
    /// The folder may be another broker's by now.
    is_closed: bool,
}

/// The journal's batches. Each has, in place of a sequence, the number of entries before it that were not yet synced.
#[derive(Default, Serialize, Deserialize)]
pub struct Entries;

impl Derived for Entries {
    fn observe(&mut self, _batch: &Batch, _now: Now) {}

    fn synced_offset_before(header: &Header) -> Option<i64> {
        Some(header.base_offset - i64::from(header.base_sequence))
    }
}

impl Journal {
    /// Replays every record from the latest snapshot on.
    pub fn open(disk: &Disk, apply: impl FnMut(Record)) -> Result<Self, StorageError> {
        let (log, Entries) = Log::open(disk.clone(), FOLDER.into(), clock::now())?;
        let batches: Vec<_> = log.batches().collect::<Result<_, _>>()?;
        if let Some(error) = lost_beginning(disk, &batches, log.has_lost_batches())? {
            return Err(error);
        }
        let snapshot_bytes = replay(disk, &batches, apply)?;
        // A snapshot lets the journal be read without the side file that explains its gap.
        let shrink_at_bytes = if log.has_lost_batches() { 0 } else { shrink_threshold(snapshot_bytes) };
        Ok(Self { log, disk: disk.clone(), shrink_at_bytes, append_failure: None, is_closed: false })
    }

    /// Makes `records` all that a repaired journal holds.
    pub fn start_over(disk: &Disk, log: Log, records: &[Record]) -> Result<(), StorageError> {
        Self { log, disk: disk.clone(), shrink_at_bytes: 0, append_failure: None, is_closed: false }
            .replace_with(records)
    }

    pub fn append(&mut self, records: &[Record]) -> Result<(), StorageError> {
        if self.is_closed {
            return Err(self.disk.error("write", Path::new(FOLDER), "the broker has stopped"));
        }
        let frees_space = |record: &Record| {
            matches!(record, Record::Topics(topic::Record::Deleted(_) | topic::Record::LogStartMoved(..)))
        };
        let mut write = || write_entry(&mut self.log, None, records);
        let outcome = if records.iter().any(frees_space) { self.disk.with_reserve(write) } else { write() };
        if let Err(error) = &outcome
            && self.append_failure.as_ref() != Some(error)
        {
            tracing::error!("{error}; topics, groups and offsets cannot change until this is fixed");
        }
        self.append_failure = outcome.clone().err();
        outcome
    }

    /// Replaces the journal with a snapshot of the state once it has doubled, so the cost per append stays constant.
    pub fn shrink_if_due(&mut self, snapshot: impl FnOnce() -> Vec<Record>) {
        if self.log.size_bytes() < self.shrink_at_bytes {
            return;
        }
        if let Err(error) = self.replace_with(&snapshot()) {
            tracing::warn!("the journal keeps its old entries for now: {error}");
        }
        self.shrink_at_bytes = shrink_threshold(self.log.size_bytes());
    }

    /// Makes `records` the whole state, in one entry that is synced when this returns.
    pub fn supersede(&mut self, records: &[Record]) -> Result<(), StorageError> {
        write_entry(&mut self.log, Some(SNAPSHOT_KEY), records)?;
        self.log.sync_now()
    }

    pub fn close(&mut self) -> Result<(), StorageError> {
        self.is_closed = true;
        self.log.close(&Entries)
    }

    fn replace_with(&mut self, records: &[Record]) -> Result<(), StorageError> {
        let start = self.log.end_offset();
        self.log.roll()?;
        write_entry(&mut self.log, Some(SNAPSHOT_KEY), records)?;
        self.log.drop_before(start, &Entries).map(Obsolete::remove)
    }
}

#[cfg(test)]
impl super::Broker {
    pub fn shrink_journal_at_next_append(&self) {
        self.control.lock().journal.shrink_at_bytes = 0;
    }
}

/// Why the journal cannot be all that there was, though each of its files is sound.
pub fn lost_beginning(
    disk: &Disk,
    batches: &[Batch],
    has_lost_batches: bool,
) -> Result<Option<StorageError>, StorageError> {
    let cause = match batches.first() {
        None if !partition::stored_topics(disk)?.is_empty() => "it is empty, but topics have records",
        Some(first) if first.header.base_offset > 0 && !has_lost_batches && !batches.iter().any(is_snapshot) => {
            "its first segment is missing"
        }
        _ => return Ok(None),
    };
    Ok(Some(disk.error("replay", Path::new(FOLDER), format_args!("{cause}{REPAIR_HINT}"))))
}

/// Applies every record from the latest snapshot on, and returns that snapshot's size.
pub fn replay(disk: &Disk, batches: &[Batch], mut apply: impl FnMut(Record)) -> Result<u64, StorageError> {
    let snapshot = batches.iter().rposition(is_snapshot);
    for batch in &batches[snapshot.unwrap_or(0)..] {
        let records: Option<Vec<Record>> = read_entry(batch, |_, value| postcard::from_bytes(value).ok());
        let unreadable = || {
            let offset = batch.header.base_offset;
            disk.error(
                "replay",
                Path::new(FOLDER),
                format_args!("another version of Ottla wrote entry {offset}; use that one"),
            )
        };
        records.ok_or_else(unreadable)?.into_iter().for_each(&mut apply);
    }
    Ok(snapshot.map_or(0, |index| batches[index].size() as u64))
}

fn shrink_threshold(live_bytes: u64) -> u64 {
    MIN_SHRINK_BYTES.max(2 * live_bytes)
}

fn is_snapshot(batch: &Batch) -> bool {
    read_entry(batch, |key, _| Some(key == Some(SNAPSHOT_KEY))) == Some(true)
}

fn write_entry(log: &mut Log, key: Option<&[u8]>, records: &[Record]) -> Result<(), StorageError> {
    let now = clock::now();
    let value = postcard::to_stdvec(records).expect("records are plain data");
    let unsynced_count = (log.end_offset() - log.synced_offset()).try_into().unwrap_or(i32::MAX);
    let mut builder = Builder::like(Header { base_sequence: unsynced_count, ..Header::default() });
    builder.append(batch::Record { timestamp: now.wall_ms, key, value: Some(&value), ..Default::default() });
    log.append(&mut builder.finish(Codec::None), now)
}

fn read_entry<R>(batch: &Batch, read: impl FnOnce(Option<&[u8]>, &[u8]) -> Option<R>) -> Option<R> {
    let contents = batch.contents().ok()?;
    let entry = contents.records().next()?.ok()?;
    read(entry.key, entry.value?)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// A record's encoding starts with its machine's tag and its own. One that is cut off there is known if it ends early.
    fn is_a_kind(tags: &[u8; 2]) -> bool {
        !matches!(postcard::from_bytes::<Record>(tags), Err(error) if error != postcard::Error::DeserializeUnexpectedEnd)
    }

    #[test]
    fn the_fixture_has_every_kind_of_record_and_each_is_read_to_its_last_byte() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("protocol-tests/fixtures/format-1").join(FOLDER);
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let segments = paths.filter(|path| path.extension().is_some_and(|extension| extension == "log"));
        let mut bytes = segments.flat_map(|path| std::fs::read(path).unwrap()).collect::<bytes::Bytes>();

        let (mut kinds, mut has_snapshot) = (BTreeSet::new(), false);
        while !bytes.is_empty() {
            let batch = Batch::take(&mut bytes).unwrap();
            has_snapshot |= is_snapshot(&batch);
            let value = read_entry(&batch, |_, value| Some(value.to_vec())).unwrap();
            let (records, rest) = postcard::take_from_bytes::<Vec<Record>>(&value).unwrap();
            assert!(rest.is_empty(), "entry {} has lost a field", batch.header.base_offset);
            kinds.extend(records.iter().map(|record| *postcard::to_stdvec(record).unwrap().first_chunk().unwrap()));
        }
        let all = (0..32).flat_map(|machine| (0..32).map(move |variant| [machine, variant])).filter(is_a_kind);
        assert_eq!((kinds, has_snapshot), (all.collect(), true));
    }
}
