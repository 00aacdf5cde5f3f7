//! Delivery to share groups, and their offsets.

mod alter_share_group_offsets;
mod delete_share_group_offsets;
mod describe_share_group_offsets;
mod share_acknowledge;
mod share_fetch;

use kafka_protocol::messages::GroupId;
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use super::{ApiError, Call};
use crate::broker::{DeliveryError, ShareTurn, TopicRef};
use crate::model::{TopicId, TopicPartition};
use crate::security::{Operation, Resource};
use crate::share::{Acknowledgement, ShareError, Verdict};

/// A first offset, a last offset and their types, which the two requests carry in structs of their own.
type Range<'a> = (i64, i64, &'a [i8]);

fn member<'a>(group_id: &'a Option<GroupId>, member_id: &'a Option<StrBytes>) -> (&'a str, &'a str) {
    (group_id.as_ref().map_or("", |group| group.as_str()), member_id.as_deref().unwrap_or_default())
}

fn partition_id(topic_id: Uuid, partition: i32) -> TopicPartition {
    TopicPartition { topic: TopicId(topic_id), partition }
}

/// Applies one partition's acknowledgements now. The future ends when they are durable.
fn acknowledge<'a>(
    call: &Call<'a>,
    turn: &'a ShareTurn,
    partition: TopicPartition,
    ranges: Vec<Range<'_>>,
    may_renew: bool,
) -> impl Future<Output = Result<(), ApiError>> + use<'a> {
    let verdict = |code: &i8| match code {
        0 => Ok(Verdict::Gap),
        1 => Ok(Verdict::Accept),
        2 => Ok(Verdict::Release),
        3 => Ok(Verdict::Reject),
        4 if may_renew => Ok(Verdict::Renew),
        4 => Err(ShareError::Malformed("a renewal needs version 2 and IsRenewAck")),
        _ => Err(ShareError::Malformed("it has a type that does not exist")),
    };
    let translate = |(first, last, types): Range<'_>| {
        Ok(Acknowledgement { offsets: first..=last, verdicts: types.iter().map(verdict).collect::<Result<_, _>>()? })
    };
    let translated: Result<_, ShareError> = ranges.into_iter().map(translate).collect();
    let checked = admit_partition(call, partition).and_then(|()| Ok(translated.map_err(DeliveryError::from)?));
    super::finish(checked.map(|acknowledgements| call.broker.acknowledge_shared(turn, partition, acknowledgements)))
}

fn admit_partition(call: &Call<'_>, id: TopicPartition) -> Result<(), ApiError> {
    call.led(&call.topic(Operation::Read, &TopicRef::Id(id.topic)), id.partition, None).map(drop)
}

/// Checks the request's place in its session. Only a fetch can open one.
fn take_turn(
    call: &Call<'_>,
    (group, member): (&str, &str),
    epoch: i32,
    is_fetch: bool,
) -> Result<ShareTurn, ApiError> {
    call.admit(Operation::Read, Resource::group(group))?;
    Ok(call.broker.share_turn((group, member), epoch, call.connection, is_fetch)?)
}
