use super::*;

#[test]
fn after_a_kill_members_carry_on_in_their_generation_and_what_was_deleted_stays_deleted() {
    let mut broker = Broker::restartable(&[]);
    let mut client = broker.client();
    let (group, deleted, topic) = (unique("group"), unique("group"), client.create_topic(2));
    let [mut leader, mut fixed] =
        stable([Member::new(&broker, &group), Member::new(&broker, &group).instance("fixed")]);
    leader.commit(&topic, 0, 6).unwrap();
    leader.commit(&topic, 1, 7).unwrap();
    client.delete_offset(&group, &topic).unwrap();
    client.commit(&commit_request(&deleted, &topic, 0, 1)).unwrap();
    client.delete_group(&deleted).unwrap();

    broker.restart();
    let mut client = broker.client();
    for member in [&mut leader, &mut fixed] {
        member.client = broker.client();
        assert_eq!((member.heartbeat(), member.sync(&[])), (Ok(()), Ok(member.id().into_bytes())));
    }
    assert_eq!([0, 1].map(|partition| client.committed(&group, &topic, partition)), [-1, 7]);
    assert_eq!(client.describe_group(&deleted).group_state.as_str(), "Dead");
    assert_eq!(Member::new(&broker, &group).instance("fixed").join().generation_id, 2);
    assert_eq!(fixed.heartbeat(), Err(FencedInstanceId));
}
