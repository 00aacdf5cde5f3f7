//! The rules of the old protocol and of v2, side by side on one broker.

use super::*;

#[test]
fn transaction_version_2_is_finalized() {
    let request = ApiVersionsRequest::default().with_client_software_name(text("a"));
    let reply = Broker::start().client().call(4, &request.with_client_software_version(text("1")));
    let feature = reply.finalized_features.iter().find(|feature| feature.name == *"transaction.version");
    assert_eq!(feature.map(|feature| feature.max_version_level), Some(2));
}

#[test]
fn init_refuses_an_empty_id_a_timeout_out_of_range_and_half_a_producer() {
    let broker = Broker::start();
    let mut client = broker.client();
    let id = unique("transactor");

    assert_eq!(client.init(4, &init_request(&text(""), 1)), Err(InvalidRequest));
    assert_eq!(client.init(4, &init_request(&id, 0)), Err(InvalidTransactionTimeout));
    assert_eq!(client.init(4, &init_request(&id, 900_001)), Err(InvalidTransactionTimeout));
    assert_eq!(client.init(4, &init_request(&id, 1).with_producer_epoch(0)), Err(InvalidRequest));
    assert_eq!(client.init(4, &init_request(&id, 1).with_producer_id(ProducerId(5))), Err(InvalidRequest));
    let refused = client.call(4, &init_request(&id, 0));
    assert_eq!((refused.producer_id.0, refused.producer_epoch), (-1, -1));
    assert_eq!(client.init(4, &init_request(&id, 900_000)).map(|(_, epoch)| epoch), Ok(0));
}

#[test]
fn the_old_protocol_writes_only_to_partitions_in_its_open_transaction() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    assert_eq!(producer.produce(&topic, 0, Batch::of(["early"])), Err(InvalidTxnState));
    producer.write(&topic, 0, "a");
    assert_eq!(producer.produce(&topic, 1, Batch::of(["elsewhere"])), Err(InvalidTxnState));
    producer.end(COMMIT).unwrap();

    assert_eq!(producer.produce(&topic, 0, Batch::of(["late"])), Err(InvalidTxnState));
    producer.dialect.produce = 11;
    assert_eq!(producer.produce(&topic, 0, Batch::of(["late"])), Err(TransactionAbortable));
    assert_eq!(producer.client.read_values(&topic, 0), ["a"]);
}

#[test]
fn a_transactional_batch_needs_its_own_transactional_id() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let request = producer.produce_request(&topic, 0, Batch::of(["a"]), 0);

    assert_eq!(producer.send(&request.clone().with_transactional_id(None)), Err(TransactionalIdAuthorizationFailed));
    assert_eq!(producer.send(&request.with_transactional_id(Some(unique("other")))), Err(InvalidProducerIdMapping));
}

#[test]
fn a_producer_cannot_write_outside_its_open_transaction() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    producer.write(&topic, 0, "a");

    let plain = Batch::of(["b"]).producer(producer.producer_id.0, producer.epoch, 1);
    assert_eq!(producer.client.produce(&topic, 0, &plain), Err(InvalidTxnState));
}

#[test]
fn an_unknown_partition_keeps_the_others_from_being_added() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);

    let reply = producer.client.call(3, &producer.add_request(&topic, &[0, 7]));
    let results = reply.results_by_topic_v3_and_below[0].results_by_partition.iter();
    let mut results: Vec<_> =
        results.map(|result| (result.partition_index, status(result.partition_error_code))).collect();
    results.sort_by_key(|(partition, _)| *partition);
    assert_eq!(results, [(0, Err(OperationNotAttempted)), (7, Err(UnknownTopicOrPartition))]);
    assert_eq!(producer.add(3, &Topic::unknown(), 0), Err(UnknownTopicOrPartition));
    assert_eq!(producer.describe().transaction_state.as_str(), "Empty");
}

#[test]
fn the_old_protocol_may_repeat_an_end_but_not_reverse_it_or_end_nothing() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    assert_eq!(producer.end(COMMIT), Err(InvalidTxnState));
    assert_eq!(producer.end(ABORT), Err(InvalidTxnState));

    producer.write(&topic, 0, "a");
    producer.end(COMMIT).unwrap();
    assert_eq!(producer.end(COMMIT), Ok(()));
    assert_eq!(producer.end(ABORT), Err(InvalidTxnState));
    assert_eq!(marker_epochs(&mut producer.client, &topic), [0]);

    producer.producer_id.0 += 1;
    assert_eq!(producer.end(COMMIT), Err(InvalidProducerIdMapping));
    assert_eq!(producer.add(3, &topic, 0), Err(InvalidProducerIdMapping));
}

#[test]
fn v2_raises_the_epoch_with_each_end_and_refuses_what_was_delayed() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    producer.write(&topic, 0, "a");
    let delayed =
        [0, 1].map(|partition| producer.produce_request(&topic, partition, Batch::of(["late"]), 1 - partition));
    producer.end(COMMIT).unwrap();

    assert_eq!((producer.epoch, marker_epochs(&mut producer.client, &topic)), (1, vec![1]));
    for request in delayed {
        assert_eq!(producer.send(&request), Err(InvalidProducerEpoch));
    }
    assert_eq!(producer.describe().transaction_state.as_str(), "CompleteCommit");
}

#[test]
fn v2_starts_each_partitions_sequence_at_zero_in_each_epoch() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    producer.client.produce(&topic, 0, &Batch::of(["plain"])).unwrap();
    assert_eq!(producer.send(&producer.produce_request(&topic, 0, Batch::of(["a"]), 5)), Err(OutOfOrderSequenceNumber));
    producer.write(&topic, 0, "a");
    producer.end(COMMIT).unwrap();

    assert_eq!(producer.send(&producer.produce_request(&topic, 0, Batch::of(["b"]), 1)), Err(OutOfOrderSequenceNumber));
    assert_eq!(producer.write(&topic, 0, "b"), 3);
}

#[test]
fn a_repeated_v2_end_is_answered_alike_until_the_next_transaction_begins() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    producer.write(&topic, 0, "a");
    let (commit, abort) = (producer.end_request(COMMIT), producer.end_request(ABORT));
    producer.end(COMMIT).unwrap();

    let again = producer.client.call(5, &commit);
    assert_eq!((status(again.error_code), again.producer_id, again.producer_epoch), (Ok(()), producer.producer_id, 1));
    assert_eq!(status(producer.client.call(5, &abort).error_code), Err(InvalidTxnState));

    producer.write(&topic, 0, "b");
    let late = producer.client.call(5, &commit);
    assert_eq!((status(late.error_code), late.producer_id.0, late.producer_epoch), (Err(ProducerFenced), -1, -1));
}

#[test]
fn v2_may_abort_an_empty_transaction_but_not_commit_one() {
    let broker = Broker::start();
    let mut producer = Transactor::new(&broker, Dialect::V2);

    assert_eq!(producer.end(COMMIT), Err(InvalidTxnState));
    assert_eq!((producer.end(ABORT), producer.end(ABORT), producer.epoch), (Ok(()), Ok(()), 2));
    assert_eq!(producer.end(COMMIT), Err(InvalidTxnState));
}

#[test]
fn pipelined_writes_keep_their_order_while_the_first_adds_its_partition() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    for sequence in 0..5 {
        for partition in [0, 1] {
            let request = producer.produce_request(&topic, partition, Batch::of([sequence.to_string()]), sequence);
            producer.client.send(12, &request);
        }
    }
    for index in 0..10 {
        let reply = producer.client.receive::<ProduceRequest>().responses.remove(0).partition_responses.remove(0);
        assert_eq!((status(reply.error_code), reply.base_offset), (Ok(()), index / 2));
    }
}

#[test]
fn the_next_transaction_can_begin_the_moment_the_last_is_answered() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    let mut other_connection = broker.client();
    for round in 1..=20 {
        producer.write(&topic, 0, "a");
        producer.client.send(3, &producer.end_request(COMMIT));
        // Whether this one decides the transaction, or meets it decided or complete, it waits for the markers.
        let repeated = status(other_connection.call(3, &producer.end_request(COMMIT)).error_code);
        let first = status(producer.client.receive::<EndTxnRequest>().error_code);
        if broker.differs(differences::TRANSACTION_COMPLETE_WHEN_ANSWERED) {
            assert_eq!((first, repeated), (Ok(()), Ok(())));
        } else {
            producer.wait_for_state("CompleteCommit");
        }
        assert_eq!(other_connection.fetch_committed(&topic, 0, 0).last_stable_offset, 2 * round);
    }
}

#[test]
fn a_write_that_races_with_the_end_of_its_transaction_never_leaves_one_open() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    let mut other_connection = broker.client();
    for _ in 0..20 {
        producer = producer.successor(&broker);
        producer.add(3, &topic, 0).unwrap();
        producer.client.send(3, &producer.end_request(ABORT));
        other_connection.call(10, &producer.produce_request(&topic, 0, Batch::of(["racing"]), 0));
        assert_eq!(status(producer.client.receive::<EndTxnRequest>().error_code), Ok(()));
        producer.wait_for_state("CompleteAbort");

        let fetched = producer.client.fetch_committed(&topic, 0, 0);
        assert_eq!(fetched.last_stable_offset, fetched.high_watermark);
    }
    assert_eq!(producer.client.read_committed(&topic, 0), [""; 0]);
}

#[test]
fn a_partitions_first_batch_names_its_own_transaction_and_cannot_overtake_a_refused_one() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    let [first, second] = [0, 1].map(|sequence| producer.produce_request(&topic, 0, Batch::of(["a"]), sequence));
    assert_eq!(producer.send(&first), Err(InvalidTxnState));
    producer.add(3, &topic, 0).unwrap();

    assert_eq!(producer.send(&second), Err(OutOfOrderSequenceNumber));
    assert_eq!(
        producer.send(&first.clone().with_transactional_id(Some(unique("other")))),
        Err(InvalidProducerIdMapping)
    );
    assert_eq!([first, second].map(|request| producer.send(&request)), [Ok(0), Ok(1)]);
}

#[test]
fn a_transactional_batch_without_a_transactional_id_fails_its_whole_request() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let mut request = produce_request(&topic, 1, Batch::of(["plain"]).encode());
    request.topic_data.extend(producer.produce_request(&topic, 0, Batch::of(["a"]), 0).topic_data);
    let results = producer.client.call(12, &request).responses.into_iter().flat_map(|topic| topic.partition_responses);
    assert_eq!(
        Vec::from_iter(results.map(|result| status(result.error_code))),
        [Err(TransactionalIdAuthorizationFailed); 2]
    );
}

#[test]
fn a_late_retry_may_stand_in_the_way_of_the_next_batch() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    producer.write(&topic, 0, "a");
    producer.end(COMMIT).unwrap();
    producer.wait_for_state("CompleteCommit");
    let [late, next] = [0, 1].map(|sequence| producer.produce_request(&topic, 0, Batch::of(["a"]), sequence));
    assert_eq!(producer.send(&late), Err(InvalidTxnState));
    producer.add(3, &topic, 0).unwrap();
    let expected = if broker.differs(differences::REFUSED_RETRY) { Ok(2) } else { Err(OutOfOrderSequenceNumber) };
    assert_eq!(producer.send(&next), expected);
}
