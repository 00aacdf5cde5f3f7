use std::collections::BTreeSet;

use bytes::BufMut;
use kafka_protocol::messages::ConsumerProtocolSubscription;
use kafka_protocol::messages::consumer_protocol_subscription::TopicPartition as Owned;
use kafka_protocol::protocol::{Encodable, StrBytes};
use uuid::Uuid;

use super::scenario::{GROUP, Scenario, caller};
use crate::group::classic::{Join, Leaver, Sync};
use crate::group::embedded::Assignment;
use crate::group::*;
use crate::model::Outcome;

const SESSION_MS: u64 = 10_000;
const POLL_INTERVAL_MS: u64 = 30_000;

/// A consumer of `orders`.
pub struct Consumer {
    join: Join,
    generation: i32,
    waiting: Option<Token>,
}

impl Consumer {
    fn new(name: &str, connection: u64) -> Self {
        let join = Join {
            group: GROUP.into(),
            member: "".into(),
            instance: None,
            caller: caller(name, connection),
            session_timeout_ms: SESSION_MS as i32,
            rebalance_timeout_ms: POLL_INTERVAL_MS as i32,
            protocol_type: "consumer".into(),
            protocols: Vec::new(),
            reason: None,
            asks_for_id: false,
            can_skip_assignment: true,
            learns_topics_late: false,
            nonce: Uuid::from_u128(connection.into()),
        };
        Self { join, generation: -1, waiting: None }
    }

    fn claim(&self) -> Claim<'_> {
        Claim { group: GROUP, member: &self.join.member, instance: None, generation: self.generation }
    }

    /// Joins while it keeps `owned`.
    fn join(&mut self, group: &mut Scenario, owned: &[i32]) {
        let orders = StrBytes::from_static_str("orders");
        let owned = vec![Owned::default().with_topic(orders.clone().into()).with_partitions(owned.into())];
        let mut metadata = Vec::new();
        metadata.put_i16(1);
        ConsumerProtocolSubscription::default()
            .with_topics(vec![orders])
            .with_owned_partitions(owned)
            .encode(&mut metadata, 1)
            .unwrap();
        self.join.protocols = vec![("sticky".into(), metadata.into())];
        let token = *self.waiting.insert(group.token());
        group.run(group.groups.join(&self.join, token, group.context()));
    }

    /// Whether its join has been answered.
    fn has_joined(&mut self, group: &mut Scenario) -> bool {
        let Some(joined) = group.joins.remove(&self.waiting.unwrap()).map(Result::unwrap) else { return false };
        (self.join.member, self.generation) = (joined.member, joined.generation);
        true
    }

    fn sync(&self, group: &mut Scenario, shares: &[(&Consumer, &[i32])]) -> Token {
        let bytes = |partitions: &[i32]| {
            Assignment::write(&partitions.iter().map(|index| ("orders".into(), *index)).collect(), 1)
        };
        let sync = Sync {
            claim: self.claim(),
            connection: self.join.caller.connection,
            protocol_type: None,
            protocol: None,
            assignments: shares.iter().map(|(member, partitions)| (&*member.join.member, bytes(partitions))).collect(),
            can_wait_for_second_round: true,
        };
        let token = group.token();
        group.decide(|groups, context| groups.sync(&sync, token, context)).unwrap();
        token
    }

    /// Whether it is told to join again.
    pub fn heartbeat(&self, group: &mut Scenario) -> Result<bool, GroupError> {
        group
            .decide(|groups, context| groups.heartbeat(self.claim(), self.join.caller.connection, context))
            .map(|held| held.is_none())
    }

    fn leave(&self, group: &mut Scenario) {
        let leaver = Leaver { member: &self.join.member, instance: None, reason: None };
        assert_eq!(
            group.decide(|groups, context| groups.leave(GROUP, &[leaver], self.join.caller.connection, context)),
            Ok(vec![Ok(())])
        );
    }

    fn commit(&self, group: &mut Scenario, producer_id: Option<i64>, offset: i64) {
        let itself = Committer::Consumer { connection: self.join.caller.connection, knows_epochs: true };
        let committer = producer_id.map_or(itself, |producer_id| Committer::Transaction { producer_id });
        let commit = Commit {
            partition: group.partition("orders", 0),
            offset,
            leader_epoch: -1,
            metadata: "",
            retention_ms: None,
        };
        group.decide(|groups, context| groups.commit(self.claim(), committer, &[commit], context)).unwrap();
    }
}

/// Two members that hold three partitions each.
pub fn pair() -> (Scenario, Consumer, Consumer) {
    let mut group = Scenario::new();
    group.topic("orders", 6);
    let (mut first, mut second) = (Consumer::new("first", 1), Consumer::new("second", 2));
    first.join(&mut group, &[]);
    second.join(&mut group, &[]);
    group.advance_ms(20);
    assert!(first.has_joined(&mut group) && second.has_joined(&mut group));
    first.sync(&mut group, &[(&first, &[0, 1, 2]), (&second, &[3, 4, 5])]);
    second.sync(&mut group, &[]);
    (group, first, second)
}

fn committed(group: &Scenario) -> Option<i64> {
    let fetched = group.groups.fetch_offsets(Claim::outsider(GROUP), None).unwrap();
    fetched.into_values().next().map(|fetched| fetched.committed.unwrap().offset)
}

#[test]
fn a_new_group_waits_20_ms_after_each_join_and_200_ms_at_most() {
    let (mut group, mut first) = (Scenario::new(), Consumer::new("first", 0));
    first.join(&mut group, &[]);
    for connection in 1..=10 {
        group.advance_ms(19);
        assert!(!first.has_joined(&mut group));
        Consumer::new("later", connection).join(&mut group, &[]);
    }
    group.advance_ms(10);
    assert!(first.has_joined(&mut group));
    assert_eq!((first.generation, group.members().len()), (1, 11));
}

#[test]
fn a_new_group_waits_the_whole_200_ms_for_a_member_that_learns_its_topics_late() {
    let (mut group, mut first) = (Scenario::new(), Consumer::new("first", 0));
    first.join.learns_topics_late = true;
    first.join(&mut group, &[]);
    group.advance_ms(199);
    assert!(!first.has_joined(&mut group));
    group.advance_ms(1);
    assert!(first.has_joined(&mut group));
}

#[test]
fn under_strict_a_new_group_waits_as_kafka_does() {
    let (mut group, mut first) = (Scenario::new(), Consumer::new("first", 1));
    group.settings.strict = true;
    first.join(&mut group, &[]);
    Consumer::new("second", 2).join(&mut group, &[]);
    group.advance_ms(5_999);
    assert!(!first.has_joined(&mut group), "a newcomer makes it wait once more");
    group.advance_ms(1);
    assert!(first.has_joined(&mut group));
}

#[test]
fn a_rebalance_writes_once_and_heartbeats_write_nothing() {
    let (mut group, first, _) = pair();
    assert_eq!((first.heartbeat(&mut group), group.journal.len()), (Ok(false), 1));

    group.restart();
    assert_eq!(first.heartbeat(&mut group), Ok(false));
    assert_eq!(group.view().members[1].lanes, BTreeSet::from([3, 4, 5].map(|index| ("orders".into(), index))));
}

#[test]
fn a_silent_member_is_removed_when_its_session_ends() {
    let (mut group, first, second) = pair();
    group.advance_ms(SESSION_MS - 1);
    assert_eq!(first.heartbeat(&mut group), Ok(false));
    group.advance_ms(1);
    assert_eq!(first.heartbeat(&mut group), Ok(true));
    assert_eq!(second.heartbeat(&mut group), Err(GroupError::UnknownMember));
    assert_eq!(group.causes(), ["joined", "session-expired"]);
}

#[test]
fn a_gone_member_starts_no_rebalance_and_is_not_waited_for_in_the_next() {
    let (mut group, mut first, second) = pair();
    group.close(&second.join.caller, None);
    group.advance_ms(100);
    assert_eq!(first.heartbeat(&mut group), Ok(false));

    let mut restarted = Consumer::new("second", 3);
    restarted.join(&mut group, &[]);
    first.join(&mut group, &[]);
    assert!(restarted.has_joined(&mut group));
    assert_eq!(second.heartbeat(&mut group), Err(GroupError::UnknownMember));
}

#[test]
fn a_member_that_comes_back_on_another_connection_is_not_gone() {
    let (mut group, _, mut second) = pair();
    group.close(&second.join.caller, None);
    group.advance_ms(1_000);
    second.join.caller = caller("second", 3);
    assert_eq!(second.heartbeat(&mut group), Ok(false));
    Consumer::new("third", 4).join(&mut group, &[]);
    assert_eq!(group.members(), ["first", "second", "third"]);
}

#[test]
fn the_grace_is_long_until_the_clients_older_connection_closes_too() {
    let (mut group, _, second) = pair();
    Consumer::new("third", 4).join(&mut group, &[]);
    group.close(&second.join.caller, Some(0));
    group.advance_ms(3_000);
    assert_eq!(group.members(), ["first", "second", "third"]);

    group.close(&caller("second", 0), None);
    group.advance_ms(100);
    assert_eq!(group.members(), ["first", "third"]);
}

#[test]
fn a_cooperative_rebalance_is_one_entry_and_its_second_round_waits_for_no_heartbeat() {
    let (mut group, mut first, mut second) = pair();
    let mut third = Consumer::new("third", 3);
    third.join(&mut group, &[]);
    first.join(&mut group, &[0, 1, 2]);
    second.join(&mut group, &[3, 4, 5]);
    assert!([&mut first, &mut second, &mut third].into_iter().all(|member| member.has_joined(&mut group)));
    first.sync(&mut group, &[(&first, &[0, 1]), (&second, &[3, 4])]);
    second.sync(&mut group, &[]);
    let held = third.sync(&mut group, &[]);
    assert!(!group.syncs.contains_key(&held), "it has nothing to revoke, so it waits");

    first.join(&mut group, &[0, 1]);
    assert_eq!(group.syncs[&held], Err(GroupError::RebalanceInProgress));
    second.join(&mut group, &[3, 4]);
    third.join(&mut group, &[]);
    assert!([&mut first, &mut second, &mut third].into_iter().all(|member| member.has_joined(&mut group)));
    first.sync(&mut group, &[(&first, &[0, 1]), (&second, &[3, 4]), (&third, &[2, 5])]);
    let rebalances: Vec<_> = group.histories.get(GROUP).unwrap().rebalances().collect();
    let moved = Vec::from_iter(rebalances[1].moved.iter().map(|moved| moved.partition));
    assert_eq!((rebalances.len(), moved, rebalances[1].paused), (2, vec![2, 5], 0));
}

#[test]
fn a_leave_without_a_reason_is_a_poll_timeout_only_if_the_client_stays_connected() {
    for (closes, cause) in [(true, "left"), (false, "poll-timeout")] {
        let (mut group, first, second) = pair();
        for _ in 0..POLL_INTERVAL_MS / 5_000 {
            group.advance_ms(5_000);
            assert_eq!([first.heartbeat(&mut group), second.heartbeat(&mut group)], [Ok(false), Ok(false)]);
        }
        second.leave(&mut group);
        if closes {
            group.close(&second.join.caller, None);
        }
        group.advance_ms(1_000);
        assert_eq!(group.causes(), ["joined", cause]);
        assert_eq!(group.log.iter().any(|line| line.contains("inferred")), !closes);
    }
}

#[test]
fn a_restart_from_a_snapshot_taken_mid_rebalance_starts_the_round_over() {
    let (mut group, mut first, mut second) = pair();
    first.join(&mut group, &[]);
    group.shrink_journal();
    group.restart();
    assert_eq!(second.heartbeat(&mut group), Ok(true));
    first.join(&mut group, &[]);
    second.join(&mut group, &[]);
    assert!(first.has_joined(&mut group) && second.has_joined(&mut group));
}

#[test]
fn a_transactions_offset_does_not_undo_a_later_commit() {
    let (mut group, first, _) = pair();
    first.commit(&mut group, Some(7), 10);
    first.commit(&mut group, None, 20);
    group.shrink_journal();
    group.restart();
    group.groups.end_transaction(7, Outcome::Commit);
    assert_eq!(committed(&group), Some(20));

    first.commit(&mut group, Some(7), 30);
    group.groups.end_transaction(7, Outcome::Commit);
    assert_eq!(committed(&group), Some(30));
}

#[test]
fn offsets_expire_a_week_after_their_group_empties_and_the_group_with_them() {
    const WEEK_MS: u64 = 7 * 24 * 3_600_000;
    let (mut group, first, second) = pair();
    first.commit(&mut group, None, 10);
    group.advance_ms(5_000);
    [first, second].iter().for_each(|member| member.leave(&mut group));

    group.advance_ms(WEEK_MS - 1);
    assert_eq!(committed(&group), Some(10));
    group.advance_ms(1);
    assert_eq!(group.groups.iter().count(), 0);
}
