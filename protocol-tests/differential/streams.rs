//! One member of a streams group. Its topologies name no internal topic that is missing, since Kafka creates those in
//! its own time.

use kafka_protocol::messages::streams_group_heartbeat_request::{
    CopartitionGroup, Endpoint, Subtopology, TopicInfo, Topology,
};

use super::Step::*;
use super::*;

pub const STEPS: &[Step] = &[Write(heartbeat), Write(heartbeat), Write(heartbeat), Write(heartbeat), Read(describe)];

fn some_subtopology(side: &mut Side) -> Subtopology {
    let (a, b) = (side.known_topic("a"), side.known_topic("b"));
    let existing = TopicInfo::default().with_name(b.name.clone());
    let plain = subtopology("0", &[&a]);
    let both = CopartitionGroup::default().with_source_topics(vec![0, 1]);
    side.mostly(
        plain.clone(),
        &[
            subtopology("0", &[&a, &b]),
            subtopology("0", &[&a, &b]).with_copartition_groups(vec![both]),
            subtopology("0", &[&Topic { name: side.own("missing"), id: Uuid::nil() }]),
            plain.clone().with_state_changelog_topics(vec![existing.clone()]),
            plain.clone().with_state_changelog_topics(vec![existing.clone().with_partitions(1)]),
            plain.clone().with_repartition_source_topics(vec![existing]),
            plain.clone().with_repartition_sink_topics(vec![text("__transaction_state")]),
            plain.clone().with_source_topics(vec![text("a b")]),
        ],
    )
}

fn heartbeat(side: &mut Side) {
    let current = side.seats[0].generation.max(0);
    let epoch = side.pick(&[current, current, current, 0, -1, -2, current - 1, current + 1]);
    // A request has either an odd topology or an odd shape.
    let is_misshapen = side.one_in(6);
    let only = if is_misshapen { subtopology("0", &[&side.known_topic("a")]) } else { some_subtopology(side) };
    let topology = Topology::default().with_epoch(side.mostly(0, &[1])).with_subtopologies(vec![only]);
    let [has_topology, active, standby, warmup] = [(); 4].map(|()| (epoch == 0) != (is_misshapen && side.one_in(3)));
    let endpoint = Endpoint::default().with_host(text("host")).with_port(side.pick(&[1, 1, 1, 2]));
    // See `differences::SHUTDOWN_REQUESTS`.
    let may_shut_down = current > 0;
    let request = StreamsGroupHeartbeatRequest::default()
        .with_group_id(side.own("g"))
        .with_member_id(text(if is_misshapen && side.one_in(3) { "" } else { "first" }))
        .with_member_epoch(epoch)
        .with_rack_id(side.mostly(None, &[Some("r"), Some("s")]).map(text))
        .with_process_id(Some(text("process")))
        .with_rebalance_timeout_ms(if epoch == 0 { FOREVER_MS } else { -1 })
        .with_topology(has_topology.then_some(topology))
        .with_active_tasks(active.then(Vec::new))
        .with_standby_tasks(standby.then(Vec::new))
        .with_warmup_tasks(warmup.then(Vec::new))
        .with_user_endpoint(side.one_in(3).then_some(endpoint))
        .with_shutdown_application(side.one_in(20) && may_shut_down);
    side.ask_and(.., &request, |side, reply| match status(reply.error_code) {
        Ok(()) => {
            (side.seats[0].member_id, side.seats[0].generation) = (text("first"), reply.member_epoch);
            // How this counts is the broker's own affair, and so is how often it repeats the list.
            (reply.endpoint_information_epoch, reply.partitions_by_user_endpoint) = (0, None);
            // See `differences::TASKS_ARE_REPEATED`.
            if epoch > 0 && active {
                (reply.active_tasks, reply.standby_tasks, reply.warmup_tasks) = (None, None, None);
            }
        }
        // See `differences::UNKNOWN_GROUP_HEARTBEAT`.
        Err(GroupIdNotFound) => reply.error_code = UnknownMemberId.code(),
        Err(_) => {}
    });
}

fn describe(side: &mut Side) {
    let request = StreamsGroupDescribeRequest::default().with_group_ids(side.some(Side::group));
    let request = request.with_include_authorized_operations(side.one_in(3));
    side.ask(&request);
}
