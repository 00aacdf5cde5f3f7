use super::*;

fn static_pair(broker: &Broker) -> [Member; 2] {
    let group = unique("group");
    stable(["leader", "follower"].map(|instance| Member::new(broker, &group).instance(instance)))
}

fn successor(broker: &Broker, member: &Member) -> Member {
    Member { join: member.join.clone().with_member_id(text("")), ..Member::new(broker, &member.group()) }
}

#[test]
fn a_returning_instance_takes_over_without_a_rebalance_and_fences_its_old_self() {
    let broker = Broker::start();
    let topic = broker.client().create_topic(1);
    let [mut leader, mut old] = static_pair(&broker);
    let mut new = successor(&broker, &old);

    assert_eq!(new.join().generation_id, old.generation);
    assert!(new.id() != old.id() && new.id().starts_with("follower-"));
    assert_eq!(new.sync(&[]), Ok(old.id().into_bytes()));
    assert_eq!(leader.heartbeat(), Ok(()));
    let refusals = [old.heartbeat(), old.sync(&[]).map(drop), old.commit(&topic, 0, 1), try_join(&mut old)];
    assert_eq!(refusals, [Err(FencedInstanceId); 4]);
}

#[test]
fn a_waiting_join_is_fenced_by_its_successor() {
    let broker = Broker::start();
    let [mut old, mut follower] = static_pair(&broker);
    old.send_join();
    follower.wait_for_rebalance();
    successor(&broker, &old).send_join();
    assert_eq!(status(old.receive_join().error_code), Err(FencedInstanceId));
}

#[test]
fn a_return_before_the_sync_starts_the_rebalance_again() {
    let broker = Broker::start();
    let group = unique("group");
    let [mut leader, old] = join_all(["a", "b"].map(|instance| Member::new(&broker, &group).instance(instance)));
    let mut new = successor(&broker, &old);
    new.send_join();
    leader.wait_for_rebalance();
    leader.join();
    assert_eq!(new.receive_join().generation_id, old.generation + 1);
}

#[test]
fn a_return_that_changes_the_chosen_protocol_starts_a_rebalance() {
    let broker = Broker::start();
    let mut old = Member::new(&broker, &unique("group")).instance("only");
    old.join.protocols.push(protocol("roundrobin", subscription(&[])));
    let [old] = stable([old]);
    let mut new = successor(&broker, &old);
    new.join.protocols.reverse();
    let reply = new.join();
    assert_eq!((reply.generation_id, reply.protocol_name.as_deref()), (2, Some("roundrobin")));
}

#[test]
fn a_returning_leader_is_told_to_skip_the_assignment_or_that_it_does_not_lead() {
    let broker = Broker::start();
    let [first, _follower] = static_pair(&broker);
    let mut second = successor(&broker, &first);
    let reply = second.join();
    assert_eq!((reply.leader, reply.members.len(), reply.skip_assignment), (second.id(), 2, true));

    let reply = Member { join_version: 8, ..successor(&broker, &second) }.join();
    assert_eq!((reply.leader, reply.members.len(), reply.generation_id), (second.id(), 0, first.generation));
}

#[test]
fn an_operator_removes_members_by_instance_id() {
    let broker = Broker::start();
    let [mut leader, _follower] = static_pair(&broker);
    let members = [("", "follower"), ("", "nobody"), ("impostor", "leader")].map(|(member_id, instance)| {
        let identity = leave_group_request::MemberIdentity::default().with_member_id(text(member_id));
        identity.with_group_instance_id(Some(text(instance)))
    });
    let reply = broker
        .client()
        .call(5, &LeaveGroupRequest::default().with_group_id(leader.group()).with_members(members.into()));
    let outcomes = Vec::from_iter(reply.members.iter().map(|member| status(member.error_code)));
    assert_eq!(outcomes, [Ok(()), Err(UnknownMemberId), Err(FencedInstanceId)]);
    assert_eq!(leader.heartbeat(), Err(RebalanceInProgress));
}
