//! The control lock: decides, journals and applies one step at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::groups::Parked;
use super::journal::Journal;
use super::state::{Member, Record, State, Timer};
use super::sync::Round;
use super::timers::Timers;
use super::{Broker, clock};
use crate::model::{Now, Step, StorageError};

/// What the broker does for one state machine. All of it runs under the control lock, so it must be quick: slow work
/// goes to a task.
pub trait Hosted: Member + 'static {
    /// Arms timers and emits unfinished effects again after the journal is replayed.
    fn resume(_broker: &Arc<Broker>, _control: &mut Control, _now: Now) -> Result<(), StorageError> {
        Ok(())
    }

    /// A timer whose step cannot be journaled fires again a little later.
    fn on_timer(
        _broker: &Arc<Broker>,
        _control: &mut Control,
        _timer: Self::Timer,
        _now: Now,
    ) -> Result<(), StorageError> {
        Ok(())
    }

    /// Effects run in the order they were decided, once the journal is synced that far. `control.state` may be further.
    fn on_effect(broker: &Arc<Broker>, control: &mut Control, effect: Self::Effect);

    fn on_event(_broker: &Arc<Broker>, _state: &State, _event: Self::Event) {}
}

type Effect = Box<dyn FnOnce(&Arc<Broker>, &mut Control) + Send>;

pub struct Control {
    pub state: State,
    pub timers: Timers<Timer>,
    pub journal: Journal,
    pub parked: Parked,
    /// The sync round that covers everything in the journal.
    round: Round,
    /// Each waits until the journal is synced to its position.
    effects: VecDeque<(i64, Effect)>,
}

impl Control {
    pub fn new(state: State, journal: Journal) -> Self {
        Self {
            state,
            timers: Timers::default(),
            journal,
            parked: Parked::default(),
            round: Round::default(),
            effects: VecDeque::new(),
        }
    }

    pub fn resume(&mut self, broker: &Arc<Broker>) -> Result<(), StorageError> {
        // What a killed process left in the page cache counts only once it is synced.
        self.journal.log.sync_alone()?;
        self.resume_machines(broker, clock::now())
    }

    /// Swaps the whole state for the one that `records` describe. If they cannot be journaled, nothing has changed.
    pub fn start_over(&mut self, broker: &Arc<Broker>, records: Vec<Record>) -> Result<(), StorageError> {
        let journaled = self.journal.supersede(&records);
        // The round also makes a failed sync known to every request.
        self.round = broker.sync_journal();
        journaled?;
        (self.state, self.timers, self.parked, self.effects) = Default::default();
        records.into_iter().for_each(|record| self.state.apply(record));
        self.journal.shrink_if_due(|| self.state.snapshot());
        broker.topics().iter().for_each(|topic| broker.withdraw_topic(&topic.spec));
        broker.publish_settings(&self.state, self.state.configs.settings(&broker.start_settings));
        self.resume_machines(broker, clock::now())
    }

    /// Carries out a step. If its records cannot be journaled, nothing has changed.
    ///
    /// The reply must not reach a client before the journal is synced, which [`Broker::with_control`] sees to.
    pub fn commit<M: Hosted, R>(&mut self, broker: &Arc<Broker>, step: Step<M, R>) -> Result<R, StorageError> {
        let records: Vec<_> = step.records.into_iter().map(M::record).collect();
        if !records.is_empty() {
            self.journal.append(&records)?;
            records.into_iter().for_each(|record| self.state.apply(record));
            self.journal.shrink_if_due(|| self.state.snapshot());
            self.round = broker.sync_journal();
        }
        step.changes.into_iter().for_each(|change| M::of(&mut self.state).change(change));
        for (timer, deadline) in step.timers {
            self.set_timer(broker, M::timer(timer), deadline);
        }
        step.events.into_iter().for_each(|event| M::on_event(broker, &self.state, event));
        for effect in step.effects {
            let run: Effect = Box::new(|broker, control| M::on_effect(broker, control, effect));
            self.effects.push_back((self.journal.log.end_offset(), run));
        }
        self.run_due_effects(broker);
        Ok(step.reply)
    }

    pub fn set_timer(&mut self, broker: &Broker, timer: Timer, deadline: Option<Instant>) {
        if self.timers.set(timer, deadline) {
            broker.timers_changed.notify_one();
        }
    }

    pub fn run_due_effects(&mut self, broker: &Arc<Broker>) {
        while let Some((_, effect)) =
            self.effects.pop_front_if(|(position, _)| *position <= self.journal.log.synced_offset())
        {
            effect(broker, self);
        }
    }
}

impl Broker {
    /// Runs `work` under the control lock now, not at the first poll. The future ends once everything that `work` could
    /// have seen or committed is synced and its effects have run, so no client learns what a crash could take back.
    pub(super) fn with_control<R, E: From<StorageError>, Work: FnOnce(&mut Control, Now) -> Result<R, E>>(
        &self,
        work: Work,
    ) -> impl Future<Output = Result<R, E>> + use<'_, R, E, Work> {
        let mut control = self.control.lock();
        let outcome = work(&mut control, clock::now());
        let round = control.round;
        async move {
            self.syncer.finished(round).await;
            self.journal_failure.get().map_or(outcome, |failure| Err(failure.clone().into()))
        }
    }

    /// Runs one transition and commits its step, as [`Self::with_control`] does.
    pub(super) fn decide<M: Hosted, R, E: From<StorageError>>(
        self: &Arc<Self>,
        transition: impl FnOnce(&State, Now) -> Result<Step<M, R>, E>,
    ) -> impl Future<Output = Result<R, E>> {
        self.with_control(|control, now| {
            let step = transition(&control.state, now)?;
            Ok(control.commit(self, step)?)
        })
    }

    /// Reads control state, and waits until what it could have seen is synced. It answers even if that sync failed, so
    /// it is for listings, and not for what a client would resume from.
    pub(super) async fn read<R>(&self, reader: impl FnOnce(&State) -> R) -> R {
        let (value, round) = {
            let control = self.control.lock();
            (reader(&control.state), control.round)
        };
        self.syncer.finished(round).await;
        value
    }
}
