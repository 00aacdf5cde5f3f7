use super::*;

#[test]
fn only_a_fetch_with_epoch_zero_and_no_acknowledgements_opens_a_session() {
    let broker = Broker::start();
    let mut member = Sharer::start(&broker, &[]);
    assert_eq!(member.fetch(&member.fetch_request(&[]).with_share_session_epoch(1)).err(), Some(ShareSessionNotFound));
    assert_eq!(member.fetch(&member.fetch_request(&[(0..=0, &[ACCEPT])])).err(), Some(InvalidRequest));
    for (epoch, expected) in [(0, InvalidShareSessionEpoch), (1, ShareSessionNotFound), (-1, ShareSessionNotFound)] {
        let request = member.acknowledge_request(&[]).with_share_session_epoch(epoch);
        assert_eq!(status(member.client.call(2, &request).error_code), Err(expected));
    }
}

#[test]
fn a_session_remembers_its_partitions_and_a_wrong_epoch_leaves_it_as_it_was() {
    let broker = Broker::start();
    let mut member = holding(&broker, 1, &[]);
    let skipping = member.fetch_request(&[]).with_share_session_epoch(member.session_epoch + 1);
    assert_eq!(member.fetch(&skipping).err(), Some(InvalidShareSessionEpoch));

    member.produce(1);
    assert_eq!(deliveries(&member.acquire_with(|request| request.with_topics(Vec::new()))), [(1, 1)]);
}

#[test]
fn a_forgotten_partition_is_no_longer_fetched() {
    let broker = Broker::start();
    let mut member = holding(&broker, 1, &[]);
    member.produce(1);
    let forgotten =
        share_fetch_request::ForgottenTopic::default().with_topic_id(member.topic.id).with_partitions(vec![0]);
    let request = member.fetch_request(&[]).with_topics(Vec::new()).with_forgotten_topics_data(vec![forgotten]);
    assert!(member.fetch(&request.with_max_wait_ms(50)).unwrap().responses.is_empty());
}

#[test]
fn closing_a_session_settles_its_last_acknowledgements_and_releases_the_rest() {
    let broker = Broker::start();
    let mut first = holding(&broker, 2, &[("share.record.lock.duration.ms", "60000")]);
    let mut second = first.colleague(&broker);
    let (closing, closed_ms) =
        (first.acknowledge_request(&[(0..=0, &[ACCEPT])]).with_share_session_epoch(-1), now_ms());
    assert_eq!(status(first.client.call(2, &closing).error_code), Ok(()));

    assert_eq!(second.acquire(), [(1, 2)]);
    assert!(now_ms() - closed_ms < 50_000, "the lock had to expire");
    assert_eq!(first.fetch(&first.fetch_request(&[])).err(), Some(ShareSessionNotFound));
}

#[test]
fn losing_the_connection_releases_the_members_records() {
    let broker = Broker::start();
    let first = holding(&broker, 2, &[("share.record.lock.duration.ms", "60000")]);
    let (mut second, closed_ms) = (first.colleague(&broker), now_ms());
    drop(first);
    assert_eq!(second.acquire(), delivered(0..=1, 2));
    assert!(now_ms() - closed_ms < 50_000, "the lock had to expire");
}

#[test]
fn an_unknown_topic_or_partition_fails_alone() {
    let broker = Broker::start();
    let mut member = holding(&broker, 1, &[]);
    for (topic_id, partition, expected) in
        [(Uuid::new_v4(), 0, UnknownTopicId), (member.topic.id, 5, UnknownTopicOrPartition)]
    {
        let mut request = member.fetch_request(&[]);
        (request.topics[0].topic_id, request.topics[0].partitions[0].partition_index) = (topic_id, partition);
        let topics = member.fetch(&request).unwrap().responses;
        let partitions = &topics.iter().find(|topic| topic.topic_id == topic_id).unwrap().partitions;
        let failed = partitions.iter().find(|found| found.partition_index == partition).unwrap();
        assert_eq!((status(failed.error_code), &failed.records), (Err(expected), &Some(Bytes::new())));
    }
}
