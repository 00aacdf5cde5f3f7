//! Decides what compaction leaves of each batch.

use std::collections::HashSet;

use super::Round;
use super::keys::LatestOffsets;
use crate::batch::{Attributes, Batch, BatchError, Builder, Header, Record};

pub enum Verdict {
    Keep,
    Replace(Batch),
    Drop,
}

/// It has to see the log's batches in order, from the first.
pub struct Sieve<'a> {
    round: &'a Round,
    latest: LatestOffsets,
    /// `latest` knows the keys below this offset.
    end_offset: i64,
    /// The producers of which a batch has been kept since their last marker.
    awaiting_marker: HashSet<i64>,
    /// When the first of the tombstones and markers that were kept may go.
    pub delete_horizon_ms: Option<i64>,
}

impl<'a> Sieve<'a> {
    pub fn new(round: &'a Round, latest: LatestOffsets, end_offset: i64) -> Self {
        Self { round, latest, end_offset, awaiting_marker: HashSet::new(), delete_horizon_ms: None }
    }

    pub fn sift(&mut self, batch: &Batch) -> Result<Verdict, BatchError> {
        let header = &batch.header;
        let verdict = if header.base_offset >= self.end_offset {
            Verdict::Keep
        } else if self.round.aborted.has(header) {
            Verdict::Drop
        } else if header.is_control() && self.awaiting_marker.remove(&header.producer_id) {
            Verdict::Keep
        } else {
            self.sift_records(batch)?
        };
        let verdict = match verdict {
            // A consumer reaches the end offset only by reading the batch that ends there, and some fail on an empty one.
            Verdict::Drop if header.next_offset() >= self.round.stable_offset => Verdict::Keep,
            other => other,
        };
        if header.is_transactional() && !header.is_control() && !matches!(verdict, Verdict::Drop) {
            self.awaiting_marker.insert(header.producer_id);
        }
        Ok(verdict)
    }

    /// A marker whose transaction is gone is treated like a tombstone that nothing replaces.
    fn sift_records(&mut self, batch: &Batch) -> Result<Verdict, BatchError> {
        let (round, header) = (self.round, &batch.header);
        // Until all of a batch's keys are known, the values that its tombstones delete may remain.
        let is_known = header.next_offset() <= self.end_offset;
        let horizon_ms = header.delete_horizon_ms().filter(|_| is_known);
        let wall_ms_at = |own_ms: i64| round.aging.wall_ms_at(header.next_offset(), own_ms, 0);
        let is_past_horizon = horizon_ms.is_some_and(|horizon_ms| wall_ms_at(horizon_ms) <= round.wall_ms);

        let is_deletion = |record: &Record<'_>| header.is_control() || record.value.is_none();
        let is_current = |record: &Record<'_>| {
            header.is_control() || record.key.is_some_and(|key| !self.latest.has_later(key, record.offset))
        };
        let contents = batch.contents()?;
        // One flag for each record, since a batch can hold millions, and looking a key up is the slow part.
        let mut stays = Vec::new();
        let mut keeps_deletion = false;
        for record in contents.records() {
            let record = record?;
            let is_kept = is_current(&record) && !(is_past_horizon && is_deletion(&record));
            keeps_deletion |= is_kept && is_deletion(&record);
            stays.push(is_kept);
        }

        let mut remains = *header;
        if keeps_deletion && is_known {
            if horizon_ms.is_none() {
                remains = self.with_horizon(header);
            }
            let wall_ms = wall_ms_at(remains.base_timestamp);
            self.delete_horizon_ms = Some(self.delete_horizon_ms.map_or(wall_ms, |earlier| earlier.min(wall_ms)));
        }
        if !stays.contains(&true) {
            return Ok(Verdict::Drop);
        }
        if !stays.contains(&false) && remains == *header {
            return Ok(Verdict::Keep);
        }
        let mut builder = Builder::like(remains);
        for (record, _) in contents.records().zip(stays).filter(|(_, stays)| *stays) {
            builder.keep(record?);
        }
        Ok(Verdict::Replace(builder.finish(header.attributes.codec()?)))
    }

    fn with_horizon(&self, header: &Header) -> Header {
        let Round { aging, wall_ms, delete_retention_ms, .. } = self.round;
        // A restart forgets the lead, which must not bring the horizon closer.
        let own_ms = wall_ms.saturating_add(aging.lead_ms(header.next_offset()).max(0));
        let attributes = header.attributes.with(Attributes::DELETE_HORIZON, true);
        Header { attributes, base_timestamp: own_ms.saturating_add(*delete_retention_ms), ..*header }
    }
}
