mod scenario;

use std::collections::{BTreeSet, HashSet};

use self::scenario::{ID, Scenario, TIMEOUT_MS, claim, partition};
use super::Protocol::{Old, V2};
use super::TransactionError::{
    Completing, Fenced, InvalidId, InvalidTimeout, NotAdded, NothingToEnd, UnknownId, WrongProducerId,
};
use super::{Effect, Event, Filter, Init, Members};
use crate::model::Outcome::{Abort, Commit};
use crate::model::Producer;

fn at_epoch(producer: Producer, epoch: i16) -> Producer {
    Producer { epoch, ..producer }
}

/// A producer in the last epoch that its id has.
fn exhausted(broker: &mut Scenario) -> Producer {
    let producer = (0..i16::MAX).map(|_| broker.start()).last().unwrap();
    assert_eq!(producer.epoch, 32766);
    producer
}

#[test]
fn a_producer_id_is_never_given_twice_across_restarts_and_wipes() {
    let mut broker = Scenario::new();
    let mut ids: Vec<_> = (0..1_500).map(|_| broker.idempotent_producer().id).collect();
    assert_eq!(broker.journal.len(), 2, "one record reserves a block");

    broker.now.wall_ms -= 60_000;
    broker.restart();
    ids.push(broker.idempotent_producer().id);

    let mut wiped = Scenario::new();
    wiped.advance_ms(3);
    ids.push(wiped.idempotent_producer().id);
    assert!(ids.is_sorted_by(|earlier, later| earlier < later));
}

#[test]
fn an_id_or_timeout_out_of_range_is_refused() {
    let mut broker = Scenario::new();
    let mut init =
        |transactional_id: &str, timeout_ms| broker.init(Init { transactional_id, timeout_ms, current: None });

    assert_eq!(init("", 1), Err(InvalidId));
    assert_eq!(init(&"x".repeat(32_768), 1), Err(InvalidId));
    assert_eq!(init(ID, 0), Err(InvalidTimeout));
    assert_eq!(init(ID, 900_001), Err(InvalidTimeout));
    assert!(init(ID, 900_000).is_ok());
}

#[test]
fn the_old_protocol_keeps_its_epoch_and_writes_only_where_it_has_added() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    let orders = || Members::partitions([partition(1, 0)]);
    assert_eq!(broker.enter(producer, orders(), Old), Err(NotAdded));

    broker.add(producer, orders()).unwrap();
    assert_eq!(broker.enter(producer, orders(), Old), Ok(()));
    assert_eq!(broker.enter(producer, Members::group("billing"), Old), Err(NotAdded));

    assert_eq!(broker.end(producer, Commit, Old), Ok(producer));
    assert_eq!(broker.markers(), [(Commit, producer)]);
    assert_eq!(broker.enter(producer, orders(), Old), Err(NotAdded));
}

#[test]
fn the_old_protocol_may_repeat_an_end_but_not_reverse_it_or_end_nothing() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    assert_eq!(broker.end(producer, Abort, Old), Err(NothingToEnd));

    broker.begin(producer);
    broker.end(producer, Abort, Old).unwrap();
    assert_eq!(broker.end(producer, Abort, Old), Ok(producer));
    assert_eq!(broker.end(producer, Commit, Old), Err(NothingToEnd));
    assert_eq!(broker.end(Producer { id: 7, epoch: 0 }, Abort, Old), Err(WrongProducerId));
    assert_eq!(broker.markers().len(), 1);
}

#[test]
fn adding_again_writes_nothing() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    broker.begin(producer);
    let written = (broker.journal.len(), broker.effects.len());

    broker.begin(producer);
    assert_eq!((broker.journal.len(), broker.effects.len()), written);
}

#[test]
fn v2_adds_by_writing_and_ends_each_transaction_with_its_epoch() {
    let mut broker = Scenario::new();
    let first = broker.start();
    broker.enter(first, Members::group("billing"), V2).unwrap();

    let second = broker.end(first, Commit, V2).unwrap();
    assert_eq!(second, at_epoch(first, 1));
    assert_eq!(broker.markers(), [(Commit, second)]);
    assert_eq!(broker.enter(first, Members::group("billing"), V2), Err(Fenced), "a delayed write begins nothing");
}

#[test]
fn a_repeated_v2_end_is_answered_alike_until_the_next_transaction_begins() {
    let mut broker = Scenario::new();
    let first = broker.start();
    broker.begin(first);
    let second = broker.end(first, Commit, V2).unwrap();

    broker.restart();
    assert_eq!(broker.end(first, Commit, V2), Ok(second));
    assert_eq!(broker.end(first, Abort, V2), Err(NothingToEnd));

    broker.begin(second);
    assert_eq!(broker.end(first, Commit, V2), Err(Fenced));
}

#[test]
fn v2_may_abort_an_empty_transaction_but_not_commit_one() {
    let mut broker = Scenario::new();
    let first = broker.start();

    assert_eq!(broker.end(first, Commit, V2), Err(NothingToEnd));
    assert_eq!(broker.end(first, Abort, V2), Ok(at_epoch(first, 1)));
    assert_eq!(broker.end(at_epoch(first, 1), Abort, V2), Ok(at_epoch(first, 2)));
    assert_eq!(broker.describe().state, "CompleteAbort");
}

#[test]
fn a_takeover_aborts_the_open_transaction_and_fences_its_producer() {
    let mut broker = Scenario::new();
    let old = broker.start();
    broker.begin(old);

    let new = broker.start();
    assert_eq!(new, at_epoch(old, 2));
    assert_eq!(broker.markers(), [(Abort, at_epoch(old, 1))]);
    assert_eq!(broker.events, [Event::TakenOver { id: ID.into() }]);

    broker.begin(new);
    assert_eq!(broker.end(old, Commit, Old), Err(Fenced));
    assert_eq!(broker.end(old, Abort, V2), Err(Fenced));
    assert_eq!(broker.renew(old), Err(Fenced));
    assert_eq!(broker.describe().state, "Ongoing", "the fenced producer cannot disturb its successor");
}

#[test]
fn a_repeated_renewal_gets_the_same_epoch() {
    let mut broker = Scenario::new();
    let first = broker.start();
    broker.begin(first);

    assert_eq!(broker.renew(first), Ok(at_epoch(first, 1)));
    assert_eq!(broker.renew(first), Ok(at_epoch(first, 1)));
    assert_eq!(broker.renew(at_epoch(first, 1)), Ok(at_epoch(first, 2)));
    assert_eq!(broker.renew(first), Err(Fenced));
}

#[test]
fn the_last_epoch_ends_in_a_new_producer_id() {
    let mut broker = Scenario::new();
    let last = exhausted(&mut broker);
    broker.begin(last);

    let next = broker.end(last, Commit, V2).unwrap();
    assert_eq!((next.id > last.id, next.epoch), (true, 0));
    assert_eq!(broker.markers(), [(Commit, at_epoch(last, i16::MAX))]);

    broker.restart();
    assert_eq!(broker.end(last, Commit, V2), Ok(next));
    assert_eq!(broker.add(last, Members::group("billing")), Err(WrongProducerId));
}

#[test]
fn a_takeover_in_the_last_epoch_still_fences() {
    let mut broker = Scenario::new();
    let last = exhausted(&mut broker);
    broker.begin(last);

    assert_ne!(broker.start().id, last.id);
    assert_eq!(broker.markers(), [(Abort, at_epoch(last, i16::MAX))]);
    assert_eq!(broker.renew(last), Err(Fenced));
}

#[test]
fn a_transaction_times_out_from_its_start_even_across_a_restart() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    broker.begin(producer);
    broker.advance_ms(TIMEOUT_MS - 1);
    broker.add(producer, Members::group("billing")).unwrap();
    broker.restart();
    broker.advance_ms(0);
    assert_eq!(broker.describe().state, "Ongoing");

    broker.advance_ms(1);
    assert_eq!(broker.markers(), [(Abort, at_epoch(producer, 1))]);
    assert_eq!(broker.events, [Event::TimedOut { id: ID.into(), timeout_ms: TIMEOUT_MS }]);
    assert_eq!(broker.end(producer, Commit, Old), Err(Fenced));
    assert_eq!(broker.end(producer, Commit, V2), Err(NothingToEnd));
    assert_eq!(broker.renew(producer), Ok(at_epoch(producer, 1)), "a slow producer may carry on");
}

#[test]
fn in_strict_mode_a_timeout_waits_for_kafkas_next_scan() {
    let mut broker = Scenario::new();
    broker.settings.strict = true;
    let producer = broker.start();
    broker.begin(producer);

    broker.advance_ms(TIMEOUT_MS);
    assert_eq!(broker.describe().state, "Ongoing");
    broker.advance_ms(10_000);
    assert_eq!(broker.describe().state, "CompleteAbort");
}

#[test]
fn an_idle_id_expires_and_its_producer_can_start_over() {
    let mut broker = Scenario::new();
    let week_ms = broker.settings.transactional_id_expiration_ms;
    let producer = broker.start();
    broker.advance_ms(week_ms - 1);
    broker.begin(producer);
    broker.end(producer, Commit, Old).unwrap();
    broker.advance_ms(week_ms - 1);
    assert_eq!(broker.describe().state, "CompleteCommit");

    broker.advance_ms(1);
    broker.restart();
    assert_eq!(broker.state.describe(ID), Err(UnknownId));
    assert_eq!(broker.add(producer, Members::group("billing")), Err(WrongProducerId));
    assert_ne!(broker.renew(producer).unwrap().id, producer.id);
}

#[test]
fn an_open_transaction_survives_a_restart_and_commits() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    broker.begin(producer);
    let admitted = std::mem::take(&mut broker.effects);

    broker.restart();
    assert_eq!(broker.effects, admitted);
    broker.end(producer, Commit, Old).unwrap();
    assert_eq!(broker.completed[0].partitions, BTreeSet::from([partition(1, 0)]));
}

#[test]
fn a_decided_transaction_holds_requests_back_and_is_completed_after_a_restart() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    broker.begin(producer);
    let ended = broker.decide(producer, Commit, V2).unwrap();
    assert_eq!(broker.describe().state, "PrepareCommit");
    assert_eq!(broker.add(ended.next, Members::group("billing")), Err(Completing));
    assert_eq!(broker.renew(producer), Err(Completing));

    broker.restart();
    assert!(matches!(broker.effects[..], [Effect::Admit(..)]));
    broker.advance_ms(0);
    assert_eq!(broker.completed, Vec::from_iter(ended.completion));
    assert_eq!(broker.end(producer, Commit, V2), Ok(ended.next));
}

#[test]
fn a_late_report_of_markers_does_not_complete_the_next_transaction() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    broker.begin(producer);
    broker.end(producer, Commit, Old).unwrap();
    broker.begin(producer);
    broker.decide(producer, Commit, Old).unwrap();

    broker.complete(broker.completed[0].clone());
    assert_eq!(broker.describe().state, "PrepareCommit");
}

#[test]
fn a_transaction_goes_on_without_a_deleted_topic() {
    let mut broker = Scenario::new();
    let producer = broker.start();
    broker.add(producer, Members::partitions([partition(1, 0), partition(2, 0), partition(1, 1)])).unwrap();

    broker.state.forget_topic(partition(1, 0).topic);
    assert_eq!(broker.state.members(claim(producer)), Ok(&Members::partitions([partition(2, 0)])));
    assert_eq!(broker.end(producer, Commit, Old), Ok(producer));
}

#[test]
fn a_listing_applies_all_its_filters() {
    let mut broker = Scenario::new();
    let idle = broker.init(Init { transactional_id: "audit", timeout_ms: 1, current: None }).unwrap();
    let busy = broker.start();
    broker.begin(busy);
    broker.advance_ms(10);
    let list = |filter| Vec::from_iter(broker.state.list(&filter, broker.now).iter().map(|found| found.producer));
    let ongoing = || Filter { states: HashSet::from(["Ongoing".into()]), ..Filter::default() };

    assert_eq!(list(Filter::default()), [idle, busy]);
    assert_eq!(list(Filter { older_than_ms: Some(9), ..ongoing() }), [busy]);
    assert_eq!(list(Filter { older_than_ms: Some(10), ..ongoing() }), []);
    assert_eq!(list(Filter { producer_ids: HashSet::from([idle.id]), ..ongoing() }), []);
    assert_eq!(list(Filter { id_pattern: "au.*".to_owned().try_into().ok(), ..Filter::default() }), [idle]);
}
