//! Idempotent producers: retries, sequences and epochs.

use crate::support::*;

struct Producer {
    client: Client,
    topic: Topic,
    id: i64,
}

impl Producer {
    fn new(broker: &Broker) -> Self {
        let mut client = broker.client();
        Self { topic: client.create_topic(1), id: client.new_producer_id(), client }
    }

    fn send(&mut self, epoch: i16, sequence: i32, count: usize) -> Result<i64, ResponseError> {
        self.client.produce(&self.topic, 0, &Batch::of(vec!["record"; count]).producer(self.id, epoch, sequence))
    }

    fn is_remembered(&mut self) -> bool {
        let reply = self.client.call(0, &describe_producers_request(&self.topic, 0));
        reply.topics[0].partitions[0].active_producers.iter().any(|state| state.producer_id.0 == self.id)
    }
}

#[test]
fn a_retry_of_one_of_the_last_five_batches_gets_its_original_offset() {
    let broker = Broker::start();
    let mut producer = Producer::new(&broker);
    for sequence in [0, 2, 4, 6, 8, 10] {
        assert_eq!(producer.send(0, sequence, 2), Ok(sequence.into()));
    }
    assert_eq!(producer.send(0, 10, 2), Ok(10));
    assert_eq!(producer.send(0, 2, 2), Ok(2));
    assert_eq!(producer.send(0, 0, 2), Err(OutOfOrderSequenceNumber), "the sixth is forgotten");
    assert_eq!(producer.send(0, 10, 3), Err(OutOfOrderSequenceNumber), "an overlap is no retry");
    assert_eq!(producer.client.list_offset(&producer.topic, 0, LATEST), Ok(12));
}

#[test]
fn a_gap_is_refused_with_the_real_log_start() {
    let broker = Broker::start();
    let mut producer = Producer::new(&broker);
    producer.send(0, 0, 2).unwrap();
    producer.client.delete_records(&producer.topic, 0, 1).unwrap();
    let reply =
        producer.client.produce_bytes(&producer.topic, 0, Batch::of(["a"]).producer(producer.id, 0, 3).encode());
    assert_eq!(status(reply.error_code), Err(OutOfOrderSequenceNumber));
    assert_eq!((reply.base_offset, reply.log_start_offset), (-1, 1));
    assert_eq!(producer.send(0, 2, 1), Ok(2));
}

#[test]
fn an_unknown_producer_may_start_at_any_sequence() {
    let broker = Broker::start();
    let mut producer = Producer::new(&broker);
    assert_eq!(producer.send(3, 41, 1), Ok(0));
    assert_eq!(producer.send(3, 42, 1), Ok(1));
}

#[test]
fn a_new_epoch_starts_at_sequence_zero_and_fences_the_old() {
    let broker = Broker::start();
    let mut producer = Producer::new(&broker);
    producer.send(0, 0, 1).unwrap();
    assert_eq!(producer.send(1, 1, 1), Err(OutOfOrderSequenceNumber));
    assert_eq!(producer.send(1, 0, 1), Ok(1));
    assert_eq!(producer.send(0, 1, 1), Err(InvalidProducerEpoch));
    assert_eq!(producer.send(0, 0, 1), Err(InvalidProducerEpoch), "even for a retry");
}

#[test]
fn sequences_wrap_between_and_inside_batches() {
    let broker = Broker::start();
    for (count, next_sequence) in [(2, 0), (5, 3)] {
        let mut producer = Producer::new(&broker);
        assert_eq!(producer.send(0, i32::MAX - 1, count), Ok(0));
        assert_eq!(producer.send(0, next_sequence, 1), Ok(count as i64));
        assert_eq!(producer.send(0, i32::MAX - 1, count), Ok(0));
    }
}

#[test]
fn a_producer_is_described_with_its_last_write() {
    let broker = Broker::start();
    let Producer { mut client, topic, id } = Producer::new(&broker);
    let batch = Batch::of(["a", "b", "c"]).producer(id, 2, 10);
    client.produce(&topic, 0, &batch).unwrap();

    let reply = client.call(0, &describe_producers_request(&topic, 0));
    let [state] = &reply.topics[0].partitions[0].active_producers[..] else { panic!("{reply:?}") };
    assert_eq!((state.producer_id.0, state.producer_epoch, state.last_sequence), (id, 2, 12));
    assert_eq!(state.last_timestamp, batch.max_timestamp);
    assert_eq!((state.coordinator_epoch, state.current_txn_start_offset), (-1, -1));

    let unknown = client.call(0, &describe_producers_request(&topic, 1));
    assert_eq!(status(unknown.topics[0].partitions[0].error_code), Err(UnknownTopicOrPartition));
}

#[test]
fn an_idle_producer_is_forgotten_and_may_then_go_on() {
    let broker = Broker::with(CUSTOMISED);
    let mut producer = Producer::new(&broker);
    producer.send(0, 0, 1).unwrap();
    wait_until("the producer expires", || !producer.is_remembered());
    assert_eq!(producer.send(0, 7, 1), Ok(1));
}

#[test]
fn a_wiped_broker_does_not_repeat_producer_ids() {
    let [first, second] = [Broker::start(), Broker::with(CUSTOMISED)];
    let ids = [&first, &second].map(|broker| broker.client().new_producer_id());
    if first.differs(differences::PRODUCER_IDS) {
        assert_ne!(ids[0], ids[1]);
    } else {
        assert!(ids.iter().all(|id| *id < 1_000), "both count from 0, beside other tests: {ids:?}");
    }
}

#[test]
fn a_retry_is_answered_with_the_timestamp_of_its_original() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (topic, batch) = (client.create_topic(1), Batch::of(["a"]).producer(client.new_producer_id(), 0, 0));
    let times_ms = [(); 2].map(|()| client.produce_bytes(&topic, 0, batch.encode()).log_append_time_ms);
    assert_eq!(times_ms, [-1, batch.max_timestamp]);
}

#[test]
fn batches_without_an_epoch_set_no_sequence() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (topic, producer_id) = (client.create_topic(1), client.new_producer_id());
    let offsets = [(-1, 0), (-1, 7), (0, 3), (0, 9)]
        .map(|(epoch, sequence)| client.produce(&topic, 0, &Batch::of(["a"]).producer(producer_id, epoch, sequence)));
    assert_eq!(offsets, [Ok(0), Ok(1), Ok(2), Err(OutOfOrderSequenceNumber)]);
}
