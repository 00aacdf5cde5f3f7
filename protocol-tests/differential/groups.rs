//! A group has two seats: the first for a dynamic member and the second for a static one. With more, Kafka would pick
//! leaders in the order of a hash table. Consumers read a topic each, so that any assignor gives the same result.

use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;

use super::Step::*;
use super::*;

pub const CLASSIC_STEPS: &[Step] =
    &[Write(join), Write(join), Write(join), Write(sync), Write(sync), Write(leave), Read(heartbeat)];
pub const CONSUMER_STEPS: &[Step] = &[Write(consumer_heartbeat); 6];
pub const ADMIN_STEPS: &[Step] = &[Read(describe), Read(describe_consumers), Read(list), Read(find), Write(delete)];

fn instance_id(seat: usize) -> Option<StrBytes> {
    (seat == 1).then(|| text("fixed"))
}

/// The seat's member id, instance id and generation, or something close to them.
pub fn identity(side: &mut Side, seat: usize) -> (StrBytes, Option<StrBytes>, i32) {
    let (own, generation) = (side.seats[seat].member_id.clone(), side.seats[seat].generation);
    let member_id = side.mostly(own, &[text(""), text("stranger")]);
    let instance_id = side.mostly(instance_id(seat), &[None, Some(text("fixed")), Some(text("nobody"))]);
    (member_id, instance_id, side.mostly(generation, &[generation - 1, generation + 1, -1, 0]))
}

fn join(side: &mut Side) {
    let seat = side.random.usize(..2);
    let topic = side.mostly("a", &["b"]);
    let metadata = subscription(&[&side.known_topic(topic)]);
    let names = side.mostly(&["range"][..], &[&["range", "other"], &["other"], &[]]);
    // See `differences::REFUSAL_CREATES_NO_GROUP`.
    let group = side.own("g");
    let is_absent = side.client.describe_group(&group).group_state == *"Dead";
    let (protocol_type, names) =
        if is_absent { ("consumer", &["range"][..]) } else { (side.mostly("consumer", &["connect", ""]), names) };
    let (own, restarted) = (side.seats[seat].member_id.clone(), if seat == 1 { "" } else { "stranger" });
    let request = JoinGroupRequest::default()
        .with_group_id(group)
        .with_member_id(side.mostly(own, &[text("stranger"), text(restarted), text(restarted)]))
        .with_group_instance_id(instance_id(seat))
        .with_session_timeout_ms(side.mostly(FOREVER_MS, &[5_999, 1_800_000, 1_800_001]))
        .with_rebalance_timeout_ms(FOREVER_MS)
        .with_protocol_type(text(protocol_type))
        .with_protocols(names.iter().map(|name| protocol(name, metadata.clone())).collect());
    side.park(seat, &request, |side, seat| {
        let mut reply = side.seats[seat].client.receive::<JoinGroupRequest>();
        let mut made_up = Vec::from_iter(
            reply.members.iter().map(|member| &member.member_id).chain([&reply.member_id, &reply.leader]),
        );
        made_up.retain(|id| id.as_str() != "stranger");
        made_up.sort_by_key(|id| id.starts_with("fixed"));
        made_up.into_iter().for_each(|id| side.learn(id));
        match status(reply.error_code) {
            Ok(()) => {
                (side.seats[seat].member_id, side.seats[seat].generation) =
                    (reply.member_id.clone(), reply.generation_id)
            }
            Err(MemberIdRequired) => side.seats[seat].member_id = reply.member_id.clone(),
            Err(UnknownMemberId) => side.seats[seat].member_id = text(""),
            Err(_) => {}
        }
        if !matches!(status(reply.error_code), Ok(()) | Err(MemberIdRequired)) {
            // It means nothing beside this error, and Kafka echoes it only at times.
            reply.member_id = text("");
        }
        side.tree(&reply)
    });
}

fn sync(side: &mut Side) {
    let seat = side.random.usize(..2);
    let (member_id, instance_id, generation) = identity(side, seat);
    let assignments = side.some(|side| {
        let (seat, share) = (side.random.usize(..2), side.pick(&["x", "y", ""]));
        SyncGroupRequestAssignment::default()
            .with_member_id(side.seats[seat].member_id.clone())
            .with_assignment(share.into())
    });
    let request = SyncGroupRequest::default()
        .with_group_id(side.group())
        .with_member_id(member_id)
        .with_group_instance_id(instance_id)
        .with_generation_id(generation)
        .with_protocol_type(side.mostly(Some("consumer"), &[None, Some("connect")]).map(text))
        .with_protocol_name(side.mostly(Some("range"), &[None, Some("other")]).map(text))
        .with_assignments(assignments);
    side.park(seat, &request, |side, seat| {
        let reply = side.seats[seat].client.receive::<SyncGroupRequest>();
        side.tree(&reply)
    });
}

fn heartbeat(side: &mut Side) {
    let seat = side.random.usize(..2);
    let (member_id, instance_id, generation) = identity(side, seat);
    let request = HeartbeatRequest::default().with_group_id(side.group()).with_generation_id(generation);
    side.ask(&request.with_member_id(member_id).with_group_instance_id(instance_id));
}

fn leave(side: &mut Side) {
    let members = side.some(|side| {
        let seat = side.random.usize(..2);
        let (member_id, instance_id, _) = identity(side, seat);
        MemberIdentity::default().with_member_id(member_id).with_group_instance_id(instance_id)
    });
    let request = LeaveGroupRequest::default().with_group_id(side.group());
    match (members.first(), side.one_in(3)) {
        (Some(member), true) if !member.member_id.is_empty() => {
            side.ask(&request.with_member_id(member.member_id.clone()))
        }
        _ => side.ask_and(3.., &request.with_members(members), |_, _| {}),
    }
}

fn consumer_heartbeat(side: &mut Side) {
    let seat = side.random.usize(..2);
    let current = side.seats[seat].generation.max(0);
    let epoch = side.pick(&[current, current, current, current, current, 0, -1, -2, current - 1, current + 1]);
    let is_full = epoch == 0 || side.one_in(4);
    let topic = side.known_topic(["a", "b"][seat]).name;
    let topics = side.mostly(Some(vec![topic]), &[None, Some(vec![text("no such topic")])]);
    let owned = if epoch == 0 { Vec::new() } else { side.seats[seat].owned.clone() };
    let request = ConsumerGroupHeartbeatRequest::default()
        .with_group_id(side.own("g"))
        .with_member_id(text(side.mostly(["first", "second"][seat], &[["", "successor"][seat]])))
        .with_instance_id(instance_id(seat))
        .with_member_epoch(epoch)
        .with_rack_id(side.mostly(None, &[Some("r"), Some("")]).map(text))
        .with_rebalance_timeout_ms(if is_full { FOREVER_MS } else { -1 })
        .with_subscribed_topic_names(topics.filter(|_| is_full))
        .with_server_assignor(side.mostly(None, &[Some("uniform"), Some("nope")]).map(text))
        .with_topic_partitions(side.mostly(Some(owned), &[None, Some(vec![])]));
    side.ask_and(1.., &request, |side, reply| {
        let seat = &mut side.seats[seat];
        match status(reply.error_code) {
            Ok(()) => (seat.member_id, seat.generation) = (request.member_id.clone(), reply.member_epoch),
            // See `differences::UNKNOWN_GROUP_HEARTBEAT`.
            Err(GroupIdNotFound) => reply.error_code = UnknownMemberId.code(),
            Err(_) => {}
        }
        if let Some(assignment) = &reply.assignment {
            let owned = assignment.topic_partitions.iter().map(|topic| {
                TopicPartitions::default().with_topic_id(topic.topic_id).with_partitions(topic.partitions.clone())
            });
            seat.owned = owned.collect();
        }
    });
}

fn describe(side: &mut Side) {
    let request = DescribeGroupsRequest::default().with_groups(side.some(Side::group));
    let request = request.with_include_authorized_operations(side.one_in(3));
    side.ask_and(.., &request, |side, reply| {
        // A member whose join is still waiting has not been told its id.
        let mut members = Vec::from_iter(reply.groups.iter().flat_map(|group| &group.members));
        members.sort_by_key(|member| member.member_id.starts_with("fixed"));
        members.into_iter().for_each(|member| side.learn(&member.member_id));
    });
}

fn describe_consumers(side: &mut Side) {
    let request = ConsumerGroupDescribeRequest::default().with_group_ids(side.some(Side::group));
    let request = request.with_include_authorized_operations(side.one_in(3));
    side.ask(&request);
}

fn list(side: &mut Side) {
    let states = side.mostly(&[][..], &[&["stable"], &[" Empty "], &["PreparingRebalance", "Reconciling"], &[""]]);
    let types = side.mostly(&[][..], &[&["CLASSIC"], &["consumer", "nope"], &["nope"]]);
    let [states, types] = [states, types].map(|names| names.iter().map(|name| text(name)).collect());
    let request = ListGroupsRequest::default().with_states_filter(states).with_types_filter(types);
    side.ask_and(.., &request, |side, reply| reply.groups.retain(|group| side.is_own(&group.group_id)));
}

fn find(side: &mut Side) {
    let request = FindCoordinatorRequest::default().with_key_type(side.mostly(0, &[1, 2, 3]));
    // None is the key of a share coordinator: see `differences::APIS_LEFT_OUT`.
    let keys = side.some(|side| side.mostly("key", &["", "g:topic:0"]));
    match keys[..] {
        [key] if !key.is_empty() && side.random.bool() => side.ask(&request.with_key(text(key))),
        _ => side.ask_and(4.., &request.with_coordinator_keys(keys.into_iter().map(text).collect()), |_, _| {}),
    }
}

fn delete(side: &mut Side) {
    let request = DeleteGroupsRequest::default().with_groups_names(side.some(Side::group));
    side.ask(&request);
}
