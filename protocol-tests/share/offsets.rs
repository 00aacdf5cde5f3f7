use super::*;

#[test]
fn a_new_group_starts_where_its_reset_policy_says() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("retention.ms", "-1")]);
    for age_ms in [7_200_000, 0] {
        client.produce(&topic, 0, &Batch::new([Record::new("r").at(now_ms() - age_ms)])).unwrap();
    }
    for (policy, start_offset) in [(Some("earliest"), 0), (Some("by_duration:PT1H"), 1), (None, 2)] {
        let group = unique("group");
        client.configure_group(&group, policy.map(|policy| ("share.auto.offset.reset", policy)).as_slice());
        let mut member = Sharer::new(&broker, &group, &topic).joined();
        let mut acquired = Vec::new();
        wait_until("the group has started", || {
            acquired.extend(member.poll());
            !acquired.is_empty() || client.share_progress(&group, &topic).0 == 2 || policy.is_none()
        });
        assert_eq!(acquired, delivered(start_offset..=1, 1), "{policy:?}");
    }
}

#[test]
fn the_lag_counts_the_unfinished_records() {
    let broker = Broker::start();
    let (mut client, mut member) = (broker.client(), holding(&broker, 5, &[]));
    assert_eq!(client.share_progress(&unique("group"), &member.topic), (-1, -1));
    member.acknowledge(&[(0..=1, &[ACCEPT])]).unwrap();
    member.acknowledge(&[(3..=3, &[REJECT])]).unwrap();
    assert_eq!(client.share_progress(&member.group, &member.topic), (2, 2));

    let mut everything = share_offsets_request(&member.group, &member.topic);
    everything.groups[0].topics = None;
    let topics = client.call(1, &everything).groups.remove(0).topics;
    assert_eq!((topics.len(), &topics[0].topic_name, topics[0].topic_id), (1, &member.topic.name, member.topic.id));
}

#[test]
fn an_empty_groups_start_offset_can_be_set_which_forgets_every_delivery() {
    let broker = Broker::start();
    let (mut client, mut member) = (broker.client(), holding(&broker, 3, &[]));
    let (group, topic) = (member.group.clone(), member.topic.clone());
    member.acknowledge(&[(0..=2, &[ACCEPT, ACCEPT, RELEASE])]).unwrap();
    let attempts = [
        client.alter_share_offset(&group, &topic, 1),
        client.delete_share_offsets(&group, &topic),
        client.delete_group(&group),
    ];
    assert_eq!(attempts, [Err(NonEmptyGroup); 3]);

    member.leave();
    assert_eq!(client.alter_share_offset(&group, &Topic::unknown(), 1), Err(UnknownTopicOrPartition));
    assert_eq!(client.alter_share_offset(&group, &topic, 1), Ok(()));
    assert_eq!(Sharer::new(&broker, &group, &topic).joined().acquire(), delivered(1..=2, 1));
}

#[test]
fn setting_an_offset_creates_the_group_and_deleting_forgets_it() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    assert_eq!(client.alter_share_offset(&group, &Topic::unknown(), 0), Err(UnknownTopicOrPartition));
    assert_eq!(client.delete_share_offsets(&unique("group"), &topic), Err(GroupIdNotFound));
    client.alter_share_offset(&group, &topic, 0).unwrap();
    assert_eq!(client.listed_group(&group), ["share", "Empty"]);
    assert_eq!(client.share_progress(&group, &topic), (0, 0));

    for unread in [Topic::unknown(), client.create_topic(1)] {
        assert_eq!(client.delete_share_offsets(&group, &unread), Err(UnknownTopicOrPartition));
    }
    assert_eq!(client.delete_share_offsets(&group, &topic), Ok(()));
    assert_eq!(client.share_progress(&group, &topic), (-1, -1));

    client.alter_share_offset(&group, &topic, 0).unwrap();
    assert_eq!(client.delete_group(&group), Ok(()));
    assert_eq!(client.share_progress(&group, &topic), (-1, -1));
}

#[test]
fn a_start_past_the_end_has_a_negative_lag_and_minus_one_unsets_it() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    for (offset, expected) in [(5, (5, -5)), (-1, (-1, -1))] {
        client.alter_share_offset(&group, &topic, offset).unwrap();
        assert_eq!(client.share_progress(&group, &topic), expected);
    }
    assert_eq!(client.delete_share_offsets(&group, &topic), Ok(()));
}
