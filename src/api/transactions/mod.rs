//! Producer ids and transactions.

mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod describe_transactions;
mod end_txn;
mod init_producer_id;
mod list_transactions;
mod write_txn_markers;

use kafka_protocol::messages::ProducerId;

use super::{ApiError, Call};
use crate::model::{Outcome, Producer};
use crate::security::{Operation, Resource};
use crate::transaction::{Claim, Protocol};

pub(super) fn claim(transactional_id: &str, id: ProducerId, epoch: i16) -> Claim<'_> {
    Claim { transactional_id, producer: Producer { id: id.0, epoch } }
}

pub(super) fn protocol(call: &Call<'_>, first_v2_version: i16) -> Protocol {
    if call.version >= first_v2_version { Protocol::V2 } else { Protocol::Old }
}

fn admit(call: &Call<'_>, transactional_id: &str) -> Result<(), ApiError> {
    call.admit_coordinated(Operation::Write, Resource::transactional_id(transactional_id))
}

fn outcome(committed: bool) -> Outcome {
    if committed { Outcome::Commit } else { Outcome::Abort }
}
