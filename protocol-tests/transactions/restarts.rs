//! Transactions across SIGKILL.

use super::*;

#[test]
fn after_a_kill_open_transactions_carry_on_and_ended_ones_stay_ended() {
    let mut broker = Broker::restartable(&[]);
    let [mut open, mut answered, mut unanswered] = [Dialect::OLD, Dialect::V2, Dialect::V2].map(|dialect| {
        let (mut producer, topic) = producer_and_topic(&broker, dialect);
        let group = unique("group");
        producer.write(&topic, 0, "a");
        producer.write(&topic, 1, "b");
        producer.write_offset(&group, &topic, 7);
        (producer, topic, group)
    });
    let earlier_id = broker.client().new_producer_id();
    assert_eq!(status(answered.0.client.call(5, &answered.0.end_request(COMMIT)).error_code), Ok(()));
    unanswered.0.client.send(5, &unanswered.0.end_request(COMMIT));

    broker.restart();
    for (producer, topic, _) in [&mut open, &mut answered, &mut unanswered] {
        producer.client = broker.client();
        producer.client.settle_topic(topic, 2);
    }
    assert!(broker.client().new_producer_id() > earlier_id);

    let (producer, topic, group) = &mut open;
    assert_eq!(producer.client.fetch_committed(topic, 0, 0).last_stable_offset, 0);
    assert_eq!(producer.client.stable_offset(group, topic), Err(UnstableOffsetCommit));
    assert_eq!(producer.send(&producer.produce_request(topic, 0, Batch::of(["a"]), 0)), Ok(0), "a retry is known");
    producer.end(COMMIT).unwrap();

    answered.0.wait_for_state("CompleteCommit");
    let producer = &mut unanswered.0;
    wait_until("the repeated commit succeeds", || producer.end(COMMIT).is_ok());

    for (mut producer, topic, group) in [open, answered, unanswered] {
        assert_eq!(
            [0, 1].map(|partition| producer.client.read_committed(&topic, partition)),
            [["a"], ["b"]],
            "{topic:?}"
        );
        assert_eq!(producer.client.stable_offset(&group, &topic), Ok(7));
    }
}
