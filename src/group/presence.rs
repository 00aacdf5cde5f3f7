//! Which connection each dynamic member is on, so that one whose process has ended is not waited for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Client, Context, Event, Groups, Happening, Id, Timer, Who};
use crate::model::{ConnectionId, Step};

/// Long enough for a client that lost its connection to make another.
const GRACE_MS: i32 = 100;
/// While the client has an older connection its process lives, and will be heard from within a heartbeat interval.
const LONG_GRACE_MS: i32 = 3_500;

/// A group id and a member id.
type Key = (Id, Id);

#[derive(Default)]
pub struct Presence {
    connections: HashMap<Key, ConnectionId>,
    members: HashMap<ConnectionId, BTreeSet<Key>>,
    /// Closed connections whose long grace is running.
    lingering: BTreeMap<ConnectionId, Client>,
    gone: HashMap<Id, BTreeSet<Id>>,
    suspects: HashMap<ConnectionId, Suspect>,
}

/// A member that may have left because of a poll timeout.
#[derive(Clone)]
pub struct Suspect {
    pub group: Id,
    pub who: Who,
    pub interval_ms: i32,
}

pub enum Change {
    Seen(Key, ConnectionId),
    Gone(Key),
    Forgotten(Key),
    Lingering(ConnectionId, Option<Client>),
    Suspected(ConnectionId, Option<Suspect>),
}

impl Presence {
    pub fn is_on(&self, key: &Key, connection: ConnectionId) -> bool {
        self.connections.get(key) == Some(&connection)
    }

    pub fn gone(&self, group: &str) -> impl Iterator<Item = &Id> {
        self.gone.get(group).into_iter().flatten()
    }

    pub fn change(&mut self, change: Change) {
        match change {
            Change::Seen(key, connection) => {
                self.forget(&key);
                self.members.entry(connection).or_default().insert(key.clone());
                self.connections.insert(key, connection);
            }
            Change::Gone(key) => {
                self.forget(&key);
                self.gone.entry(key.0).or_default().insert(key.1);
            }
            Change::Forgotten(key) => self.forget(&key),
            Change::Lingering(connection, Some(client)) => _ = self.lingering.insert(connection, client),
            Change::Lingering(connection, None) => _ = self.lingering.remove(&connection),
            Change::Suspected(connection, Some(suspect)) => _ = self.suspects.insert(connection, suspect),
            Change::Suspected(connection, None) => _ = self.suspects.remove(&connection),
        }
    }

    fn forget(&mut self, key: &Key) {
        if let Some(connection) = self.connections.remove(key)
            && self.members.get_mut(&connection).is_some_and(|keys| keys.remove(key) && keys.is_empty())
        {
            self.members.remove(&connection);
        }
        if self.gone.get_mut(&key.0).is_some_and(|members| members.remove(&key.1) && members.is_empty()) {
            self.gone.remove(&key.0);
        }
    }
}

impl Groups {
    /// Hears that a client closed a connection. `oldest_open` finds the oldest that the same client still has.
    pub fn peer_closed(
        &self,
        connection: ConnectionId,
        client: &Client,
        oldest_open: impl Fn() -> Option<ConnectionId>,
        context: Context<'_>,
    ) -> Step<Self> {
        let mut step = self.settle_suspicion(connection, |suspect| Happening::Closed(suspect.who));
        let is_same = |other: &Client| (&other.id, other.host) == (&client.id, client.host);
        let lingering = self.presence.lingering.iter().filter(|(_, other)| is_same(other)).map(|(closed, _)| *closed);
        for closed in lingering.chain(self.presence.members.contains_key(&connection).then_some(connection)) {
            let (grace_ms, lingers) = match oldest_open() {
                Some(open) if open < closed && closed != connection => continue,
                Some(open) if open < closed => (LONG_GRACE_MS, Some(client.clone())),
                _ => (GRACE_MS, None),
            };
            step = step.arm(Timer::Grace(closed), context.now.after_ms(grace_ms));
            step = step.change(super::Change::Presence(Change::Lingering(closed, lingers)));
        }
        step
    }

    /// Marks a closed connection's members as gone. A rebalance that is under way stops waiting for them.
    pub(super) fn end_grace(&self, connection: ConnectionId, context: Context<'_>) -> Step<Self> {
        let mut step = Step::default().change(super::Change::Presence(Change::Lingering(connection, None)));
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for key in self.presence.members.get(&connection).into_iter().flatten() {
            step = step.change(super::Change::Presence(Change::Gone(key.clone())));
            by_group.entry(&key.0).or_default().push(key.1.clone());
        }
        by_group.into_iter().fold(step, |step, (group, gone)| {
            step.and(self.edit(group, context, |classic| classic.on_gone(&gone), |roster| roster.on_gone(&gone)))
        })
    }

    pub(super) fn confirm_suspicion(&self, connection: ConnectionId) -> Step<Self> {
        self.settle_suspicion(connection, |suspect| Happening::Stalled(suspect.who, suspect.interval_ms))
    }

    fn settle_suspicion(&self, connection: ConnectionId, verdict: impl FnOnce(Suspect) -> Happening) -> Step<Self> {
        let Some(suspect) = self.presence.suspects.get(&connection).cloned() else { return Step::default() };
        Step::default()
            .event(Event { group: suspect.group.clone(), happening: verdict(suspect) })
            .change(super::Change::Presence(Change::Suspected(connection, None)))
    }
}
