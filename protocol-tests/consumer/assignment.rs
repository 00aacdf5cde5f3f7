use super::*;

#[test]
fn a_partition_moves_only_once_its_owner_confirms_that_it_has_let_go() {
    let broker = Broker::start();
    let (mut first, topic) = Consumer::alone(&broker, 4);
    let (epoch, everything) = (first.epoch, first.owned_list());
    let mut second = Consumer::new(&broker, &first.group(), &[&topic]);
    wait_until("the first is told to let go", || second.beat().and(first.beat()).is_ok() && first.owned.len() == 2);

    for owned in [None, everything] {
        first.send(&first.bare_request(epoch).with_topic_partitions(owned)).unwrap();
        second.beat().unwrap();
        assert_eq!((first.epoch, second.owned.len()), (epoch, 0));
        let group = second.describe();
        assert_eq!(group.group_state.as_str(), "Reconciling");
        let described = group.members.iter().find(|member| member.member_id == first.join.member_id).unwrap();
        assert_eq!(described.assignment.topic_partitions[0].partitions.len(), 4, "it holds them until it confirms");
    }
    first.beat().unwrap();
    second.beat().unwrap();
    assert_eq!((first.epoch, second.owned.len()), (second.epoch, 2));
}

#[test]
fn an_unchanged_assignment_is_sent_again_only_for_a_full_request() {
    let broker = Broker::start();
    let (mut member, _) = Consumer::alone(&broker, 1);
    let full = member.join.clone().with_member_epoch(member.epoch).with_topic_partitions(member.owned_list());
    assert!(member.send(&full.clone().with_rebalance_timeout_ms(-1)).unwrap().assignment.is_none());
    assert!(member.send(&full).unwrap().assignment.is_some());
}

#[test]
fn uniform_gives_even_shares_and_moves_no_more_than_it_must() {
    let broker = Broker::start();
    let (mut first, topic) = Consumer::alone(&broker, 6);
    let [mut second, mut third] = [(); 2].map(|()| Consumer::new(&broker, &first.group(), &[&topic]));
    settle([&mut first, &mut second], 6);
    let before = [first.owned.clone(), second.owned.clone()];
    settle([&mut first, &mut second, &mut third], 6);

    assert_eq!([&first, &second, &third].map(|member| member.owned.len()), [2; 3]);
    assert!(first.owned.is_subset(&before[0]) && second.owned.is_subset(&before[1]));
}

#[test]
fn range_gives_a_member_the_same_run_of_every_topic() {
    let broker = Broker::start();
    let (group, topics) = (unique("group"), [(); 2].map(|()| broker.client().create_topic(5)));
    let mut members = [(); 2].map(|()| Consumer::new(&broker, &group, &topics.each_ref()));
    members.iter_mut().for_each(|member| member.join.server_assignor = Some(text("range")));
    settle(members.each_mut(), 10);

    for member in &members {
        let [left, right] = topics
            .each_ref()
            .map(|topic| Vec::from_iter(member.owned.iter().filter(|owned| owned.0 == topic.id).map(|owned| owned.1)));
        assert_eq!(left, right);
        assert!(left == [0, 1, 2] || left == [3, 4], "{left:?}");
    }
}

#[test]
fn a_member_gets_only_what_it_subscribes_to_and_may_change_its_mind() {
    let broker = Broker::start();
    let (mut first, old) = Consumer::alone(&broker, 3);
    let new = broker.client().create_topic(1);
    let mut second = Consumer::new(&broker, &first.group(), &[&new]);
    settle([&mut first, &mut second], 4);
    assert_eq!(Vec::from_iter(&second.owned), [&(new.id, 0)]);

    second.send(&second.bare_request(second.epoch).with_subscribed_topic_names(Some(vec![old.name]))).unwrap();
    settle([&mut first, &mut second], 3);
    assert!(!second.owned.is_empty() && second.owned.iter().all(|owned| owned.0 == old.id));
}

#[test]
fn the_assignment_follows_a_topic_that_is_created_grown_and_deleted() {
    let broker = Broker::start();
    let (mut client, planned) = (broker.client(), Topic::unknown());
    let mut member = Consumer::new(&broker, &unique("group"), &[&planned]);
    settle([&mut member], 0);
    let topic = client.create_named_topic(&planned.name, 1, &[]);
    settle([&mut member], 1);
    client.grow_topic(&topic, 3).unwrap();
    settle([&mut member], 3);
    client.delete_topic(&topic);
    settle([&mut member], 0);
}

#[test]
fn a_regex_matches_whole_topic_names() {
    let broker = Broker::start();
    let (mut client, stem) = (broker.client(), unique::<StrBytes>("stem"));
    let [matching, ..] = [format!("{stem}-a"), format!("{stem}-a2"), format!("x{stem}-a")]
        .map(|name| client.create_named_topic(&name, 1, &[]));
    let mut member = Consumer::new(&broker, &unique("group"), &[]);
    member.join.subscribed_topic_regex = Some(text(&format!("{stem}-[a-z]")));
    settle([&mut member], 1);
    assert_eq!(Vec::from_iter(&member.owned), [&(matching.id, 0)]);
    assert_eq!(member.describe().members[0].subscribed_topic_regex, member.join.subscribed_topic_regex);

    client.create_named_topic(&format!("{stem}-b"), 2, &[]);
    settle([&mut member], 3);
}
