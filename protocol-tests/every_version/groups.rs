use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};

use crate::support::*;

fn group_with_an_offset(broker: &Broker) -> (Client, GroupId, Topic) {
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    client.commit(&commit_request(&group, &topic, 0, 7)).unwrap();
    (client, group, topic)
}

pub fn find_coordinator(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let found = if version < 4 {
        let reply = client.call(version, &FindCoordinatorRequest::default().with_key(unique("group")));
        (reply.error_code, reply.node_id.0, format!("{}:{}", reply.host, reply.port))
    } else {
        let request = FindCoordinatorRequest::default().with_coordinator_keys(vec![unique("group")]);
        let reply = client.call(version, &request).coordinators.remove(0);
        (reply.error_code, reply.node_id.0, format!("{}:{}", reply.host, reply.port))
    };
    assert_eq!(found, (0, NODE, broker.address().to_owned()));
}

pub fn join_group(broker: &Broker, version: i16) {
    let mut member = Member { join_version: version, ..Member::new(broker, &unique("group")) };
    let reply = member.join();
    assert_eq!((reply.generation_id, &reply.leader, reply.members.len()), (1, &member.id(), 1));
    assert_eq!(reply.protocol_name.as_deref(), Some("range"));
    assert_eq!(reply.protocol_type.as_deref(), (version >= 7).then_some("consumer"));
}

pub fn sync_group(broker: &Broker, version: i16) {
    let [mut member] = join_all([Member::new(broker, &unique("group"))]);
    let request = member.sync_request(&[(member.id(), "share".into())]);
    let request = request.with_protocol_type(Some(text("consumer"))).with_protocol_name(Some(text("range")));
    let reply = member.client.call(version, &request);
    assert_eq!((status(reply.error_code), reply.assignment), (Ok(()), "share".into()));
    assert_eq!(reply.protocol_name.as_deref(), (version >= 5).then_some("range"));
}

pub fn heartbeat(broker: &Broker, version: i16) {
    let [mut member] = stable_group(broker);
    let request = member.heartbeat_request();
    assert_eq!(status(member.client.call(version, &request).error_code), Ok(()));
}

pub fn leave_group(broker: &Broker, version: i16) {
    let [mut member] = stable_group(broker);
    let request = LeaveGroupRequest::default().with_group_id(member.group());
    let request = match version {
        ..3 => request.with_member_id(member.id()),
        _ => request.with_members(vec![leave_group_request::MemberIdentity::default().with_member_id(member.id())]),
    };
    let reply = member.client.call(version, &request);
    assert_eq!((status(reply.error_code), reply.members.len()), (Ok(()), usize::from(version >= 3)));
    assert_eq!(member.heartbeat(), Err(UnknownMemberId));
}

pub fn offset_commit(broker: &Broker, version: i16) {
    let (mut client, group, topic) = group_with_an_offset(broker);
    let reply = client.call(version, &commit_request(&group, &topic, 0, 8));
    assert_eq!(status(reply.topics[0].partitions[0].error_code), Ok(()));
    assert_eq!(client.committed(&group, &topic, 0), 8);
}

pub fn offset_fetch(broker: &Broker, version: i16) {
    let (mut client, group, topic) = group_with_an_offset(broker);
    let offset = if version < 8 {
        client.call(version, &offset_fetch_request(&group, &topic, 0)).topics[0].partitions[0].committed_offset
    } else {
        let topic = OffsetFetchRequestTopics::default().with_name(topic.name).with_topic_id(topic.id);
        let topics = Some(vec![topic.with_partition_indexes(vec![0])]);
        let groups = vec![OffsetFetchRequestGroup::default().with_group_id(group).with_topics(topics)];
        let reply = client.call(version, &OffsetFetchRequest::default().with_groups(groups));
        reply.groups[0].topics[0].partitions[0].committed_offset
    };
    assert_eq!(offset, 7);
}

pub fn offset_delete(broker: &Broker, version: i16) {
    let (mut client, group, topic) = group_with_an_offset(broker);
    let reply = client.call(version, &offset_delete_request(&group, &topic, 0));
    assert_eq!(status(reply.topics[0].partitions[0].error_code), Ok(()));
    assert_eq!(client.committed(&group, &topic, 0), -1);
}

pub fn describe_groups(broker: &Broker, version: i16) {
    let [member] = stable([Member::new(broker, &unique("group")).instance("one")]);
    let request = DescribeGroupsRequest::default().with_groups(vec![member.group()]);
    let group =
        broker.client().call(version, &request.with_include_authorized_operations(version >= 3)).groups.remove(0);
    assert_eq!((group.group_state.as_str(), &group.members[0].member_id), ("Stable", &member.id()));
    assert_eq!(group.members[0].group_instance_id.as_deref(), (version >= 4).then_some("one"));
}

pub fn list_groups(broker: &Broker, version: i16) {
    let (mut client, group, _) = group_with_an_offset(broker);
    let groups = client.call(version, &ListGroupsRequest::default()).groups;
    let listed = groups.iter().find(|listed| listed.group_id == group).unwrap();
    assert_eq!(listed.group_state.as_str(), if version >= 4 { "Empty" } else { "" });
    assert_eq!(listed.group_type.as_str(), if version >= 5 { "classic" } else { "" });
}

pub fn delete_groups(broker: &Broker, version: i16) {
    let (mut client, group, _) = group_with_an_offset(broker);
    let request = DeleteGroupsRequest::default().with_groups_names(vec![group]);
    for expected in [Ok(()), Err(GroupIdNotFound)] {
        assert_eq!(status(client.call(version, &request).results[0].error_code), expected);
    }
}
