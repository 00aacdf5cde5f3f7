use kafka_protocol::messages::streams_group_heartbeat_request::Endpoint;

use super::*;

#[test]
fn tasks_are_spread_evenly_stay_put_and_return_when_a_member_leaves() {
    let broker = Broker::start();
    let (mut first, _) = Streamer::alone(&broker, 6);
    let [mut second, mut third] = [(); 2].map(|()| first.colleague(&broker));
    settle([&mut first, &mut second], 6);
    let before = second.active.clone();
    settle([&mut first, &mut second, &mut third], 6);
    assert_eq!([&first, &second, &third].map(|member| member.active.len()), [2; 3]);
    assert!(second.active.is_subset(&before));

    assert_eq!(third.send(&third.bare_request(-1)).unwrap().member_epoch, -1);
    settle([&mut first, &mut second], 6);
}

#[test]
fn a_heartbeat_without_changes_gets_no_tasks_and_a_wrong_epoch_is_fenced() {
    let broker = Broker::start();
    let (mut member, _) = Streamer::alone(&broker, 1);
    let reply = member.send(&member.bare_request(member.epoch)).unwrap();
    assert_eq!((reply.active_tasks, reply.standby_tasks, reply.status), (None, None, Some(vec![])));
    assert_eq!(
        (reply.task_offset_interval_ms, reply.acceptable_recovery_lag, reply.topology_description_required),
        (60_000, 10_000, false)
    );

    assert_eq!(member.send(&member.bare_request(member.epoch + 1)).err(), Some(FencedMemberEpoch));
    assert_eq!(
        member.send(&member.bare_request(member.epoch).with_member_id(text("stranger"))).err(),
        Some(UnknownMemberId)
    );
}

#[test]
fn a_member_commits_with_its_epoch() {
    let broker = Broker::start();
    let (mut member, topic) = Streamer::alone(&broker, 1);
    let request = commit_request(&member.group(), &topic, 0, 7).with_member_id(member.join.member_id.clone());
    for (epoch, expected) in [(member.epoch + 1, Err(StaleMemberEpoch)), (member.epoch, Ok(()))] {
        assert_eq!(member.client.commit(&request.clone().with_generation_id_or_member_epoch(epoch)), expected);
    }
    assert_eq!(member.client.committed(&member.group(), &topic, 0), 7);
    assert_eq!(member.client.delete_offset(&member.group(), &topic), Err(GroupSubscribedToTopic));
}

#[test]
fn a_stateful_task_gets_its_standby_in_another_process() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(2));
    client.configure_group(&group, &[("streams.num.standby.replicas", "1")]);
    let mut first = Streamer::new(&broker, &group, vec![stateful(&topic)]);
    let mut second = first.colleague(&broker);
    settle([&mut first, &mut second], 2);
    assert_eq!((&first.standby, &second.standby, first.active.len()), (&second.active, &first.active, 1));
}

#[test]
fn members_learn_which_endpoint_holds_which_partitions_until_they_are_up_to_date() {
    let broker = Broker::start();
    let topic = broker.client().create_topic(2);
    let mut member = Streamer::new(&broker, &unique("group"), vec![subtopology("0", &[&topic])]);
    member.join.user_endpoint = Some(Endpoint::default().with_host(text("app")).with_port(8080));
    settle([&mut member], 2);

    let request = member.bare_request(member.epoch).with_endpoint_information_epoch(-1);
    let reply = member.send(&request).unwrap();
    let holder = &reply.partitions_by_user_endpoint.unwrap()[0];
    assert_eq!((holder.user_endpoint.host.as_str(), holder.user_endpoint.port), ("app", 8080));
    assert_eq!(
        (&holder.active_partitions[0].topic, &holder.active_partitions[0].partitions),
        (&topic.name, &vec![0, 1])
    );
    let current = request.with_endpoint_information_epoch(reply.endpoint_information_epoch);
    assert_eq!(member.send(&current).unwrap().partitions_by_user_endpoint, None);
}

#[test]
fn one_members_call_to_shut_down_reaches_the_others() {
    let broker = Broker::start();
    let (mut first, _) = Streamer::alone(&broker, 2);
    let mut second = first.colleague(&broker);
    settle([&mut first, &mut second], 2);
    first.send(&first.bare_request(-1).with_shutdown_application(true)).unwrap();
    second.beat().unwrap();
    assert_eq!(second.statuses, [SHUTDOWN_APPLICATION]);
}

#[test]
fn a_static_member_that_steps_out_gets_its_tasks_back() {
    let broker = Broker::start();
    let (mut other, _) = Streamer::alone(&broker, 2);
    let [mut old, mut new] = [(); 2].map(|()| other.colleague(&broker));
    old.join.instance_id = Some(text("fixed"));
    new.join = old.join.clone().with_member_id(unique("member"));
    settle([&mut other, &mut old], 2);
    let tasks = old.active.clone();
    assert_eq!(new.beat(), Err(UnreleasedInstanceId));
    old.send(&old.bare_request(-2)).unwrap();
    new.beat().unwrap();
    assert_eq!(new.active, tasks);
}

#[test]
fn after_a_kill_members_carry_on_with_their_tasks_and_topology() {
    let mut broker = Broker::restartable(&[]);
    let (mut first, _) = Streamer::alone(&broker, 2);
    let mut second = first.colleague(&broker);
    settle([&mut first, &mut second], 2);
    let before = (first.epoch, first.active.clone());

    broker.restart();
    (first.client, second.client) = (broker.client(), broker.client());
    settle([&mut first, &mut second], 2);
    assert_eq!((first.epoch, first.active.clone()), before);
    assert_eq!(first.describe().topology.unwrap().subtopologies.unwrap().len(), 1);
}
