//! The recent rebalances of each group, and who owned what when, pieced together from events.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Cause, Event, Happening, Id, Kind, Lane, Wait, Who};

const MAX_REBALANCES: usize = 100;
/// The most moves, and the most finished ownerships, that are kept for one group.
const MAX_ENTRIES: usize = 20_000;
/// The same for all groups together. Past it, those that have been quiet the longest lose their past.
const MAX_TOTAL_ENTRIES: usize = 400_000;
const MAX_TRIGGERS: usize = 20;

/// One rebalance. The two rounds of a cooperative one are one entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rebalance {
    /// Milliseconds since the Unix epoch.
    pub started_ms: i64,
    /// The same in microseconds, for drawing.
    pub started_us: i64,
    pub ended_us: Option<i64>,
    #[serde(flatten)]
    pub trigger: Trigger,
    /// The first of the other causes that it absorbed.
    pub also: Vec<Trigger>,
    /// `None` while it is under way.
    pub duration_ms: Option<i64>,
    pub protocol: Option<Kind>,
    pub assignor: Option<Id>,
    pub generation: Option<i32>,
    pub members: Option<usize>,
    pub phases: Vec<Phase>,
    pub moved: Vec<Move>,
    /// How many partitions stopped being consumed and went back to the same member, as in an eager rebalance.
    pub paused: usize,
    pub longest_pause_ms: i64,
    /// The most that Kafka would have spent on each wait that was skipped.
    pub kafka_would_wait_ms: BTreeMap<Wait, i64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trigger {
    pub cause: String,
    pub inferred: bool,
    /// Whether a poll timeout may yet turn out to be a plain leave.
    #[serde(skip)]
    pub is_in_doubt: bool,
    /// The topic that `detail` names.
    #[serde(skip)]
    pub topic: Option<Id>,
    pub client_id: Option<Id>,
    pub member_id: Option<Id>,
    pub instance_id: Option<Id>,
    /// The cause as a clause.
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Phase {
    /// `join` and `sync` in a classic group, otherwise `reconcile`.
    pub name: String,
    pub duration_ms: i64,
    /// The client id of the member that came last.
    pub waited_for: Option<Id>,
}

/// A partition that changed hands. Members are named by client id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub topic: Id,
    pub partition: i32,
    pub from: Option<Id>,
    pub to: Option<Id>,
    pub from_member_id: Option<Id>,
    pub to_member_id: Option<Id>,
    /// `None` unless it had an owner both before and after.
    pub unowned_ms: Option<i64>,
}

/// A stretch of time in which a member held a partition.
#[derive(Clone, Debug, Serialize)]
pub struct Ownership {
    pub topic: Id,
    pub partition: i32,
    pub owner: Who,
    pub from_us: i64,
    /// `None` if it still does.
    pub until_us: Option<i64>,
}

#[derive(Default)]
pub struct Histories {
    groups: HashMap<Id, History>,
    /// Moves and ownerships that were added since the total was last checked.
    added: usize,
}

#[derive(Default)]
pub struct History {
    rebalances: VecDeque<Rebalance>,
    /// Set while the last of `rebalances` is under way.
    progress: Option<Progress>,
    /// What each member holds, and since when.
    holdings: HashMap<Id, (Who, BTreeMap<Lane, i64>)>,
    past: VecDeque<Ownership>,
    updated_us: i64,
}

#[derive(Default)]
struct Progress {
    phase_started_us: i64,
    /// Who first let go of each partition, and who last took it, with when.
    released: BTreeMap<Lane, (Who, i64)>,
    taken: BTreeMap<Lane, (Who, i64)>,
}

impl Rebalance {
    fn starting(trigger: Trigger, now_us: i64) -> Self {
        Self { started_ms: now_us / 1000, started_us: now_us, trigger, ..Self::default() }
    }

    fn end(&mut self, now_us: i64) {
        (self.ended_us, self.duration_ms) = (Some(now_us), Some(milliseconds(now_us - self.started_us)));
    }

    pub fn triggers(&self) -> impl Iterator<Item = &Trigger> {
        [&self.trigger].into_iter().chain(&self.also)
    }

    /// Leaves out the names of some topics.
    pub fn conceal(&mut self, is_hidden: impl Fn(&str) -> bool) {
        self.moved.retain(|moved| !is_hidden(&moved.topic));
        for trigger in [&mut self.trigger].into_iter().chain(&mut self.also) {
            if trigger.topic.take_if(|topic| is_hidden(topic)).is_some() {
                trigger.detail = Cause::PartitionsChanged(None).describe(None);
            }
        }
    }
}

fn milliseconds(microseconds: i64) -> i64 {
    (microseconds.max(0) + 500) / 1000
}

impl Trigger {
    fn new(cause: &str, inferred: bool, detail: String, who: Option<&Who>) -> Self {
        let (client_id, member_id) = who.map(|who| (who.client_id.clone(), who.member_id.clone())).unzip();
        Self {
            cause: cause.into(),
            inferred,
            is_in_doubt: inferred && cause == "poll-timeout",
            topic: None,
            client_id,
            member_id,
            instance_id: who.and_then(|who| who.instance_id.clone()),
            detail,
        }
    }

    fn of(cause: &Cause, who: Option<&Who>) -> Self {
        let topic = if let Cause::PartitionsChanged(topic) = cause { topic.clone() } else { None };
        Self { topic, ..Self::new(cause.name(), cause.is_inferred(), cause.describe(who), who) }
    }
}

impl Histories {
    pub fn get(&self, group: &str) -> Option<&History> {
        self.groups.get(group)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Id, &History)> {
        self.groups.iter()
    }

    /// Returns the rebalance that this event ends, if it ends one.
    pub fn observe(&mut self, event: &Event, now_us: i64) -> Option<&Rebalance> {
        match &event.happening {
            Happening::Deleted { .. } => {
                self.groups.remove(&event.group);
                return None;
            }
            // None of these may leave an entry for a group that does not exist.
            Happening::Refused(..) => return None,
            Happening::Closed(_) | Happening::Stalled(..) | Happening::Spared(..)
                if !self.groups.contains_key(&event.group) =>
            {
                return None;
            }
            Happening::Holds(_, lanes) => self.added += 1 + lanes.len(),
            _ => {}
        }
        if self.added > MAX_TOTAL_ENTRIES / 10 {
            self.shrink();
        }
        let history = self.groups.entry(event.group.clone()).or_default();
        // No two events share a time, so that their order shows even if the clock is coarse or is set back.
        let now_us = now_us.max(history.updated_us + 1);
        history.updated_us = now_us;
        history.observe(&event.happening, now_us)
    }

    fn shrink(&mut self) {
        self.added = 0;
        let mut histories: Vec<_> = self.groups.values_mut().collect();
        histories.sort_unstable_by_key(|history| -history.updated_us);
        let mut total = 0;
        for history in histories {
            total += history.past.len() + history.move_count() + history.rebalances.len();
            if total > MAX_TOTAL_ENTRIES {
                history.past = VecDeque::new();
                history.rebalances.drain(..history.rebalances.len().saturating_sub(1));
            }
        }
    }
}

impl History {
    /// Oldest first.
    pub fn rebalances(&self) -> impl DoubleEndedIterator<Item = &Rebalance> {
        self.rebalances.iter()
    }

    pub fn ownerships(&self) -> impl Iterator<Item = Ownership> {
        let current = self
            .holdings
            .values()
            .flat_map(|(who, lanes)| lanes.iter().map(|(lane, since_us)| ownership(lane, who, *since_us, None)));
        self.past.iter().cloned().chain(current)
    }

    pub fn updated_ms(&self) -> i64 {
        self.updated_us / 1000
    }

    pub fn under_way_since_ms(&self) -> Option<i64> {
        self.progress.as_ref().and(self.rebalances.back()).map(|rebalance| rebalance.started_ms)
    }

    /// What a member holds, and since when in milliseconds.
    pub fn held_by(&self, who: &Who) -> Vec<(Lane, i64)> {
        let held = self.holdings.get(who.holder()).into_iter().flat_map(|(_, lanes)| lanes);
        held.map(|(lane, since_us)| (lane.clone(), since_us / 1000)).collect()
    }

    /// Whether the rebalance that this member's departure began is over.
    pub fn has_ended_one_by(&self, who: &Who) -> bool {
        let latest = self.rebalances.iter().rfind(|it| it.trigger.member_id.as_ref() == Some(&who.member_id));
        latest.is_some_and(|it| it.ended_us.is_some() && ["left", "poll-timeout"].contains(&it.trigger.cause.as_str()))
    }

    fn resolve_doubt(&mut self, who: &Who, resolve: impl Fn(&mut Trigger)) {
        let triggers = self.rebalances.iter_mut().flat_map(|it| it.also.iter_mut().chain([&mut it.trigger]));
        triggers.filter(|it| it.is_in_doubt && it.member_id.as_ref() == Some(&who.member_id)).for_each(resolve);
    }

    fn move_count(&self) -> usize {
        self.rebalances.iter().map(|rebalance| rebalance.moved.len()).sum()
    }

    fn observe(&mut self, happening: &Happening, now_us: i64) -> Option<&Rebalance> {
        match happening {
            Happening::Triggered(cause, who) => self.trigger(cause, who.as_ref(), now_us),
            Happening::Holds(who, lanes) => self.hold(who, lanes, now_us),
            Happening::Gathered(last) => self.end_phase("join", last.as_ref(), now_us),
            Happening::Settled { kind, generation, member_count, assignor, last, continues } => {
                if *member_count > 0 {
                    self.end_phase(if *kind == Kind::Classic { "sync" } else { "reconcile" }, last.as_ref(), now_us);
                }
                let progress = self.progress.take_if(|_| !continues)?;
                let rebalance = self.rebalances.back_mut()?;
                (rebalance.protocol, rebalance.assignor) = (Some(*kind), assignor.clone());
                (rebalance.generation, rebalance.members) = (Some(*generation), Some(*member_count));
                rebalance.end(now_us);
                progress.sum_up(rebalance);
                while self.rebalances.len() > MAX_REBALANCES
                    || (self.rebalances.len() > 1 && self.move_count() > MAX_ENTRIES)
                {
                    self.rebalances.pop_front();
                }
                return self.rebalances.back();
            }
            Happening::Spared(wait, wait_ms) => {
                let longest_ms = self.rebalances.back_mut()?.kafka_would_wait_ms.entry(*wait).or_default();
                *longest_ms = *wait_ms.max(longest_ms);
            }
            Happening::Returned(who) => self.note_return(who, now_us),
            Happening::Closed(who) => self.resolve_doubt(who, |it| *it = Trigger::of(&Cause::Left(None), Some(who))),
            Happening::Stalled(who, _) => self.resolve_doubt(who, |trigger| trigger.is_in_doubt = false),
            Happening::Refused(..) | Happening::Deleted { .. } => {}
        }
        None
    }

    fn trigger(&mut self, cause: &Cause, who: Option<&Who>, now_us: i64) {
        match self.rebalances.back_mut().filter(|_| self.progress.is_some()) {
            Some(current) if *cause != Cause::Revoked && current.also.len() < MAX_TRIGGERS => {
                current.also.push(Trigger::of(cause, who))
            }
            Some(_) => {}
            None => {
                self.rebalances.push_back(Rebalance::starting(Trigger::of(cause, who), now_us));
                self.progress = Some(Progress { phase_started_us: now_us, ..Progress::default() });
            }
        }
    }

    fn end_phase(&mut self, name: &str, last: Option<&Who>, now_us: i64) {
        if let (Some(progress), Some(rebalance)) = (&mut self.progress, self.rebalances.back_mut()) {
            let duration_ms = milliseconds(now_us - std::mem::replace(&mut progress.phase_started_us, now_us));
            rebalance.phases.truncate(2 * MAX_TRIGGERS);
            rebalance.phases.push(Phase {
                name: name.into(),
                duration_ms,
                waited_for: last.map(|who| who.client_id.clone()),
            });
        }
    }

    fn hold(&mut self, who: &Who, lanes: &BTreeSet<Lane>, now_us: i64) {
        let mut held = self.holdings.remove(who.holder()).map(|(_, held)| held).unwrap_or_default();
        for (lane, since_us) in held.extract_if(.., |lane, _| !lanes.contains(lane)) {
            self.past.push_back(ownership(&lane, who, since_us, Some(now_us)));
            if let Some(progress) = &mut self.progress
                && progress
                    .taken
                    .get(&lane)
                    .is_none_or(|(taker, _)| taker.holder() != who.holder() || progress.released.contains_key(&lane))
            {
                progress.released.entry(lane.clone()).or_insert((who.clone(), now_us));
            }
            self.progress.iter_mut().for_each(|progress| progress.untake(&lane, who));
        }
        self.past.drain(..self.past.len().saturating_sub(MAX_ENTRIES));
        for lane in lanes {
            held.entry(lane.clone()).or_insert_with(|| {
                self.progress
                    .iter_mut()
                    .for_each(|progress| _ = progress.taken.insert(lane.clone(), (who.clone(), now_us)));
                now_us
            });
        }
        if !held.is_empty() {
            self.holdings.insert(who.holder().clone(), (who.clone(), held));
        }
    }

    fn note_return(&mut self, who: &Who, now_us: i64) {
        let trigger =
            Trigger::new("static-return", false, format!("static {who} came back, and kept its partitions"), Some(who));
        let mut entry = Rebalance::starting(trigger, now_us);
        entry.end(now_us);
        self.rebalances.insert(self.rebalances.len() - usize::from(self.progress.is_some()), entry);
        self.rebalances.drain(..self.rebalances.len().saturating_sub(MAX_REBALANCES));
    }
}

impl Progress {
    fn untake(&mut self, lane: &Lane, who: &Who) {
        if self.taken.get(lane).is_some_and(|(taker, _)| taker.holder() == who.holder()) {
            self.taken.remove(lane);
        }
    }

    fn sum_up(self, rebalance: &mut Rebalance) {
        for lane in BTreeSet::from_iter(self.released.keys().chain(self.taken.keys())) {
            let (from, to) = (self.released.get(lane), self.taken.get(lane));
            let unowned_ms = from.zip(to).map(|((_, released_us), (_, taken_us))| milliseconds(taken_us - released_us));
            let [from, to] = [from, to].map(|side| side.map(|(who, _)| who));
            if from.map(Who::holder) == to.map(Who::holder) {
                rebalance.paused += 1;
                rebalance.longest_pause_ms = rebalance.longest_pause_ms.max(unowned_ms.unwrap_or(0));
                continue;
            }
            let [(from, from_member_id), (to, to_member_id)] =
                [from, to].map(|who| who.map(|who| (who.client_id.clone(), who.member_id.clone())).unzip());
            rebalance.moved.push(Move {
                topic: lane.0.clone(),
                partition: lane.1,
                from,
                to,
                from_member_id,
                to_member_id,
                unowned_ms,
            });
        }
    }
}

fn ownership((topic, partition): &Lane, owner: &Who, from_us: i64, until_us: Option<i64>) -> Ownership {
    Ownership { topic: topic.clone(), partition: *partition, owner: owner.clone(), from_us, until_us }
}
