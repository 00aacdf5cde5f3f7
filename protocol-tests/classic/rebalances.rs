use super::*;

#[test]
fn a_new_member_is_handed_an_id_which_starts_no_rebalance() {
    let broker = Broker::start();
    let [mut first] = stable_group(&broker);
    let mut second = Member::new(&broker, &first.group());
    for (version, protocol_name) in [(6, Some("")), (7, None)] {
        let reply = second.client.call(version, &second.join);
        assert_eq!((status(reply.error_code), reply.generation_id), (Err(MemberIdRequired), -1));
        assert_eq!(reply.protocol_name.as_deref(), protocol_name);
        assert!(reply.member_id.starts_with("protocol-tests-"));
    }
    second.join.member_id = text("never-handed-out");
    assert_eq!(try_join(&mut second), Err(UnknownMemberId));
    assert_eq!(first.heartbeat(), Ok(()));
}

#[test]
fn a_join_needs_a_group_a_session_in_bounds_and_a_protocol_in_common() {
    let broker = Broker::start();
    let [mut first] = stable_group(&broker);
    let mut second = Member::new(&broker, &first.group());
    let good = second.join.clone();
    for (join, expected) in [
        (good.clone().with_group_id(text("")), InvalidGroupId),
        (good.clone().with_session_timeout_ms(5_999), InvalidSessionTimeout),
        (good.clone().with_session_timeout_ms(1_800_001), InvalidSessionTimeout),
        (good.clone().with_protocol_type(text("connect")), InconsistentGroupProtocol),
        (good.clone().with_protocols(vec![protocol("other", Bytes::new())]), InconsistentGroupProtocol),
        (good.clone().with_group_id(unique("group")).with_protocols(vec![]), InconsistentGroupProtocol),
    ] {
        second.join = join;
        assert_eq!(try_join(&mut second), Err(expected), "{:?}", second.join);
    }
    assert_eq!(first.heartbeat(), Ok(()));
}

#[test]
fn the_protocol_is_chosen_by_vote_and_only_the_leader_sees_the_members_opaque_bytes() {
    let broker = Broker::start();
    let group = unique("group");
    let mut members = join_all([&["own", "a", "b"][..], &["b", "a"], &["b", "a"]].map(|names| {
        let mut member = Member::new(&broker, &group);
        member.join.protocol_type = text("connect");
        member.join.protocols = names.iter().map(|name| protocol(name, format!("\0{name}").into())).collect();
        member
    }));
    // Before the sync, an unchanged join is answered as the last one was.
    let [leader, follower, _] = members.each_mut().map(Member::join);
    assert_eq!((leader.protocol_name.as_deref(), leader.generation_id, follower.generation_id), (Some("b"), 3, 3));
    assert_eq!(Vec::from_iter(leader.members.iter().map(|member| &member.metadata[..])), [b"\0b"; 3]);
    assert_eq!((follower.leader, follower.members.len()), (members[0].id(), 0));
}

#[test]
fn a_rejoin_starts_a_rebalance_only_from_the_leader_or_with_new_metadata() {
    let broker = Broker::start();
    let [mut leader, mut follower] = stable_group(&broker);
    assert_eq!(follower.join().generation_id, leader.generation);
    assert_eq!(leader.heartbeat(), Ok(()));
    leader.send_join();
    follower.wait_for_rebalance();

    let [mut leader, mut follower] = stable_group(&broker);
    follower.join.protocols = vec![protocol("range", subscription(&[&Topic::unknown()]))];
    follower.send_join();
    leader.wait_for_rebalance();
}

#[test]
fn followers_get_the_leaders_bytes_whether_early_late_or_left_out() {
    let broker = Broker::start();
    let group = unique("group");
    let [mut leader, mut early, mut late] = join_all([(); 3].map(|()| Member::new(&broker, &group)));
    early.send_sync(&[]);
    assert_eq!(late.heartbeat(), Ok(()));
    assert!(early.client.is_waiting());

    assert_eq!(leader.sync(&[(early.id(), "early".into()), (late.id(), "late".into())]), Ok(Bytes::new()));
    assert_eq!((early.receive_sync(), late.sync(&[])), (Ok("early".into()), Ok("late".into())));
}

#[test]
fn a_new_join_ends_the_syncs_that_wait() {
    let broker = Broker::start();
    let group = unique("group");
    let [mut leader, mut follower] = join_all([(); 2].map(|()| Member::new(&broker, &group)));
    follower.send_sync(&[]);
    let _newcomer = newcomer(&broker, &mut leader);
    assert_eq!((follower.receive_sync(), leader.sync(&[])), (Err(RebalanceInProgress), Err(RebalanceInProgress)));
}

#[test]
fn a_stranger_another_generation_or_another_protocol_is_refused() {
    let broker = Broker::start();
    let [mut member] = stable_group(&broker);
    let sync = member.sync_request(&[]).with_protocol_type(Some(text("consumer")));
    let reply = member.client.call(5, &sync.with_protocol_name(Some(text("other"))));
    assert_eq!(status(reply.error_code), Err(InconsistentGroupProtocol));

    member.generation += 1;
    assert_eq!((member.heartbeat(), member.sync(&[])), (Err(IllegalGeneration), Err(IllegalGeneration)));
    member.join.member_id = text("stranger");
    for group in [member.group(), unique("unknown")] {
        member.join.group_id = group;
        assert_eq!([member.heartbeat(), member.sync(&[]).map(drop), member.leave()], [Err(UnknownMemberId); 3]);
    }
}

#[test]
fn when_the_leader_leaves_another_member_leads_the_next_generation() {
    let broker = Broker::start();
    let [mut leader, mut follower] = stable_group(&broker);
    assert_eq!(leader.leave(), Ok(()));
    assert_eq!(follower.heartbeat(), Err(RebalanceInProgress));
    let reply = follower.join();
    assert_eq!((reply.generation_id, reply.leader, reply.members.len()), (3, follower.id(), 1));
}

#[test]
fn a_full_group_refuses_one_more() {
    let broker = Broker::with(CUSTOMISED);
    let [mut first, _second] = stable_group(&broker);
    assert_eq!(try_join(&mut Member::new(&broker, &first.group())), Err(GroupMaxSizeReached));
    assert_eq!(first.heartbeat(), Ok(()));
}

#[test]
fn an_unused_id_does_not_keep_a_deserted_group_rebalancing_and_its_leave_starts_a_rebalance() {
    let broker = Broker::start();
    for idler_leaves in [false, true] {
        let [mut member] = stable_group(&broker);
        let mut idler = Member::new(&broker, &member.group());
        idler.join.member_id = idler.client.call(9, &idler.join).member_id;
        if idler_leaves {
            assert_eq!((idler.leave(), member.heartbeat()), (Ok(()), Err(RebalanceInProgress)));
        } else {
            member.leave().unwrap();
            member.client.wait_for_group(&idler.group(), "Empty", 0);
        }
    }
}
