use crate::support::*;

pub fn consumer_group_heartbeat(broker: &Broker, version: i16) {
    let mut member = Consumer::new(broker, &unique("group"), &[]);
    if version == 0 {
        member.join.member_id = text("");
    }
    let reply = member.client.call(version, &member.join);
    assert_eq!(status(reply.error_code), Ok(()));
    assert!(reply.member_epoch > 0 && !reply.member_id.unwrap().is_empty());
}

pub fn consumer_group_describe(broker: &Broker, version: i16) {
    let (mut member, _) = Consumer::alone(broker, 1);
    let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![member.group()]);
    let group = member.client.call(version, &request.with_include_authorized_operations(true)).groups.remove(0);
    assert_eq!(group.members[0].member_type, if version >= 1 { 1 } else { -1 });
    assert!(group.authorized_operations > 0);
}

pub fn share_group_heartbeat(broker: &Broker, _version: i16) {
    assert_eq!(Sharer::start(broker, &[]).assigned.len(), 1);
}

pub fn share_group_describe(broker: &Broker, _version: i16) {
    let mut member = Sharer::start(broker, &[]);
    assert_eq!(member.client.describe_share_group(&member.group).members[0].member_id, member.id);
}

fn holding_a_record(broker: &Broker) -> Sharer {
    let mut member = Sharer::start(broker, &[]);
    member.produce(1);
    member.acquire();
    member
}

pub fn share_fetch(broker: &Broker, version: i16) {
    let mut member = holding_a_record(broker);
    member.produce(1);
    let reply = member.client.call(version, &member.fetch_request(&[(0..=0, &[ACCEPT])]).with_max_wait_ms(FOREVER_MS));
    assert_eq!(deliveries(&reply), [(1, 1)]);
}

pub fn share_acknowledge(broker: &Broker, version: i16) {
    let mut member = holding_a_record(broker);
    let reply = member.client.call(version, &member.acknowledge_request(&[(0..=0, &[ACCEPT])]));
    assert_eq!(status(reply.responses[0].partitions[0].error_code), Ok(()));
    assert_eq!(reply.acquisition_lock_timeout_ms, if version >= 2 { 30_000 } else { 0 });
}

fn share_group_with_an_offset(broker: &Broker) -> (Client, GroupId, Topic) {
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    client.produce(&topic, 0, &Batch::of(["a", "b", "c"])).unwrap();
    client.alter_share_offset(&group, &topic, 1).unwrap();
    (client, group, topic)
}

pub fn share_group_offsets(broker: &Broker, version: i16) {
    let (mut client, group, topic) = share_group_with_an_offset(broker);
    let found = client
        .call(version, &share_offsets_request(&group, &topic))
        .groups
        .remove(0)
        .topics
        .remove(0)
        .partitions
        .remove(0);
    assert_eq!((found.start_offset, found.lag), (1, if version >= 1 { 2 } else { -1 }));
}

pub fn delete_share_group_offsets(broker: &Broker, _version: i16) {
    let (mut client, group, topic) = share_group_with_an_offset(broker);
    assert_eq!(client.delete_share_offsets(&group, &topic), Ok(()));
}

pub fn streams_group_heartbeat(broker: &Broker, version: i16) {
    let (mut member, _) = Streamer::alone(broker, 1);
    let reply = member.client.call(version, &member.bare_request(member.epoch));
    assert_eq!((status(reply.error_code), reply.member_epoch), (Ok(()), member.epoch));
}

pub fn streams_group_describe(broker: &Broker, version: i16) {
    let (mut member, _) = Streamer::alone(broker, 1);
    let request = StreamsGroupDescribeRequest::default().with_group_ids(vec![member.group()]);
    let group = member.client.call(version, &request).groups.remove(0);
    assert_eq!(group.members[0].assignment.active_tasks[0].partitions, [0]);
    assert_eq!(group.assignor_name.as_deref(), (version >= 1).then_some("sticky"));
}
