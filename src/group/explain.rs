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
    pub longest_unowned_ms: i64,
    /// The most that Kafka would have spent on each wait that was skipped.
    pub kafka_would_wait_ms: BTreeMap<Wait, i64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trigger {
    pub cause: String,
    pub inferred: bool,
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
    pub from_ms: i64,
    /// `None` if it still does.
    pub until_ms: Option<i64>,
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
    updated_ms: i64,
}

#[derive(Default)]
struct Progress {
    phase_started_ms: i64,
    /// Who first let go of each partition, and who last took it, with when.
    released: BTreeMap<Lane, (Who, i64)>,
    taken: BTreeMap<Lane, (Who, i64)>,
}

impl Trigger {
    fn new(cause: &str, inferred: bool, detail: String, who: Option<&Who>) -> Self {
        let (client_id, member_id) = who.map(|who| (who.client_id.clone(), who.member_id.clone())).unzip();
        Self {
            cause: cause.into(),
            inferred,
            client_id,
            member_id,
            instance_id: who.and_then(|who| who.instance_id.clone()),
            detail,
        }
    }

    fn of(cause: &Cause, who: Option<&Who>) -> Self {
        Self::new(cause.name(), cause.is_inferred(), cause.describe(who), who)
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
    pub fn observe(&mut self, event: &Event, now_ms: i64) -> Option<&Rebalance> {
        match &event.happening {
            Happening::Deleted { .. } => {
                self.groups.remove(&event.group);
                return None;
            }
            // Neither may leave an entry for a group that does not exist.
            Happening::Refused(..) | Happening::Stalled(..) => return None,
            Happening::Closed(_) | Happening::Spared(..) if !self.groups.contains_key(&event.group) => return None,
            Happening::Holds(_, lanes) => self.added += 1 + lanes.len(),
            _ => {}
        }
        if self.added > MAX_TOTAL_ENTRIES / 10 {
            self.shrink();
        }
        let history = self.groups.entry(event.group.clone()).or_default();
        history.updated_ms = now_ms;
        history.observe(&event.happening, now_ms)
    }

    fn shrink(&mut self) {
        self.added = 0;
        let mut histories: Vec<_> = self.groups.values_mut().collect();
        histories.sort_unstable_by_key(|history| -history.updated_ms);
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
            .flat_map(|(who, lanes)| lanes.iter().map(|(lane, since_ms)| ownership(lane, who, *since_ms, None)));
        self.past.iter().cloned().chain(current)
    }

    fn move_count(&self) -> usize {
        self.rebalances.iter().map(|rebalance| rebalance.moved.len()).sum()
    }

    fn observe(&mut self, happening: &Happening, now_ms: i64) -> Option<&Rebalance> {
        match happening {
            Happening::Triggered(cause, who) => self.trigger(cause, who.as_ref(), now_ms),
            Happening::Holds(who, lanes) => self.hold(who, lanes, now_ms),
            Happening::Gathered(last) => self.end_phase("join", last.as_ref(), now_ms),
            Happening::Settled { kind, generation, member_count, assignor, last, continues } => {
                if *member_count > 0 {
                    self.end_phase(if *kind == Kind::Classic { "sync" } else { "reconcile" }, last.as_ref(), now_ms);
                }
                let progress = self.progress.take_if(|_| !continues)?;
                let rebalance = self.rebalances.back_mut()?;
                (rebalance.protocol, rebalance.assignor) = (Some(*kind), assignor.clone());
                (rebalance.generation, rebalance.members) = (Some(*generation), Some(*member_count));
                rebalance.duration_ms = Some(now_ms - rebalance.started_ms);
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
            Happening::Returned(who) => self.note_return(who, now_ms),
            Happening::Closed(who) => {
                let triggers = self
                    .rebalances
                    .iter_mut()
                    .flat_map(|rebalance| rebalance.also.iter_mut().chain([&mut rebalance.trigger]));
                let suspected =
                    triggers.filter(|trigger| trigger.inferred && trigger.member_id.as_ref() == Some(&who.member_id));
                suspected.for_each(|trigger| *trigger = Trigger::of(&Cause::Left(None), Some(who)));
            }
            Happening::Stalled(..) | Happening::Refused(..) | Happening::Deleted { .. } => {}
        }
        None
    }

    fn trigger(&mut self, cause: &Cause, who: Option<&Who>, now_ms: i64) {
        match self.rebalances.back_mut().filter(|_| self.progress.is_some()) {
            Some(current) if *cause != Cause::Revoked && current.also.len() < MAX_TRIGGERS => {
                current.also.push(Trigger::of(cause, who))
            }
            Some(_) => {}
            None => {
                self.rebalances.push_back(Rebalance {
                    started_ms: now_ms,
                    trigger: Trigger::of(cause, who),
                    ..Rebalance::default()
                });
                self.progress = Some(Progress { phase_started_ms: now_ms, ..Progress::default() });
            }
        }
    }

    fn end_phase(&mut self, name: &str, last: Option<&Who>, now_ms: i64) {
        if let (Some(progress), Some(rebalance)) = (&mut self.progress, self.rebalances.back_mut()) {
            let duration_ms = now_ms - std::mem::replace(&mut progress.phase_started_ms, now_ms);
            rebalance.phases.truncate(2 * MAX_TRIGGERS);
            rebalance.phases.push(Phase {
                name: name.into(),
                duration_ms,
                waited_for: last.map(|who| who.client_id.clone()),
            });
        }
    }

    fn hold(&mut self, who: &Who, lanes: &BTreeSet<Lane>, now_ms: i64) {
        let mut held = self.holdings.remove(holder(who)).map(|(_, held)| held).unwrap_or_default();
        for (lane, since_ms) in held.extract_if(.., |lane, _| !lanes.contains(lane)) {
            self.past.push_back(ownership(&lane, who, since_ms, Some(now_ms)));
            if let Some(progress) = &mut self.progress
                && progress
                    .taken
                    .get(&lane)
                    .is_none_or(|(taker, _)| holder(taker) != holder(who) || progress.released.contains_key(&lane))
            {
                progress.released.entry(lane.clone()).or_insert((who.clone(), now_ms));
            }
            self.progress.iter_mut().for_each(|progress| progress.untake(&lane, who));
        }
        self.past.drain(..self.past.len().saturating_sub(MAX_ENTRIES));
        for lane in lanes {
            held.entry(lane.clone()).or_insert_with(|| {
                self.progress
                    .iter_mut()
                    .for_each(|progress| _ = progress.taken.insert(lane.clone(), (who.clone(), now_ms)));
                now_ms
            });
        }
        if !held.is_empty() {
            self.holdings.insert(holder(who).clone(), (who.clone(), held));
        }
    }

    fn note_return(&mut self, who: &Who, now_ms: i64) {
        let trigger =
            Trigger::new("static-return", false, format!("static {who} came back, and kept its partitions"), Some(who));
        let entry = Rebalance { started_ms: now_ms, trigger, duration_ms: Some(0), ..Rebalance::default() };
        self.rebalances.insert(self.rebalances.len() - usize::from(self.progress.is_some()), entry);
        self.rebalances.drain(..self.rebalances.len().saturating_sub(MAX_REBALANCES));
    }
}

impl Progress {
    fn untake(&mut self, lane: &Lane, who: &Who) {
        if self.taken.get(lane).is_some_and(|(taker, _)| holder(taker) == holder(who)) {
            self.taken.remove(lane);
        }
    }

    fn sum_up(self, rebalance: &mut Rebalance) {
        for lane in BTreeSet::from_iter(self.released.keys().chain(self.taken.keys())) {
            let (from, to) = (self.released.get(lane), self.taken.get(lane));
            let unowned_ms = from.zip(to).map(|((_, released_ms), (_, taken_ms))| (taken_ms - released_ms).max(0));
            rebalance.longest_unowned_ms = rebalance.longest_unowned_ms.max(unowned_ms.unwrap_or(0));
            let [from, to] = [from, to].map(|side| side.map(|(who, _)| who));
            if from.map(holder) == to.map(holder) {
                rebalance.paused += 1;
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

/// A static member stays the same holder under each new member id.
fn holder(who: &Who) -> &Id {
    who.instance_id.as_ref().unwrap_or(&who.member_id)
}

fn ownership((topic, partition): &Lane, owner: &Who, from_ms: i64, until_ms: Option<i64>) -> Ownership {
    Ownership { topic: topic.clone(), partition: *partition, owner: owner.clone(), from_ms, until_ms }
}
