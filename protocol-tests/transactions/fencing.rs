//! Takeovers, timeouts and new epochs.

use super::*;

#[test]
fn a_takeover_aborts_the_open_transaction_and_lets_the_new_producer_commit() {
    let broker = Broker::start();
    for dialect in Dialect::BOTH {
        let (mut old, topic) = producer_and_topic(&broker, dialect);
        old.write(&topic, 0, "old");

        let mut new = old.successor(&broker);
        assert_eq!((new.producer_id, new.epoch), (old.producer_id, 2));
        assert_eq!(marker_epochs(&mut new.client, &topic), [1]);
        broker.expect_log(&["aborted the transaction", &old.id, "started again"]);

        new.write(&topic, 0, "new");
        new.end(COMMIT).unwrap();
        assert_eq!(new.client.read_committed(&topic, 0), ["new"]);
    }
}

#[test]
fn a_fenced_producer_is_told_so_in_the_code_that_its_request_version_knows() {
    let broker = Broker::start();
    let (mut old, topic) = producer_and_topic(&broker, Dialect::OLD);
    let group = unique("group");
    old.write(&topic, 0, "old");
    old.successor(&broker);

    for (version, code) in [(1, InvalidProducerEpoch), (2, ProducerFenced)] {
        assert_eq!(old.add(version, &topic, 0), Err(code));
        assert_eq!(old.add_group(version, &group), Err(code));
        assert_eq!(status(old.client.call(version, &old.end_request(COMMIT)).error_code), Err(code));
        assert_eq!(old.client.init(version + 2, &old.renew_request()), Err(code));
    }
    for dialect in Dialect::BOTH {
        old.dialect = dialect;
        assert_eq!(old.produce(&topic, 0, Batch::of(["late"])), Err(InvalidProducerEpoch));
        assert_eq!(old.produce(&topic, 1, Batch::of(["late"])), Err(InvalidProducerEpoch));
        let offset = old.offset_request(&group, &topic, 1);
        assert_eq!(old.send_offset(dialect.offset_commit, &offset), Err(InvalidProducerEpoch));
        assert_eq!(old.end(ABORT), Err(ProducerFenced));
    }
}

#[test]
fn a_fenced_producer_that_asks_for_a_new_epoch_is_refused() {
    let broker = Broker::start();
    let (mut old, topic) = producer_and_topic(&broker, Dialect::OLD);
    let mut new = old.successor(&broker);
    new.write(&topic, 0, "new");

    assert_eq!(old.client.init(4, &old.renew_request()), Err(ProducerFenced));
    let is_undisturbed = broker.differs(differences::FENCED_PRODUCER_ABORTS_NOTHING);
    assert_eq!(new.end(COMMIT), if is_undisturbed { Ok(()) } else { Err(ProducerFenced) });
}

#[test]
fn a_running_producer_gets_one_new_epoch_however_often_it_asks() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    let renewal = producer.renew_request();
    assert_eq!(producer.client.init(4, &renewal), Ok((producer.producer_id, 1)));
    assert_eq!(producer.client.init(4, &renewal), Ok((producer.producer_id, 1)));

    producer.epoch = 1;
    producer.write(&topic, 0, "abandoned");
    assert_eq!(producer.client.init(4, &producer.renew_request()), Ok((producer.producer_id, 2)));
    producer.epoch = 2;
    producer.write(&topic, 0, "kept");
    producer.end(COMMIT).unwrap();
    assert_eq!(producer.client.read_committed(&topic, 0), ["kept"]);
}

#[test]
fn a_producer_whose_id_the_broker_does_not_know_starts_over() {
    let broker = Broker::start();
    let request = init_request(&unique("forgotten"), FOREVER_MS).with_producer_id(ProducerId(1 << 60));
    let (producer_id, epoch) = broker.client().init(4, &request.with_producer_epoch(9)).unwrap();
    assert_eq!((producer_id == 1 << 60, epoch), (false, 0));
}

#[test]
fn a_transaction_that_times_out_is_aborted_and_its_producer_may_carry_on() {
    let broker = Broker::hasty();
    for (dialect, refusal) in [(Dialect::OLD, ProducerFenced), (Dialect::V2, InvalidTxnState)] {
        let mut producer = Transactor::start(&broker, dialect, &unique("slow"), 1);
        let topic = producer.client.create_topic(1);
        producer.add(3, &topic, 0).unwrap();
        producer.wait_for_state("CompleteAbort");
        broker.expect_log(&["aborted the transaction", &producer.id, "transaction.timeout.ms"]);

        assert_eq!(marker_epochs(&mut producer.client, &topic), [1]);
        assert_eq!(producer.produce(&topic, 0, Batch::of(["late"])), Err(InvalidProducerEpoch));
        assert_eq!(producer.end(COMMIT), Err(refusal));
        assert_eq!(producer.client.init(4, &producer.renew_request()), Ok((producer.producer_id, 1)));
    }
}
