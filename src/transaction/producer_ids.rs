//! Producer ids that are never given out twice.

use super::{Change, Record, Transactions};
use crate::model::{Now, Producer, Step};

/// A block starts no lower than this many ids for each millisecond since 1970. So a broker whose data was wiped does
/// not reissue the id of a producer that is still running, and ids stay exact in JavaScript's numbers.
const IDS_PER_BLOCK: i64 = 1_000;

/// The last epoch that a producer gets. The one after it is kept for the markers that end its transaction.
const LAST_EPOCH: i16 = i16::MAX - 1;

/// What is left of the latest block. Only its end is journaled, so a restart skips the rest.
#[derive(Default)]
pub struct ProducerIds {
    next: i64,
    end: i64,
}

impl ProducerIds {
    pub fn reserve(&mut self, end: i64) {
        *self = Self { next: end, end };
    }

    pub fn mark_taken(&mut self, id: i64) {
        self.next = id + 1;
    }

    pub fn snapshot(&self) -> Record {
        Record::ProducerIdsReserved { end: self.end }
    }
}

impl Transactions {
    /// A producer id that nobody has had, at epoch 0.
    pub fn new_producer(&self, now: Now) -> Step<Self, Producer> {
        let take = |id| Step::reply(Producer { id, epoch: 0 }).change(Change::ProducerIdTaken(id));
        let ProducerIds { next, end } = self.producer_ids;
        if next < end {
            return take(next);
        }
        let start = end.max(now.wall_ms * IDS_PER_BLOCK);
        take(start).record(Record::ProducerIdsReserved { end: start + IDS_PER_BLOCK })
    }

    /// The record that keeps a new state from giving out any id that this one has.
    pub fn reserved_ids(&self) -> Record {
        self.producer_ids.snapshot()
    }

    /// The incarnation after `producer`: its next epoch, or a new id once the epochs are used up.
    pub(super) fn successor(&self, producer: Producer, now: Now) -> Step<Self, Producer> {
        if producer.epoch < LAST_EPOCH {
            Step::reply(Producer { epoch: producer.epoch + 1, ..producer })
        } else {
            self.new_producer(now)
        }
    }
}
