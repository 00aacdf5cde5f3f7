//! Deciding who should have what.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crc_fast::{CrcAlgorithm, Digest};

use super::{Roster, Unit};
use crate::config::{GroupConfig, Settings};
use crate::group::assignor::{self, Subscriber};
use crate::group::draft::Draft;
use crate::group::streams::Layout;
use crate::group::{Cause, Happening, Id, Kind, Wait};
use crate::model::{TopicId, TopicPartition};

const UNIFORM: &str = "uniform";
const RANGE: &str = "range";

/// The default comes first. Kafka's setting may name an assignor by its class.
pub(super) fn offered_assignors(settings: &Settings) -> impl Iterator<Item = &'static str> {
    let known = |entry: &String| [UNIFORM, RANGE].into_iter().find(|name| entry.to_lowercase().contains(name));
    settings.group_consumer_assignors.iter().filter_map(known)
}

impl Draft<'_, Roster> {
    /// Each member's subscription. Most members of a group share one, so a pattern is matched only once.
    fn subscriptions(&self) -> Vec<Arc<BTreeSet<Id>>> {
        let mut known = HashMap::new();
        let subscriptions = self.state.members.values().map(|member| {
            let profile = &member.profile;
            let key = (
                &profile.topics,
                profile
                    .pattern
                    .as_ref()
                    .map(|pattern| (pattern.as_str(), &profile.client.principal, profile.client.host)),
            );
            Arc::clone(known.entry(key).or_insert_with(|| Arc::new(self.state.topics_of(member, self.context.topics))))
        });
        subscriptions.collect()
    }

    /// The id and partition count of each existing topic that bears on the assignment.
    pub(super) fn subscribed_topics(&self) -> BTreeMap<Id, (TopicId, i32)> {
        let mut subscriptions = self.subscriptions();
        subscriptions.dedup_by(|first, second| Arc::ptr_eq(first, second));
        let others = self.state.topology.iter().flat_map(|topology| topology.topics()).map(Id::from);
        let names = subscriptions.iter().flat_map(|names| names.iter().cloned()).chain(others);
        names.filter_map(|name| Some((name.clone(), self.context.topics.find(&name)?))).collect()
    }

    /// Looks at the subscribed topics, and returns whether they differ from what was last seen.
    pub(super) fn read_topics(&mut self) -> bool {
        let mut digest = Digest::new(CrcAlgorithm::Crc64Nvme);
        for (id, count) in self.subscribed_topics().into_values() {
            digest.update(id.0.as_bytes());
            digest.update(&count.to_be_bytes());
        }
        let (state, directory) = (self.state.to_mut(), self.context.topics);
        if let Some(topology) = &state.topology {
            state.layout = Arc::new(Layout::of(topology, |name| directory.find(name).map(|(_, count)| count)));
        }
        std::mem::replace(&mut state.head.topics_checksum, digest.finalize()) != digest.finalize()
    }

    pub fn notice_topics(&mut self, changed: Option<&Id>) {
        if self.read_topics() && !self.state.members.is_empty() {
            self.rebalance(Cause::PartitionsChanged(changed.cloned()), None);
        }
    }

    pub(super) fn delay_first_assignment(&mut self) {
        let delay_ms =
            (self.state.head.kind == Kind::Streams).then(|| self.config().streams_initial_rebalance_delay_ms);
        let applies = |_: &i32| self.context.settings.strict || self.is_chosen("initial.rebalance.delay.ms");
        match (delay_ms, delay_ms.filter(applies)) {
            (Some(delay_ms), None) => self.tell(Happening::Spared(Wait::InitialDelay, delay_ms.into())),
            (_, delay_ms) => {
                self.state.to_mut().not_before = delay_ms.map(|delay_ms| self.context.now.after_ms(delay_ms))
            }
        }
    }

    /// Computes the members' targets if the group has changed since they last were.
    pub(super) fn update_targets(&mut self, config: &GroupConfig) {
        let (now, Roster { head, not_before, .. }) = (self.context.now, &*self.state);
        if head.target_epoch == head.epoch || not_before.is_some_and(|not_before| now.instant < not_before) {
            return;
        }
        let ((assignor, targets), interval_ms) = match head.kind {
            Kind::Streams => (("sticky", self.state.place_tasks()), config.streams_assignment_interval_ms),
            Kind::Share => (("simple", self.place_partitions(assignor::simple)), config.share_assignment_interval_ms),
            _ if self.favourite_assignor() == RANGE => {
                ((RANGE, self.place_partitions(assignor::range)), config.consumer_assignment_interval_ms)
            }
            _ => ((UNIFORM, self.place_partitions(assignor::uniform)), config.consumer_assignment_interval_ms),
        };
        let not_before = self.is_chosen("assignment.interval.ms").then(|| now.after_ms(interval_ms));
        let state = self.state.to_mut();
        (state.head.target_epoch, state.head.assignor, state.not_before) =
            (state.head.epoch, Some(assignor.into()), not_before);
        for (member, target) in state.members.values_mut().zip(targets) {
            if *member.target != target {
                Arc::make_mut(member).target = Arc::new(target);
            }
        }
    }

    pub(super) fn favourite_assignor(&self) -> &'static str {
        let votes = |name: &&str| {
            self.state.members.values().filter(|member| member.profile.assignor.as_deref() == Some(name)).count()
        };
        Vec::from_iter(offered_assignors(self.context.settings)).into_iter().rev().max_by_key(votes).unwrap_or(UNIFORM)
    }

    fn place_partitions(&self, assign: fn(&[i32], &[Subscriber]) -> Vec<Vec<assignor::Slot>>) -> Vec<BTreeSet<Unit>> {
        let topics = self.subscribed_topics();
        let (ids, counts): (Vec<_>, Vec<_>) = topics.values().copied().unzip();
        let by_name: HashMap<_, _> = topics.keys().zip(0..).collect();
        let by_id: HashMap<_, _> = ids.iter().zip(0..).collect();
        let positions =
            |names: &Arc<BTreeSet<Id>>| Vec::from_iter(names.iter().filter_map(|name| by_name.get(name).copied()));
        let subscriptions: Vec<_> = self.subscriptions().iter().map(positions).collect();

        // A static member that comes back under a new id must find the same place in the order.
        let mut members: Vec<_> = self.state.members.values().zip(&subscriptions).enumerate().collect();
        members.sort_by_key(|(_, (member, _))| member.profile.instance.as_ref());
        let subscribers = members.iter().map(|(_, (member, topics))| {
            let slot = |unit: &Unit| {
                if let Unit::Partition(id) = unit { Some((*by_id.get(&id.topic)?, id.partition)) } else { None }
            };
            let mut held: Vec<_> = member.target.iter().filter_map(slot).collect();
            held.sort_unstable();
            Subscriber { topics, held }
        });
        let mut targets = vec![BTreeSet::new(); members.len()];
        for ((place, _), slots) in members.iter().zip(assign(&counts, &subscribers.collect::<Vec<_>>())) {
            targets[*place] = slots
                .into_iter()
                .map(|(topic, partition)| Unit::Partition(TopicPartition { topic: ids[topic], partition }))
                .collect();
        }
        targets
    }
}
