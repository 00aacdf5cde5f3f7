use super::*;

#[test]
fn max_records_is_rounded_up_to_a_batch_unless_the_member_asks_for_exactly_that_many() {
    let broker = Broker::start();
    let mut member = Sharer::start(&broker, &[]);
    [3, 3, 3].into_iter().for_each(|count| member.produce(count));

    let reply = member.acquire_with(|request| request.with_max_records(2));
    assert_eq!((deliveries(&reply), reply.acquisition_lock_timeout_ms), (delivered(0..=2, 1), 30_000));
    let reply = member.acquire_with(|request| request.with_max_records(2).with_share_acquire_mode(1));
    assert_eq!(deliveries(&reply), delivered(3..=4, 1));
    let batches = Batch::decode_all(reply.responses[0].partitions[0].records.as_ref().unwrap());
    assert_eq!((batches.len(), batches[0].base_offset, batches[0].records.len()), (1, 3, 3));
}

#[test]
fn a_released_record_is_delivered_again_and_a_finished_one_never() {
    let broker = Broker::start();
    let mut first = holding(&broker, 5, &[]);
    let mut second = first.colleague(&broker);
    assert_eq!(second.poll(), []);
    assert_eq!(first.acknowledge(&[(0..=3, &[ACCEPT, RELEASE, REJECT, GAP])]), Ok(()));
    assert_eq!(second.acquire(), [(1, 2)]);
    assert_eq!(first.poll(), []);
}

#[test]
fn a_fetch_can_carry_acknowledgements() {
    let broker = Broker::start();
    let mut member = holding(&broker, 2, &[]);
    for expected in [Ok(()), Err(InvalidRecordState)] {
        let reply = member.fetch(&member.fetch_request(&[(1..=1, &[ACCEPT])])).unwrap();
        let partition = &reply.responses[0].partitions[0];
        assert_eq!((status(partition.error_code), status(partition.acknowledge_error_code)), (Ok(()), expected));
    }
}

#[test]
fn a_write_or_a_release_wakes_a_waiting_fetch() {
    let broker = Broker::start();
    let mut first = holding(&broker, 1, &[("share.record.lock.duration.ms", "60000")]);
    let mut second = first.colleague(&broker);
    assert_eq!(second.poll(), []);
    let mut expect_wake = |max_wait_ms, wake: &mut dyn FnMut(), expected| {
        second.client.send(2, &second.fetch_request(&[]).with_max_wait_ms(max_wait_ms));
        second.session_epoch += 1;
        wake();
        assert_eq!(deliveries(&second.client.receive::<ShareFetchRequest>()), [expected]);
    };
    expect_wake(FOREVER_MS, &mut || first.produce(1), (1, 1));
    let max_wait_ms = if broker.differs(differences::RELEASE_WAKES_FETCH) { FOREVER_MS } else { 3_000 };
    expect_wake(max_wait_ms, &mut || first.acknowledge(&[(0..=0, &[RELEASE])]).unwrap(), (0, 2));
}

#[test]
fn a_record_is_acknowledged_only_by_its_holder_in_ranges_that_make_sense() {
    let broker = Broker::start();
    let mut member = holding(&broker, 4, &[]);
    let mut other = member.colleague(&broker);
    other.poll();
    assert_eq!(other.acknowledge(&[(0..=0, &[ACCEPT])]), Err(InvalidRecordState));

    let reversed = std::ops::RangeInclusive::new(1, 0);
    let nonsense: [&[Acknowledgement]; 6] = [
        &[(reversed, &[ACCEPT])],
        &[(2..=3, &[ACCEPT]), (0..=1, &[ACCEPT])],
        &[(0..=9, &[ACCEPT])],
        &[(0..=0, &[9])],
        &[(0..=0, &[])],
        &[(0..=2, &[ACCEPT, ACCEPT])],
    ];
    for acknowledgements in nonsense {
        assert_eq!(member.acknowledge(acknowledgements), Err(InvalidRequest), "{acknowledgements:?}");
    }
    assert_eq!(member.acknowledge(&[(0..=0, &[ACCEPT]), (2..=2, &[ACCEPT])]), Ok(()));
    assert_eq!(member.acknowledge(&[(2..=2, &[ACCEPT])]), Err(InvalidRecordState));
    assert_eq!(member.acknowledge(&[(0..=0, &[RELEASE])]), Ok(()), "before the oldest unfinished record");
    assert_eq!(member.poll(), []);
}

#[test]
fn an_expired_lock_frees_the_record_and_a_late_acknowledgement_is_refused() {
    let broker = Broker::hasty();
    let mut late = holding(&broker, 1, &[("share.record.lock.duration.ms", "1000")]);
    let mut other = late.colleague(&broker);
    assert_eq!(other.acquire(), [(0, 2)]);
    assert_eq!(late.acknowledge(&[(0..=0, &[ACCEPT])]), Err(InvalidRecordState));
}

#[test]
fn renewing_restarts_the_lock_without_counting_a_delivery() {
    let broker = Broker::hasty();
    let mut member = holding(&broker, 2, &[("share.record.lock.duration.ms", "3000")]);
    let mut other = member.colleague(&broker);
    wait_until("the lock that is not renewed expires", || {
        assert_eq!(member.acknowledge(&[(0..=0, &[RENEW])]), Ok(()));
        other.poll() == [(1, 2)]
    });
    assert_eq!(member.acknowledge(&[(0..=0, &[RELEASE])]), Ok(()));
    assert_eq!(member.acquire(), [(0, 2)]);
}

#[test]
fn a_renewal_must_be_declared_acquires_nothing_and_can_be_forbidden() {
    let broker = Broker::start();
    let mut member = holding(&broker, 1, &[]);
    member.produce(1);
    let undeclared = member.acknowledge_request(&[(0..=0, &[RENEW])]).with_is_renew_ack(false);
    assert_eq!(status(member.client.call(2, &undeclared).responses[0].partitions[0].error_code), Err(InvalidRequest));
    member.session_epoch += 1;

    let renewal = member.fetch_request(&[(0..=0, &[RENEW])]).with_is_renew_ack(true);
    assert_eq!(member.fetch(&renewal).err(), Some(InvalidRequest));
    let reply = member.fetch(&renewal.with_min_bytes(0).with_max_bytes(0).with_max_records(0)).unwrap();
    assert_eq!((reply.responses[0].partitions[0].acknowledge_error_code, deliveries(&reply)), (0, vec![]));

    let mut forbidden = holding(&broker, 1, &[("share.renew.acknowledge.enable", "false")]);
    assert_eq!(forbidden.acknowledge(&[(0..=0, &[RENEW])]), Err(InvalidRecordState));
}

#[test]
fn nothing_is_acquired_too_far_beyond_the_oldest_unfinished_record() {
    let broker = Broker::start();
    let mut member = holding(&broker, 100, &[("share.partition.max.record.locks", "100")]);
    member.produce(10);
    member.acknowledge(&[(1..=99, &[ACCEPT])]).unwrap();
    assert_eq!(member.poll(), []);
    member.acknowledge(&[(0..=0, &[ACCEPT])]).unwrap();
    assert_eq!(member.acquire(), delivered(100..=109, 1));
}

#[test]
fn a_last_delivery_carries_one_record_which_is_finished_if_it_is_released_again() {
    let broker = Broker::start();
    let mut member = holding(&broker, 2, &[("share.delivery.count.limit", "3")]);
    member.acknowledge(&[(0..=1, &[RELEASE])]).unwrap();
    let mut seen = Vec::new();
    while seen.len() < 4 {
        let acquired = member.acquire();
        assert!(acquired.len() == 1 || acquired.iter().all(|&(_, count)| count < 3), "{acquired:?}");
        acquired.iter().for_each(|&(offset, _)| member.acknowledge(&[(offset..=offset, &[RELEASE])]).unwrap());
        seen.extend(acquired);
    }
    seen.sort_unstable();
    assert_eq!((seen, member.poll()), (vec![(0, 2), (0, 3), (1, 2), (1, 3)], vec![]));
}

#[test]
fn the_groups_isolation_level_decides_whether_aborted_and_open_records_are_delivered() {
    let broker = Broker::start();
    for (level, expected) in [("read_committed", &[2][..]), ("read_uncommitted", &[0, 2, 4])] {
        let mut member = Sharer::start(&broker, &[("share.isolation.level", level)]);
        let mut producer = Transactor::new(&broker, Dialect::V2);
        for outcome in [ABORT, COMMIT] {
            producer.write(&member.topic, 0, "ended");
            producer.end(outcome).unwrap();
        }
        producer.write(&member.topic, 0, "open");
        // The markers, at the odd offsets, may be among the acquired.
        let acquired = [member.acquire(), member.poll()].concat().into_iter().map(|(offset, _)| offset);
        assert_eq!(Vec::from_iter(acquired.filter(|offset| offset % 2 == 0)), expected);
    }
}

#[test]
fn deleted_records_are_skipped() {
    let broker = Broker::start();
    let mut member = holding(&broker, 2, &[]);
    member.acknowledge(&[(0..=1, &[RELEASE])]).unwrap();
    member.produce(1);
    member.client.delete_records(&member.topic, 0, 2).unwrap();
    assert_eq!(member.acquire(), [(2, 1)]);
}

#[test]
fn after_a_kill_a_member_carries_on_and_finished_records_stay_finished() {
    let mut broker = Broker::restartable(&[]);
    let mut member = holding(&broker, 4, &[]);
    member.acknowledge(&[(0..=2, &[ACCEPT, RELEASE, REJECT])]).unwrap();

    broker.restart();
    member.client = broker.client();
    member.client.settle_topic(&member.topic, 1);
    assert_eq!(member.beat(), Ok(()));
    assert_eq!(member.fetch(&member.fetch_request(&[])).err(), Some(ShareSessionNotFound));
    member.session_epoch = 0;
    // An acquisition is not stored, so the last record's first delivery does not count.
    assert_eq!([member.acquire(), member.poll()].concat(), [(1, 2), (3, 1)]);
}

#[test]
fn the_rest_of_a_batch_that_was_sent_in_part_is_known_but_not_held() {
    let broker = Broker::start();
    let mut member = Sharer::start(&broker, &[]);
    member.produce(3);
    member.acquire_with(|request| request.with_max_records(1).with_share_acquire_mode(1));
    let outcomes = [2, 3].map(|offset| member.acknowledge(&[(offset..=offset, &[ACCEPT])]));
    assert_eq!(outcomes, [Err(InvalidRecordState), Err(InvalidRequest)]);
}

#[test]
fn a_record_that_keeps_coming_back_may_be_kept_from_its_neighbours() {
    let broker = Broker::start();
    let mut member = holding(&broker, 4, &[]);
    for count in [2, 3] {
        member.acknowledge(&[(0..=0, &[RELEASE])]).unwrap();
        assert_eq!(member.acquire(), [(0, count)]);
    }
    member.acknowledge(&[(0..=3, &[RELEASE])]).unwrap();
    let neighbour = (!broker.differs(differences::SUSPECTS_GO_APART)).then_some((1, 2));
    assert_eq!(member.acquire(), Vec::from_iter([(0, 4)].into_iter().chain(neighbour)));
}
