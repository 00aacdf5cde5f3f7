//! What an operator sees and does.

use super::*;

#[test]
fn a_transaction_is_described_through_its_life() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let idle = producer.describe();
    assert_eq!((idle.transaction_state.as_str(), idle.transaction_start_time_ms), ("Empty", -1));
    assert_eq!((idle.producer_id, idle.transaction_timeout_ms), (producer.producer_id, FOREVER_MS));

    let before_ms = now_ms();
    producer.write(&topic, 1, "a");
    producer.write_offset(&unique("group"), &topic, 1);
    let open = producer.describe();
    assert_eq!(open.transaction_state.as_str(), "Ongoing");
    assert!((before_ms..=now_ms()).contains(&open.transaction_start_time_ms));
    let mut topics: Vec<_> = open.topics.iter().map(|topic| (topic.topic.as_str(), &topic.partitions[..])).collect();
    topics.sort_unstable();
    if !broker.differs(differences::INTERNAL_TOPICS) {
        assert_eq!(topics.remove(0).0, "__consumer_offsets");
    }
    assert_eq!(topics, [(topic.name.as_str(), &[1][..])]);

    producer.end(COMMIT).unwrap();
    let done = producer.describe();
    assert_eq!((done.transaction_state.as_str(), done.producer_epoch, done.topics.len()), ("CompleteCommit", 1, 0));
    assert_eq!(done.transaction_start_time_ms, open.transaction_start_time_ms);
}

#[test]
fn an_unknown_or_empty_transactional_id_is_not_described() {
    let broker = Broker::start();
    let mut client = broker.client();
    assert_eq!(status(client.describe_transaction(&unique("unknown")).error_code), Err(TransactionalIdNotFound));
    assert_eq!(status(client.describe_transaction(&text("")).error_code), Err(InvalidRequest));
}

#[test]
fn a_listing_applies_all_its_filters_together() {
    let broker = Broker::start();
    let (mut busy, topic) = producer_and_topic(&broker, Dialect::V2);
    let idle = Transactor::new(&broker, Dialect::V2);
    busy.write(&topic, 0, "a");
    let ours = || ListTransactionsRequest::default().with_producer_id_filters(vec![busy.producer_id, idle.producer_id]);
    let mut client = broker.client();
    let mut list = |request: ListTransactionsRequest| {
        let mut listed = client.call(2, &request).transaction_states;
        listed.sort_by_key(|entry| entry.producer_id);
        Vec::from_iter(listed.into_iter().map(|entry| entry.transactional_id))
    };

    assert_eq!(list(ours()), [busy.id.clone(), idle.id.clone()]);
    assert_eq!(list(ours().with_state_filters(vec![text("Ongoing")])), vec![busy.id.clone()]);
    assert_eq!(list(ours().with_state_filters(vec![text("ongoing")])).len(), 0);
    assert_eq!(list(ours().with_duration_filter(FOREVER_MS.into())), vec![idle.id.clone()], "it began at time -1");
    assert_eq!(list(ours().with_transactional_id_pattern(Some(idle.id.0.clone()))), vec![idle.id.clone()]);
    assert_eq!(list(ours().with_transactional_id_pattern(Some(text("transactor|x")))).len(), 0, "a part is no match");
    assert_eq!(list(ours().with_transactional_id_pattern(Some(text("")))).len(), 2);
}

#[test]
fn a_listing_reports_filters_that_make_no_sense() {
    let broker = Broker::start();
    let mut client = broker.client();
    let states = ListTransactionsRequest::default().with_state_filters(vec![text("Dead"), text("Sleeping")]);
    assert_eq!(client.call(2, &states).unknown_state_filters, [text::<StrBytes>("Sleeping")]);

    for pattern in ["(", "a)(b"] {
        let request = ListTransactionsRequest::default().with_transactional_id_pattern(Some(text(pattern)));
        assert_eq!(status(client.call(2, &request).error_code), Err(InvalidRegularExpression));
    }
}

#[test]
fn an_operators_abort_frees_the_readers_of_a_partition() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    let mut operator = broker.client();
    producer.write(&topic, 0, "stuck");
    operator.produce(&topic, 0, &Batch::of(["behind"])).unwrap();

    assert_eq!(operator.write_marker(1, producer.abort_marker(&topic, 0)), Ok(()));
    assert_eq!(operator.read_committed(&topic, 0), ["behind"]);
    assert_eq!(producer.describe().transaction_state.as_str(), "Ongoing", "the coordinator is not told");
    assert_eq!(producer.end(ABORT), Ok(()));
}

#[test]
fn a_marker_from_an_older_epoch_or_coordinator_or_for_no_partition_is_refused() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let mut operator = broker.client();
    producer.write(&topic, 0, "a");
    producer.end(COMMIT).unwrap();
    producer.write(&topic, 0, "b");
    let marker = || producer.abort_marker(&topic, 0);

    assert_eq!(operator.write_marker(1, marker().with_producer_epoch(0)), Err(InvalidProducerEpoch));
    assert_eq!(operator.write_marker(1, marker().with_coordinator_epoch(-1)), Err(TransactionCoordinatorFenced));
    assert_eq!(operator.write_marker(2, marker().with_transaction_version(2)), Err(InvalidProducerEpoch));
    assert_eq!(operator.write_marker(1, producer.abort_marker(&topic, 7)), Err(UnknownTopicOrPartition));
    assert_eq!(operator.fetch_committed(&topic, 0, 0).last_stable_offset, 2);
}
