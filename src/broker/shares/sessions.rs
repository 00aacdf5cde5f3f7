//! Share sessions: which partitions a member fetches from, and the name under which it holds records.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use indexmap::IndexSet;

use crate::broker::{Broker, Connection};
use crate::config::GroupConfig;
use crate::model::{ConnectionId, StorageError, TopicPartition};
use crate::share::{Holder, SharePartition};

const OPENING_EPOCH: i32 = 0;
const CLOSING_EPOCH: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShareSessionError {
    #[error("the request is not valid: {0}")]
    Invalid(&'static str),
    #[error("the member has no share session; open one with a ShareFetch at epoch 0")]
    NotFound,
    #[error("the share session is at another epoch")]
    WrongEpoch,
    #[error("the broker has as many share sessions as group.share.max.share.sessions allows")]
    LimitReached,
}

/// A group id, a member id, and the node that the session is with.
type Member = (Arc<str>, Arc<str>, i32);

#[derive(Default)]
pub struct ShareSessions {
    sessions: HashMap<Member, Session>,
    opened: u64,
}

struct Session {
    holder: Holder,
    connection: ConnectionId,
    next_epoch: i32,
    partitions: IndexSet<TopicPartition>,
}

/// One request's use of its session.
pub struct ShareTurn {
    member: Member,
    epoch: i32,
    pub(super) holder: Holder,
    pub config: Arc<GroupConfig>,
}

impl ShareTurn {
    pub fn opens(&self) -> bool {
        self.epoch == OPENING_EPOCH
    }

    pub fn closes(&self) -> bool {
        self.epoch == CLOSING_EPOCH
    }

    pub(super) fn key(&self, partition: TopicPartition) -> SharePartition {
        SharePartition { group: Arc::clone(&self.member.0), partition }
    }
}

impl ShareSessions {
    fn open(&mut self, member: Member, connection: ConnectionId, limit: usize) -> Result<Holder, ShareSessionError> {
        let full = self.sessions.len() >= limit;
        let fresh = |holder| Session { holder, connection, next_epoch: 1, partitions: IndexSet::new() };
        Ok(match self.sessions.entry(member) {
            // A member that starts over keeps the records that it holds.
            Entry::Occupied(mut session) => session.insert(fresh(session.get().holder)).holder,
            Entry::Vacant(_) if full => return Err(ShareSessionError::LimitReached),
            Entry::Vacant(place) => {
                self.opened += 1;
                place.insert(fresh(Holder(self.opened))).holder
            }
        })
    }

    fn advance(&mut self, member: &Member, epoch: i32) -> Result<Holder, ShareSessionError> {
        let session = self.sessions.get_mut(member).ok_or(ShareSessionError::NotFound)?;
        if epoch != CLOSING_EPOCH && epoch != session.next_epoch {
            return Err(ShareSessionError::WrongEpoch);
        }
        session.next_epoch = session.next_epoch.checked_add(1).unwrap_or(1);
        Ok(session.holder)
    }

    /// Updates the session's partitions and lists them, starting from a different one each time so that none starves.
    pub(super) fn partitions(
        &mut self,
        turn: &ShareTurn,
        added: &[TopicPartition],
        forgotten: &[TopicPartition],
    ) -> Vec<TopicPartition> {
        let Some(session) = self.sessions.get_mut(&turn.member) else { return Vec::new() };
        session.partitions.extend(added);
        for partition in forgotten {
            session.partitions.swap_remove(partition);
        }
        let mut partitions = Vec::from_iter(session.partitions.iter().copied());
        let first = (turn.epoch as usize).checked_rem(partitions.len()).unwrap_or(0);
        partitions.rotate_left(first);
        partitions
    }

    pub(super) fn is_open(&self, turn: &ShareTurn) -> bool {
        self.sessions.get(&turn.member).is_some_and(|session| session.holder == turn.holder)
    }
}

impl Broker {
    /// Checks a request's session epoch and moves it on. Only a fetch can open a session.
    pub fn share_turn(
        &self,
        (group, member): (&str, &str),
        epoch: i32,
        connection: &Connection,
        is_fetch: bool,
    ) -> Result<ShareTurn, ShareSessionError> {
        if group.is_empty() || member.is_empty() {
            return Err(ShareSessionError::Invalid("it needs a group id and a member id"));
        }
        let config = self.group_config(&self.control.lock().state, group);
        let member = (group.into(), member.into(), connection.node);
        let limit = self.settings().group_share_max_share_sessions as usize;
        let mut sessions = self.share_sessions.lock();
        let holder = match (epoch, is_fetch) {
            // Nothing would ever close a session whose connection has already gone.
            (OPENING_EPOCH, true) if connection.is_closed() => Err(ShareSessionError::NotFound),
            (OPENING_EPOCH, true) => sessions.open(member.clone(), connection.id, limit),
            (OPENING_EPOCH, false) => Err(ShareSessionError::WrongEpoch),
            _ => sessions.advance(&member, epoch),
        }?;
        Ok(ShareTurn { member, epoch, holder, config })
    }

    /// Closes the session, and releases its records, if the request asked for that.
    pub async fn end_share_turn(self: &Arc<Self>, turn: &ShareTurn) {
        if turn.closes() {
            self.share_sessions.lock().sessions.remove(&turn.member);
            let _: Result<_, StorageError> = self.release_shared(&turn.member.0, turn.holder).await;
        }
    }

    pub(in crate::broker) fn close_share_sessions(self: &Arc<Self>, connection: ConnectionId) {
        let on_connection = |_: &Member, session: &mut Session| session.connection == connection;
        let closed: Vec<_> = self.share_sessions.lock().sessions.extract_if(on_connection).collect();
        for ((group, ..), session) in closed {
            // Nobody waits for the sync.
            drop(self.release_shared(&group, session.holder));
        }
    }
}
