use std::collections::BTreeSet;
use std::sync::Arc;

use super::classic;
use super::scenario::{GROUP, Scenario, caller};
use crate::group::roster::{Beat, Heard, JOIN_EPOCH, STEP_OUT_EPOCH, Unit};
use crate::group::streams::{InternalTopic, StreamsBeat, Subtopology, Topology};
use crate::group::*;

pub const SESSION_MS: u64 = 45_000;
pub const LEAVE_EPOCH: i32 = -1;

/// A client that does as the protocol says.
pub struct Member {
    kind: Kind,
    pub caller: Caller,
    instance: Option<Id>,
    epoch: i32,
    pub owned: BTreeSet<Unit>,
}

impl Member {
    pub fn new(kind: Kind, number: u64) -> Self {
        Self {
            kind,
            caller: caller(&format!("client-{number}"), number),
            instance: None,
            epoch: JOIN_EPOCH,
            owned: BTreeSet::new(),
        }
    }

    /// Sends a heartbeat, and does not take the answer in.
    pub fn send(&self, group: &mut Scenario) -> Result<Heard, GroupError> {
        let changelog_topics = [("totals".into(), InternalTopic::default())].into();
        let part = Subtopology { source_topics: ["orders".into()].into(), changelog_topics, ..Subtopology::default() };
        let topology = Topology { epoch: 0, subtopologies: [("0".into(), part)].into() };
        let streams = StreamsBeat {
            topology: (self.epoch == JOIN_EPOCH).then(|| Arc::new(topology)),
            process: Some(format!("process-{}", self.caller.connection.0 % 3).into()),
            ..StreamsBeat::default()
        };
        let beat = Beat {
            instance: self.instance.clone(),
            rebalance_timeout_ms: Some(300_000),
            topics: (self.kind != Kind::Streams).then(|| ["orders".into()].into()),
            owned: (self.kind != Kind::Share).then(|| self.owned.clone()),
            streams: if self.kind == Kind::Streams { streams } else { StreamsBeat::default() },
            ..Beat::new(self.kind, GROUP, &self.caller.client.id, self.epoch, self.caller.clone())
        };
        group.decide(|groups, context| groups.beat(&beat, context))
    }

    pub fn beat(&mut self, group: &mut Scenario) {
        (self.epoch, self.owned) = match self.send(group) {
            Ok(heard) => (heard.epoch, heard.assignment.map_or(self.owned.clone(), BTreeSet::from_iter)),
            Err(GroupError::FencedEpoch { .. } | GroupError::UnknownMember) => (JOIN_EPOCH, BTreeSet::new()),
            Err(error) => panic!("{error}"),
        };
    }

    pub fn leave(self, group: &mut Scenario, epoch: i32) {
        Self { epoch, ..self }.beat(group);
    }
}

pub fn settle(group: &mut Scenario, members: &mut [Member]) {
    for _ in 0..6 {
        members.iter_mut().for_each(|member| member.beat(group));
    }
    assert_eq!(group.view().state, "Stable");
}

fn consumers<const N: usize>(partition_count: i32) -> (Scenario, [Member; N]) {
    let mut group = Scenario::new();
    group.topic("orders", partition_count);
    let mut members = std::array::from_fn(|number| Member::new(Kind::Consumer, number as u64));
    settle(&mut group, &mut members);
    (group, members)
}

#[test]
fn a_partition_moves_only_after_its_owner_has_let_go() {
    let (mut group, [mut first]) = consumers(2);
    let mut second = Member::new(Kind::Consumer, 1);
    second.beat(&mut group);
    first.beat(&mut group);
    second.beat(&mut group);
    assert_eq!((first.owned.len(), second.owned.len()), (1, 0), "the first has been told, but has not confirmed");

    first.beat(&mut group);
    second.beat(&mut group);
    assert_eq!((second.owned.len(), group.view().state), (1, "Stable"));
}

#[test]
fn heartbeats_are_quick_while_the_group_reconciles_and_write_nothing_once_it_has() {
    let (mut group, [first]) = consumers(2);
    let written = group.journal.len();
    assert_eq!((first.send(&mut group).unwrap().interval_ms, group.journal.len()), (100, written));
    assert_eq!(Member::new(Kind::Consumer, 1).send(&mut group).unwrap().interval_ms, 10);
    group.settings.strict = true;
    assert_eq!(first.send(&mut group).unwrap().interval_ms, 5_000);
}

#[test]
fn a_silent_member_loses_its_partitions_and_stays_out_after_a_restart() {
    let (mut group, [mut first, second]) = consumers(4);
    group.advance_ms(SESSION_MS - 1);
    first.beat(&mut group);
    assert_eq!(first.owned.len(), 2, "the session is still live");

    group.advance_ms(1);
    first.beat(&mut group);
    assert_eq!(first.owned.len(), 4);
    group.restart();
    assert_eq!(second.send(&mut group).unwrap_err(), GroupError::UnknownMember);
    assert_eq!(first.send(&mut group).unwrap().epoch, first.epoch);
}

#[test]
fn a_restarted_application_does_not_wait_for_its_predecessor() {
    let (mut group, [killed]) = consumers(4);
    group.close(&killed.caller, None);
    group.advance_ms(100);
    let mut restarted = Member::new(Kind::Consumer, 1);
    restarted.beat(&mut group);
    assert_eq!(restarted.owned.len(), 4);
}

#[test]
fn a_static_members_successor_takes_over_with_no_rebalance() {
    let mut group = Scenario::new();
    group.topic("orders", 4);
    let with_instance = |number| Member { instance: Some("one".into()), ..Member::new(Kind::Consumer, number) };
    let mut members = [with_instance(0), Member::new(Kind::Consumer, 1)];
    settle(&mut group, &mut members);
    let ([old, _], epoch, mut successor) = (members, group.view().generation, with_instance(2));
    assert_eq!(successor.send(&mut group).unwrap_err(), GroupError::UnreleasedInstance);

    let owned = old.owned.clone();
    old.leave(&mut group, STEP_OUT_EPOCH);
    successor.beat(&mut group);
    assert_eq!((successor.owned, successor.epoch), (owned, epoch));
    assert_eq!(group.causes().last().unwrap(), "static-return");
}

#[test]
fn added_partitions_are_assigned_at_the_next_heartbeat() {
    let (mut group, [mut only]) = consumers(2);
    group.topic("orders", 3).topic("unrelated", 1);
    only.beat(&mut group);
    assert_eq!(only.owned.len(), 3);
    assert_eq!(group.causes(), ["joined", "partitions-changed"]);
}

#[test]
fn a_live_classic_group_becomes_a_consumer_group_and_turns_back() {
    let (mut group, first, _) = classic::pair();
    let mut modern = Member::new(Kind::Consumer, 9);
    modern.beat(&mut group);
    assert_eq!(
        (group.view().kind, modern.owned.len()),
        (Kind::Consumer, 0),
        "the classic members still hold everything"
    );
    assert_eq!(first.heartbeat(&mut group), Ok(true));

    group.restart();
    modern.leave(&mut group, LEAVE_EPOCH);
    group.restart();
    assert_eq!((group.view().kind, group.view().state), (Kind::Classic, "PreparingRebalance"));
    assert_eq!(group.members(), ["first", "second"]);
}

#[test]
fn members_keep_their_partitions_while_the_machine_sleeps() {
    let (mut group, mut members) = consumers::<2>(4);
    let (before, entry_count) = (members.each_ref().map(|member| member.owned.clone()), group.journal.len());
    group.sleep_ms(8 * 3_600_000);
    group.advance_ms(SESSION_MS - 1);
    settle(&mut group, &mut members);
    assert_eq!((members.map(|member| member.owned), group.journal.len()), (before, entry_count));
}
