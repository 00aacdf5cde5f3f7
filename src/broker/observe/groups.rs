//! What a group's events tell the history, the metrics and the doctor.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::broker::state::State;
use crate::broker::{Broker, FetchKey, TopicRef, clock};
use crate::group::{Cause, Claim, Event, Happening, Id, Lane, Who};
use crate::model::TopicPartition;
use crate::observe::Histogram;
use crate::observe::doctor::groups::refused;
use crate::observe::doctor::redelivery::Leftover;

/// Past this many pairs of group and cause, a new group is counted without its name.
const MAX_SERIES: usize = 5_000;
/// A member that held a partition for less may well have processed none of what it fetched.
const LONG_ENOUGH_MS: i64 = 1_000;

#[derive(Clone, Default)]
pub struct Rebalances {
    /// By group and cause.
    pub counts: BTreeMap<(Id, String), u64>,
    pub durations: Arc<Histogram>,
}

impl Rebalances {
    fn count(&mut self, group: &Id, cause: &str) {
        let mut key = (Arc::clone(group), cause.into());
        if self.counts.len() >= MAX_SERIES && !self.counts.contains_key(&key) {
            key.0 = Id::default();
        }
        *self.counts.entry(key).or_default() += 1;
    }
}

impl Broker {
    pub(in crate::broker) fn record_group_event(&self, event: &Event) {
        let Event { group, happening } = event;
        let mut histories = self.histories.lock();
        let ended = histories.observe(event, clock::wall_us());
        let ended = ended.map(|it| (it.trigger.cause.clone(), it.trigger.is_in_doubt, it.duration_ms.unwrap_or(0)));
        let verdict = match happening {
            Happening::Closed(who) => Some((who, "left")),
            Happening::Stalled(who, _) => Some((who, "poll-timeout")),
            _ => None,
        };
        let verdict = verdict.filter(|(who, _)| histories.get(group).is_some_and(|it| it.has_ended_one_by(who)));
        drop(histories);

        // A counter cannot take anything back, so a cause in doubt is counted once it is known.
        if let Some((cause, is_in_doubt, duration_ms)) = ended {
            let mut rebalances = self.observer.rebalances.lock();
            rebalances.durations.add(Duration::from_millis(duration_ms.unsigned_abs()));
            if !is_in_doubt {
                rebalances.count(group, &cause);
            }
        }
        if let Some((_, cause)) = verdict {
            self.observer.rebalances.lock().count(group, cause);
        }
        match happening {
            Happening::Closed(who) => self.observer.doctor.lock().redeliveries.excuse(who),
            Happening::Refused(who, error) => self.observer.consult(|_, _| Some(refused(group, who, error))),
            Happening::Deleted { .. } => self.observer.rebalances.lock().counts.retain(|(id, _), _| id != group),
            _ => {}
        }
        self.observer.stir();
    }

    /// Looks for records that a member leaves behind. It must come before the history hears of the event.
    pub(in crate::broker) fn watch_handover(&self, state: &State, Event { group, happening }: &Event) {
        match happening {
            Happening::Triggered(cause, Some(who)) if is_removal(cause) => {
                self.note_release(state, group, who, &BTreeSet::new(), Some(cause));
            }
            Happening::Holds(who, lanes) if !state.groups.is_share_group(group) => {
                self.note_release(state, group, who, lanes, None);
                let redeliveries = &mut self.observer.doctor.lock().redeliveries;
                lanes.iter().for_each(|lane| redeliveries.note_owner(group, lane, &who.client_id));
                self.observer.awaits_fetch.store(redeliveries.awaits_fetch(), Relaxed);
            }
            _ => {}
        }
    }

    fn note_release(&self, state: &State, group: &Id, who: &Who, kept: &BTreeSet<Lane>, removal: Option<&Cause>) {
        let now_ms = clock::now().wall_ms;
        let held = self.histories.lock().get(group).map(|history| history.held_by(who)).unwrap_or_default();
        let id = |(name, partition): &Lane| {
            Some(TopicPartition { topic: state.topics.get(name)?.id, partition: *partition })
        };
        let held: Vec<_> = held.into_iter().filter_map(|(lane, since_ms)| Some((id(&lane)?, lane, since_ms))).collect();
        if held.iter().all(|(_, lane, _)| kept.contains(lane)) {
            return;
        }
        let ids: Vec<_> = held.iter().map(|(id, ..)| *id).collect();
        let offsets = state.groups.fetch_offsets(Claim::outsider(group), Some(&ids)).unwrap_or_default();
        let committed = |id: &TopicPartition| offsets.get(id)?.committed.as_ref();
        let is_careful = held.iter().any(|(id, _, since_ms)| {
            now_ms - since_ms < LONG_ENOUGH_MS
                || offsets.get(id).is_some_and(|it| it.is_pending)
                || committed(id).is_some_and(|it| it.committed_ms >= *since_ms)
        });
        if is_careful && removal.is_none() {
            return;
        }
        let clients = self.observer.clients.lock().named(&who.client_id);
        for (id, lane, since_ms) in held.into_iter().filter(|(_, lane, _)| !kept.contains(lane)) {
            let keys = [TopicRef::Id(id.topic), TopicRef::Name(Arc::clone(&lane.0))];
            let keys = keys.map(|topic| FetchKey { topic, partition: id.partition });
            let positions =
                clients.iter().flat_map(|it| keys.iter().filter_map(|key| it.positions.lock().get(key).copied()));
            let fetched_until = positions.filter(|(_, at_ms)| *at_ms >= since_ms).map(|(offset, _)| offset).min();
            let committed = committed(&id).map(|it| it.offset);
            if let Some(fetched_until) = fetched_until.filter(|until| *until > committed.unwrap_or(0)) {
                let (group, owner, removal) =
                    (Arc::clone(group), who.clone(), removal.map(|it| it.describe(Some(who))));
                let leftover =
                    Leftover { group, owner, removal, is_careful, committed, fetched_until, since_ms: now_ms };
                self.observer.doctor.lock().redeliveries.watch(lane, leftover);
            }
        }
    }
}

fn is_removal(cause: &Cause) -> bool {
    use Cause::*;
    matches!(cause, SessionExpired { .. } | Gone | PollTimeout { .. } | RebalanceTimeout { .. })
}
