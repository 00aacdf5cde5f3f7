use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use uuid::Uuid;

use super::*;
use crate::model::Now;

const LOCK: Duration = Duration::from_secs(30);
const FIRST: Holder = Holder(1);
const SECOND: Holder = Holder(2);

/// One group on one partition whose log is batches of ten records.
struct Scenario {
    shares: Shares,
    journal: Vec<Record>,
    key: SharePartition,
    policy: Policy,
    log: Vec<Span>,
    now: Now,
    timer: Option<Instant>,
    dead_letters: Vec<DeadLetter>,
    wakes: usize,
}

impl Scenario {
    fn new(batches: i64) -> Self {
        let partition = TopicPartition { topic: TopicId(Uuid::max()), partition: 0 };
        let mut scenario = Self {
            shares: Shares::default(),
            journal: Vec::new(),
            key: SharePartition { group: "workers".into(), partition },
            policy: Policy {
                lock_duration_ms: LOCK.as_millis() as i32,
                delivery_limit: 5,
                max_locks: 100,
                renewable: true,
                dead_letters: false,
            },
            log: (0..batches).map(|batch| Span { offsets: 10 * batch..=10 * batch + 9, deliverable: true }).collect(),
            now: Now { instant: Instant::now(), wall_ms: 0 },
            timer: None,
            dead_letters: Vec::new(),
            wakes: 0,
        };
        scenario.run(scenario.shares.start_at(scenario.key.clone(), 0));
        scenario.wakes = 0;
        scenario
    }

    fn run<R>(&mut self, step: Step<Shares, R>) -> R {
        self.journal.extend(step.records.iter().cloned());
        step.records.into_iter().for_each(|record| self.shares.apply(record));
        step.changes.into_iter().for_each(|change| self.shares.change(change));
        step.timers.into_iter().for_each(|(_, deadline)| self.timer = deadline);
        for effect in step.effects {
            match effect {
                Effect::Available(_) => self.wakes += 1,
                Effect::DeadLetter(_, letters) => self.dead_letters.extend(letters),
            }
        }
        step.reply
    }

    fn demand(&mut self, demand: Demand) -> Vec<(RangeInclusive<i64>, i16)> {
        let Some(from) = self.shares.next_available(&self.key, &self.policy).unwrap() else { return Vec::new() };
        let spans: Vec<_> = self.log.iter().filter(|span| *span.offsets.end() >= from).cloned().collect();
        let acquired = self.run(self.shares.acquire(&self.key, from, &spans, demand, &self.policy, self.now).unwrap());
        acquired.into_iter().map(|acquired| (acquired.offsets, acquired.delivery_count)).collect()
    }

    fn fetch(&mut self, holder: Holder, max_records: usize) -> Vec<(RangeInclusive<i64>, i16)> {
        self.demand(Demand { holder, max_records, exact: false })
    }

    fn say(&mut self, holder: Holder, verdict: Verdict, offsets: RangeInclusive<i64>) -> Result<(), ShareError> {
        let acknowledgements = [Acknowledgement { offsets, verdicts: vec![verdict] }];
        let step = self.shares.acknowledge(&self.key, holder, &acknowledgements, &self.policy, self.now)?;
        self.run(step);
        Ok(())
    }

    fn advance(&mut self, elapsed: Duration) {
        self.now = self.now + elapsed;
        if self.timer.take_if(|deadline| *deadline <= self.now.instant).is_some() {
            self.run(self.shares.expire_locks(&self.key, &self.policy, self.now));
        }
    }

    fn restart(&mut self, from_snapshot: bool) {
        if from_snapshot {
            self.journal = self.shares.snapshot();
        }
        (self.shares, self.timer) = (Shares::default(), None);
        self.journal.iter().for_each(|record| self.shares.apply(record.clone()));
        self.run(self.shares.resume());
    }

    fn progress(&self) -> Progress {
        self.shares.progress(&self.key.group)[&self.key.partition]
    }
}

#[test]
fn members_get_different_records_rounded_to_batches_unless_they_ask_for_an_exact_count() {
    let mut group = Scenario::new(5);
    assert_eq!(group.fetch(FIRST, 11), [(0..=19, 1)]);
    assert_eq!(group.demand(Demand { holder: SECOND, max_records: 3, exact: true }), [(20..=22, 1)]);
    assert_eq!(group.fetch(FIRST, 1), [(23..=29, 1)]);
    assert_eq!(group.say(SECOND, Verdict::Accept, 19..=20), Err(ShareError::NotHeld(19)));
}

#[test]
fn a_released_record_comes_back_and_wakes_fetches_while_finished_ones_never_return() {
    for from_snapshot in [false, true] {
        let mut group = Scenario::new(1);
        group.fetch(FIRST, 10);
        group.say(FIRST, Verdict::Accept, 0..=2).unwrap();
        group.say(FIRST, Verdict::Reject, 6..=7).unwrap();
        assert_eq!(group.wakes, 0);
        group.say(FIRST, Verdict::Release, 3..=5).unwrap();
        assert_eq!((group.wakes, group.progress().start, group.progress().lag(10)), (1, 3, 5));

        group.restart(from_snapshot);
        assert_eq!(group.fetch(SECOND, 10), [(3..=5, 2), (8..=9, 1)]);
    }
}

#[test]
fn a_lock_expires_unless_it_is_renewed() {
    let mut group = Scenario::new(1);
    group.fetch(FIRST, 10);
    group.advance(LOCK - Duration::from_millis(1));
    assert_eq!(group.fetch(SECOND, 10), []);
    group.say(FIRST, Verdict::Renew, 0..=4).unwrap();

    group.advance(Duration::from_millis(1));
    assert_eq!(group.say(FIRST, Verdict::Accept, 5..=9), Err(ShareError::NotHeld(5)));
    group.advance(LOCK);
    assert_eq!(group.fetch(SECOND, 10), [(0..=9, 2)]);
}

#[test]
fn one_unfinished_record_holds_the_group_within_its_lock_limit() {
    let mut group = Scenario::new(20);
    assert_eq!(group.fetch(FIRST, 500), [(0..=99, 1)]);
    group.say(FIRST, Verdict::Accept, 1..=99).unwrap();
    assert_eq!(group.fetch(SECOND, 500), []);

    group.wakes = 0;
    group.say(FIRST, Verdict::Accept, 0..=0).unwrap();
    assert_eq!((group.wakes, group.fetch(SECOND, 500)), (1, vec![(100..=199, 1)]));
}

#[test]
fn failing_records_go_out_in_smaller_lots_and_end_as_dead_letters_even_across_a_restart() {
    let mut group = Scenario::new(1);
    group.policy.dead_letters = true;
    let mut lots = Vec::new();
    while group.dead_letters.is_empty() {
        let [(offsets, delivery)] = &group.fetch(FIRST, 10)[..] else { panic!("one range at a time") };
        group.say(FIRST, Verdict::Release, offsets.clone()).unwrap();
        lots.push((offsets.clone(), *delivery));
    }
    assert_eq!(lots, [(0..=9, 1), (0..=9, 2), (0..=9, 3), (0..=4, 4), (0..=0, 5)]);

    let letters = std::mem::take(&mut group.dead_letters);
    assert_eq!(letters, [DeadLetter { offset: 0, deliveries: 5, failure: Failure::DeliveryLimit }]);
    group.restart(false);
    assert_eq!((&group.dead_letters, group.progress().start), (&letters, 0));
    group.run(group.shares.finish_dead_letters(&group.key, &letters, &group.policy));
    assert_eq!(group.progress().start, 1);
}

#[test]
fn holes_and_aborted_batches_are_passed_over_however_long_they_are() {
    let mut group = Scenario::new(0);
    let far = 1 << 40;
    let spans = [(0..=9, true), (10..=19, false), (25..=29, true), (far..=far + 9, true)];
    group.log = spans.map(|(offsets, deliverable)| Span { offsets, deliverable }).into();

    assert_eq!(group.fetch(FIRST, 500), [(0..=9, 1), (25..=29, 1)]);
    group.say(FIRST, Verdict::Accept, 0..=9).unwrap();
    group.say(FIRST, Verdict::Accept, 25..=29).unwrap();
    assert_eq!(group.fetch(FIRST, 500), [(far..=far + 9, 1)]);
}

#[test]
fn whatever_happens_no_record_has_two_holders_or_returns_once_accepted_and_all_are_finished() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut group = Scenario::new(30);
        group.policy.delivery_limit = 1000;
        let mut held: [Vec<RangeInclusive<i64>>; 3] = Default::default();
        let mut accepted = BTreeSet::new();
        while group.progress().start < 300 {
            let member = random.usize(..held.len());
            let holder = Holder(member as u64);
            match random.u8(..40) {
                0 => {
                    group.restart(random.bool());
                    held = Default::default();
                }
                1 => {
                    group.advance(LOCK);
                    held = Default::default();
                }
                2 => {
                    group.run(group.shares.release_all(&group.key.group, holder, &group.policy));
                    held[member].clear();
                }
                3..18 => {
                    let demand = Demand { holder, max_records: random.usize(1..25), exact: random.bool() };
                    for (offsets, _) in group.demand(demand) {
                        let taken = |offset| {
                            accepted.contains(&offset) || held.concat().iter().any(|other| other.contains(&offset))
                        };
                        assert!(!offsets.clone().any(taken), "seed {seed}: {offsets:?}");
                        held[member].push(offsets);
                    }
                }
                choice => {
                    let Some(offsets) = held[member].pop() else { continue };
                    let verdict = if choice < 35 { Verdict::Accept } else { Verdict::Release };
                    assert_eq!(group.say(holder, verdict, offsets.clone()), Ok(()), "seed {seed}");
                    accepted.extend(offsets.filter(|_| verdict == Verdict::Accept));
                }
            }
        }
        assert_eq!(accepted.len(), 300, "seed {seed}");
    }
}
