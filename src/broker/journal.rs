//! The log of control state. Each batch holds one step's records, so a step is replayed whole or not at all.

use std::path::Path;

use super::clock;
use super::state::Record;
use crate::batch::{self, Batch, Builder, Codec};
use crate::disk::Disk;
use crate::log::{Log, Obsolete};
use crate::model::StorageError;
use crate::partition::TOPICS_FOLDER;

const FOLDER: &str = "journal";
/// The key of an entry that holds the whole state, and so makes all before it obsolete.
const SNAPSHOT_KEY: &[u8] = b"snapshot";
const MIN_SHRINK_BYTES: u64 = 1 << 20;

pub struct Journal {
    pub log: Log,
    /// Twice the size of the live state, when that was last measured.
    shrink_at_bytes: u64,
    /// Why appends fail at present, so that it is logged once.
    append_failure: Option<StorageError>,
}

impl Journal {
    /// Replays every record from the latest snapshot on.
    pub fn open(disk: &Disk, mut apply: impl FnMut(Record)) -> Result<Self, StorageError> {
        let damaged = |cause: &str| disk.error("replay", Path::new(FOLDER), cause);
        let (log, ()) = Log::open(disk.clone(), FOLDER.into(), clock::now())?;
        let batches: Vec<_> = log.batches().collect::<Result<_, _>>()?;

        let snapshot =
            batches.iter().rposition(|batch| read_entry(batch, |key, _| Some(key == Some(SNAPSHOT_KEY))) == Some(true));
        if snapshot.is_none() && batches.first().is_some_and(|first| first.header.base_offset > 0) {
            return Err(damaged(
                "its first segment is missing. Restore the data folder from a copy, or start a new one",
            ));
        }
        if batches.is_empty() && !disk.list(Path::new(TOPICS_FOLDER))?.is_empty() {
            return Err(damaged(
                "it is empty, but topics have records. Restore it from a copy, or start a new data folder",
            ));
        }
        for batch in &batches[snapshot.unwrap_or(0)..] {
            let records: Option<Vec<Record>> = read_entry(batch, |_, value| postcard::from_bytes(value).ok());
            let unreadable =
                || damaged(&format!("entry {} is not one that this version writes", batch.header.base_offset));
            records.ok_or_else(unreadable)?.into_iter().for_each(&mut apply);
        }
        let live_bytes = snapshot.map_or(0, |index| batches[index].size() as u64);
        Ok(Self { log, shrink_at_bytes: shrink_threshold(live_bytes), append_failure: None })
    }

    pub fn append(&mut self, records: &[Record]) -> Result<(), StorageError> {
        let outcome = self.write_entry(None, records);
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
        let start = self.log.end_offset();
        let outcome = self.log.roll().and_then(|()| self.write_entry(Some(SNAPSHOT_KEY), &snapshot()));
        if let Err(error) = outcome.and_then(|()| self.log.drop_before(start, &())).map(Obsolete::remove) {
            tracing::warn!("the journal keeps its old entries for now: {error}");
        }
        self.shrink_at_bytes = shrink_threshold(self.log.size_bytes());
    }

    fn write_entry(&mut self, key: Option<&[u8]>, records: &[Record]) -> Result<(), StorageError> {
        let now = clock::now();
        let value = postcard::to_stdvec(records).expect("records are plain data");
        let mut builder = Builder::default();
        builder.append(batch::Record { timestamp: now.wall_ms, key, value: Some(&value), ..Default::default() });
        self.log.append(&mut builder.finish(Codec::None), now)
    }
}

fn shrink_threshold(live_bytes: u64) -> u64 {
    MIN_SHRINK_BYTES.max(2 * live_bytes)
}

fn read_entry<R>(batch: &Batch, read: impl FnOnce(Option<&[u8]>, &[u8]) -> Option<R>) -> Option<R> {
    let contents = batch.contents().ok()?;
    let entry = contents.records().next()?.ok()?;
    read(entry.key, entry.value?)
}
