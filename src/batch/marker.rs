//! The control batches that end a transaction in a partition.

use super::{Attributes, Batch, BatchError, Builder, Codec, Header, Record};
use crate::model::{Outcome, Producer};

/// A version, then a type.
const ABORT_KEY: &[u8] = &[0, 0, 0, 0];
const COMMIT_KEY: &[u8] = &[0, 0, 0, 1];

impl Batch {
    pub fn marker(producer: Producer, outcome: Outcome, coordinator_epoch: i32, timestamp: i64) -> Self {
        let mut builder = Builder::like(Header {
            attributes: Attributes::CONTROL.with(Attributes::TRANSACTIONAL, true),
            producer_id: producer.id,
            producer_epoch: producer.epoch,
            ..Header::default()
        });
        let key = match outcome {
            Outcome::Abort => ABORT_KEY,
            Outcome::Commit => COMMIT_KEY,
        };
        let value = [&0i16.to_be_bytes()[..], &coordinator_epoch.to_be_bytes()].concat();
        builder.append(Record { timestamp, key: Some(key), value: Some(&value), ..Record::default() });
        builder.finish(Codec::None)
    }

    /// The outcome and coordinator epoch that this control batch holds.
    pub fn read_marker(&self) -> Result<(Outcome, i32), BatchError> {
        const NOT_A_MARKER: BatchError = BatchError::Invalid("it is not a transaction marker");
        let contents = self.contents()?;
        let record = contents.records().next().ok_or(NOT_A_MARKER)??;
        let coordinator_epoch = record.value.and_then(<[u8]>::last_chunk).ok_or(NOT_A_MARKER)?;
        match record.key {
            Some(ABORT_KEY) => Ok((Outcome::Abort, i32::from_be_bytes(*coordinator_epoch))),
            Some(COMMIT_KEY) => Ok((Outcome::Commit, i32::from_be_bytes(*coordinator_epoch))),
            _ => Err(NOT_A_MARKER),
        }
    }
}
