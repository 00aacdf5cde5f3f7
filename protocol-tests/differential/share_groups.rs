//! The membership and offsets of share groups. Members subscribe to a topic that does not exist, since Kafka assigns a
//! real one in its own time.

use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic;

use super::Step::*;
use super::*;

pub const STEPS: &[Step] =
    &[Write(heartbeat), Write(alter), Write(alter), Write(delete), Read(describe), Read(offsets), Read(offsets)];

fn heartbeat(side: &mut Side) {
    let current = side.seats[0].generation.max(0);
    let epoch = side.pick(&[current, current, 0, -1, -1, -1, -2, current + 1]);
    let topics = side.mostly(Some(vec![text("no such topic")]), &[None, Some(vec![])]);
    let request = ShareGroupHeartbeatRequest::default()
        .with_group_id(side.own("g"))
        .with_member_id(text(side.mostly("first", &[""])))
        .with_member_epoch(epoch)
        .with_rack_id(side.mostly(None, &[Some("r"), Some("")]).map(text))
        .with_subscribed_topic_names(topics.filter(|_| epoch == 0));
    side.ask_and(1.., &request, |side, reply| match status(reply.error_code) {
        Ok(()) => side.seats[0].generation = reply.member_epoch,
        // See `differences::UNKNOWN_GROUP_HEARTBEAT`.
        Err(GroupIdNotFound) => reply.error_code = UnknownMemberId.code(),
        Err(_) => {}
    });
}

fn alter(side: &mut Side) {
    let partition = AlterShareGroupOffsetsRequestPartition::default().with_partition_index(side.partition());
    let partitions = vec![partition.with_start_offset(side.mostly(0, &[5, -1]))];
    let topic =
        AlterShareGroupOffsetsRequestTopic::default().with_topic_name(side.topic().name).with_partitions(partitions);
    let request = AlterShareGroupOffsetsRequest::default().with_group_id(side.group()).with_topics(vec![topic]);
    side.ask(&request);
}

fn delete(side: &mut Side) {
    let topic = DeleteShareGroupOffsetsRequestTopic::default().with_topic_name(side.topic().name);
    let request = DeleteShareGroupOffsetsRequest::default().with_group_id(side.group()).with_topics(vec![topic]);
    side.ask_and(.., &request, |_, reply| {
        // Kafka leaves this error out while the group has no offsets at all.
        reply.responses.retain(|result| status(result.error_code) != Err(UnknownTopicOrPartition));
    });
}

fn describe(side: &mut Side) {
    let request = ShareGroupDescribeRequest::default().with_group_ids(side.some(Side::group));
    let request = request.with_include_authorized_operations(side.one_in(3));
    side.ask(&request);
}

fn offsets(side: &mut Side) {
    let mut request = share_offsets_request(&side.group(), &side.topic());
    let topics = &mut request.groups[0].topics;
    topics.iter_mut().flatten().for_each(|topic| topic.partitions = vec![side.partition()]);
    *topics = topics.take().filter(|_| !side.one_in(3));
    side.ask(&request);
}
