use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTransaction;

use crate::support::*;

fn open_transaction(broker: &Broker) -> (Transactor, Topic) {
    let mut producer = Transactor::new(broker, Dialect::OLD);
    let topic = producer.client.create_topic(2);
    producer.write(&topic, 0, "a");
    (producer, topic)
}

pub fn init_producer_id(broker: &Broker, version: i16) {
    let mut producer = Transactor::new(broker, Dialect::OLD);
    assert_eq!(producer.client.init(version, &init_request(&producer.id, 1_000)), Ok((producer.producer_id, 1)));
}

pub fn add_partitions_to_txn(broker: &Broker, version: i16) {
    let (mut producer, topic) = open_transaction(broker);
    if version <= 3 {
        assert_eq!(producer.add(version, &topic, 1), Ok(()));
    } else {
        for (verify_only, expected) in [(true, [Ok(()), Err(TransactionAbortable)]), (false, [Ok(()), Ok(())])] {
            let transaction = AddPartitionsToTxnTransaction::default()
                .with_transactional_id(producer.id.clone())
                .with_producer_id(producer.producer_id)
                .with_verify_only(verify_only)
                .with_topics(vec![transaction_topic(&topic, &[0, 1])]);
            let request = AddPartitionsToTxnRequest::default().with_transactions(vec![transaction]);
            let mut result = producer.client.call(version, &request).results_by_transaction.remove(0);
            assert_eq!(result.transactional_id, producer.id);
            let mut partitions = result.topic_results.remove(0).results_by_partition;
            partitions.sort_by_key(|partition| partition.partition_index);
            assert_eq!(Vec::from_iter(partitions.iter().map(|result| status(result.partition_error_code))), expected);
        }
    }
    assert_eq!(producer.produce(&topic, 1, Batch::of(["b"])), Ok(0));
}

pub fn add_offsets_to_txn(broker: &Broker, version: i16) {
    let mut producer = Transactor::new(broker, Dialect::OLD);
    assert_eq!(producer.add_group(version, &unique("group")), Ok(()));
    assert_eq!(producer.describe().transaction_state.as_str(), "Ongoing");
}

pub fn txn_offset_commit(broker: &Broker, version: i16) {
    let (mut producer, topic) = open_transaction(broker);
    let group = unique("group");
    producer.dialect.offset_commit = version;
    producer.write_offset(&group, &topic, 1);
    producer.end(COMMIT).unwrap();
    assert_eq!(producer.client.stable_offset(&group, &topic), Ok(1));
}

pub fn end_txn(broker: &Broker, version: i16) {
    let (mut producer, topic) = open_transaction(broker);
    producer.dialect.end = version;
    producer.end(COMMIT).unwrap();
    assert_eq!(producer.client.read_committed(&topic, 0), ["a"]);
}

pub fn write_txn_markers(broker: &Broker, version: i16) {
    let (mut producer, topic) = open_transaction(broker);
    assert_eq!(producer.client.write_marker(version, producer.abort_marker(&topic, 0)), Ok(()));
    assert_eq!(producer.client.fetch_committed(&topic, 0, 0).last_stable_offset, 2);
}

pub fn describe_transactions(broker: &Broker, _version: i16) {
    let (mut producer, topic) = open_transaction(broker);
    assert_eq!(producer.describe().topics[0].topic, topic.name);
}

pub fn list_transactions(broker: &Broker, version: i16) {
    let (mut producer, _) = open_transaction(broker);
    let request = ListTransactionsRequest::default().with_producer_id_filters(vec![producer.producer_id]);
    let listed = producer.client.call(version, &request).transaction_states.remove(0);
    assert_eq!((listed.transactional_id, listed.transaction_state.as_str()), (producer.id, "Ongoing"));
}
