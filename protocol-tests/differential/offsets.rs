use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};

use super::Step::*;
use super::groups::identity;
use super::*;

pub const STEPS: &[Step] =
    &[Write(commit), Write(commit), Write(delete), Read(fetch_one_group), Read(fetch_many_groups)];

fn commit(side: &mut Side) {
    let group = side.group();
    // See `differences::REFUSAL_CREATES_NO_GROUP`.
    let most_units = if side.client.describe_group(&group).group_state == *"Dead" { 4_096 } else { 4_097 };
    let topics = side.some(|side| {
        let offset = side.random.i64(-2..100);
        let mut topic = commit_request(&group, &side.topic(), side.partition(), offset).topics.remove(0);
        let metadata = side.mostly(Some(1), &[None, Some(0), Some(4_096), Some(most_units)]);
        topic.partitions[0].committed_metadata = metadata.map(|length| text(&side.pick(&["m", "é"]).repeat(length)));
        topic.partitions[0].committed_leader_epoch = side.mostly(-1, &[0, 5, -2]);
        topic
    });
    let mut request = OffsetCommitRequest::default().with_group_id(group).with_topics(topics);
    if side.random.bool() {
        let seat = side.random.usize(..2);
        (request.member_id, request.group_instance_id, request.generation_id_or_member_epoch) = identity(side, seat);
    }
    side.ask(&request);
}

fn delete(side: &mut Side) {
    let group = side.group();
    // See `differences::CURRENT_SUBSCRIPTIONS`.
    if side.client.describe_group(&group).group_state == *"PreparingRebalance" {
        return;
    }
    let topics = side.some(|side| offset_delete_request(&group, &side.topic(), side.partition()).topics.remove(0));
    side.ask(&OffsetDeleteRequest::default().with_group_id(group).with_topics(topics));
}

fn fetch_one_group(side: &mut Side) {
    let group = side.group();
    let topics =
        side.some(|side| offset_fetch_request(&group, &side.topic(), side.partition()).topics.unwrap().remove(0));
    let request = OffsetFetchRequest::default().with_group_id(group).with_topics(side.random.bool().then_some(topics));
    side.ask_and(2.., &request, |_, _| {});
}

fn fetch_many_groups(side: &mut Side) {
    let groups = side.some(|side| {
        let topics = side.some(|side| {
            let topic = side.topic();
            let named = OffsetFetchRequestTopics::default().with_name(topic.name).with_topic_id(topic.id);
            named.with_partition_indexes(side.some(Side::partition))
        });
        let mut group = OffsetFetchRequestGroup::default().with_group_id(side.group());
        if side.one_in(3) {
            let seat = side.random.usize(..2);
            let (member_id, _, epoch) = identity(side, seat);
            (group.member_id, group.member_epoch) = (Some(member_id), epoch);
        }
        group.with_topics(side.random.bool().then_some(topics))
    });
    let request = OffsetFetchRequest::default().with_groups(groups).with_require_stable(side.random.bool());
    side.ask_and(8.., &request, |_, _| {});
}
