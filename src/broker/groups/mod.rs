//! Runs the group coordinator: gives it the topics, and carries out what it decides.

mod admin;
mod holds;
mod members;
mod offsets;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{oneshot, watch};

pub use self::holds::Pace;
pub use self::offsets::Lag;
use super::control::{Control, Hosted};
use super::state::State;
use super::{Broker, Connection, Identity, TopicRef, clock};
use crate::group::classic::{Joined, Synced};
use crate::group::{Client, Context, Directory, Effect, Event, GroupError, Groups, Happening, Id, Timer, Token};
use crate::model::{Now, Pattern, Step, StorageError, TopicId};
use crate::security::{Operation, Resource};
use crate::topic::Topics;

/// The requests that are waiting for something to happen in a group.
#[derive(Default)]
pub struct Parked {
    joins: Waiters<Joined>,
    syncs: Waiters<Synced>,
    /// Dropping a group's sender wakes its held heartbeats.
    holds: HashMap<Id, watch::Sender<()>>,
}

struct Waiters<T> {
    issued: u64,
    senders: HashMap<Token, oneshot::Sender<Result<T, GroupError>>>,
}

impl<T> Default for Waiters<T> {
    fn default() -> Self {
        Self { issued: 0, senders: HashMap::new() }
    }
}

impl<T> Waiters<T> {
    fn answer(&mut self, token: Token, answer: Result<T, GroupError>) {
        // Its client may have gone.
        _ = self.senders.remove(&token).map(|sender| sender.send(answer));
    }
}

struct Listing<'a> {
    broker: &'a Broker,
    topics: &'a Topics,
}

impl Directory for Listing<'_> {
    fn find(&self, name: &str) -> Option<(TopicId, i32)> {
        self.topics.get(name).map(|topic| (topic.id, topic.partition_count))
    }

    fn name(&self, id: TopicId) -> Option<Id> {
        self.topics.by_id(id).map(|topic| Arc::clone(&topic.name))
    }

    fn matching(&self, pattern: &Pattern, client: &Client) -> Vec<Id> {
        let identity = Identity { principal: Arc::clone(&client.principal), host: client.host };
        let names = self.topics.iter().map(|topic| &topic.name).filter(|name| pattern.matches(name));
        names
            .filter(|name| self.broker.allows(&identity, Operation::Describe, Resource::topic(name)))
            .cloned()
            .collect()
    }
}

impl Broker {
    /// Gives `work` the groups, and what their transitions consult.
    pub(super) fn in_groups<R>(&self, state: &State, now: Now, work: impl FnOnce(&Groups, Context<'_>) -> R) -> R {
        let (settings, topics) = (self.settings(), Listing { broker: self, topics: &state.topics });
        let leap_ms = self.leaps.total_ms(now);
        work(&state.groups, Context { settings: &settings, configs: &state.configs, topics: &topics, now, leap_ms })
    }

    fn decide_group<R>(
        self: &Arc<Self>,
        transition: impl FnOnce(&Groups, Context<'_>) -> Result<Step<Groups, R>, GroupError>,
    ) -> impl Future<Output = Result<R, GroupError>> {
        self.decide(|state, now| self.in_groups(state, now, transition))
    }

    fn run_in_groups(
        self: &Arc<Self>,
        control: &mut Control,
        transition: impl FnOnce(&Groups, Context<'_>) -> Step<Groups>,
    ) -> Result<(), StorageError> {
        let step = self.in_groups(&control.state, clock::now(), transition);
        control.commit(self, step)
    }

    /// If this cannot be journaled, the journal has logged why, and the groups catch up at their next change.
    pub(super) fn tell_groups_of_topic(self: &Arc<Self>, control: &mut Control, name: &Id, grown: bool) {
        _ = self.run_in_groups(control, |groups, context| groups.topic_changed(name, grown, context));
    }

    pub(super) fn tell_groups_of_close(self: &Arc<Self>, connection: &Connection) {
        self.release_hold_of_sibling(connection);
        let client = connection.caller().client;
        let oldest_open = || {
            let open = self.connections.open.lock();
            open.values()
                .find(|other| other.peer.ip() == client.host && other.client_id() == client.id)
                .map(|other| other.id)
        };
        let close =
            |groups: &Groups, context: Context<'_>| groups.peer_closed(connection.id, &client, oldest_open, context);
        self.run_in_groups(&mut self.control.lock(), close).expect("a close writes no records");
    }

    fn tell_of_group(&self, event: &Event) {
        match (event.log_line(), &event.happening) {
            (Some(line), Happening::Refused(..)) => tracing::warn!("{line}"),
            (Some(line), _) => tracing::info!("{line}"),
            (None, _) => {}
        }
        self.record_group_event(event);
    }
}

impl Hosted for Groups {
    fn resume(broker: &Arc<Broker>, control: &mut Control, _now: Now) -> Result<(), StorageError> {
        broker.run_in_groups(control, Groups::resume)
    }

    fn on_timer(broker: &Arc<Broker>, control: &mut Control, timer: Timer, _now: Now) -> Result<(), StorageError> {
        broker.run_in_groups(control, |groups, context| groups.on_timer(&timer, context))
    }

    fn on_effect(broker: &Arc<Broker>, control: &mut Control, effect: Effect) {
        match effect {
            Effect::Joined(token, answer) => control.parked.joins.answer(token, answer),
            Effect::Synced(token, answer) => control.parked.syncs.answer(token, answer),
            Effect::Stirred(group, topics) => {
                control.parked.holds.remove(&group);
                topics.into_iter().for_each(|name| broker.hurry_fetches(&TopicRef::Name(name)));
            }
        }
    }

    fn on_event(broker: &Arc<Broker>, state: &State, event: Event) {
        broker.watch_handover(state, &event);
        broker.tell_of_group(&event);
    }
}
