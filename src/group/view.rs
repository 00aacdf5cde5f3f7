//! A group as people see it, whatever its protocol.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::classic::{Classic, Phase};
use super::embedded::CONSUMER;
use super::roster::{Roster, Standing};
use super::{Client, Directory, GroupError, Groups, Id, Kind, Lane, Membership, Who};

#[derive(Clone, Debug)]
pub struct GroupView {
    pub id: Id,
    pub kind: Kind,
    pub state: &'static str,
    /// `consumer` for a group that reads topics. Connect's workers, for one, have their own.
    pub protocol_type: Id,
    pub generation: i32,
    pub assignor: Option<Id>,
    pub members: Vec<MemberView>,
}

#[derive(Clone, Debug)]
pub struct MemberView {
    pub who: Who,
    pub client: Client,
    pub topics: BTreeSet<Id>,
    /// What it was last assigned.
    pub lanes: BTreeSet<Lane>,
    /// What the rebalance under way needs from it.
    pub waiting: Option<Waiting>,
    /// Whether it has closed its connection without leaving.
    pub is_gone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Waiting {
    Join,
    /// It leads, and has not sent the assignment.
    Assign,
    Revoke,
    Heartbeat,
    /// It is a static member that has stopped, and is still within its session.
    Return,
}

impl Membership {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Classic(_) => Kind::Classic,
            Self::Roster(roster) => roster.head.kind,
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Classic(classic) => classic.phase == Phase::Empty,
            Self::Roster(roster) => roster.members.is_empty(),
        }
    }

    /// Kafka's name for the group's state.
    pub fn state(&self) -> &'static str {
        match self {
            Self::Classic(classic) => {
                ["Empty", "PreparingRebalance", "CompletingRebalance", "Stable"][classic.phase as usize]
            }
            Self::Roster(roster) => roster.state(),
        }
    }

    pub fn protocol_type(&self) -> Id {
        match self {
            Self::Classic(classic) => classic.protocol_type.clone().unwrap_or_default(),
            Self::Roster(roster) if roster.head.kind == Kind::Consumer => CONSUMER.into(),
            Self::Roster(roster) => roster.head.kind.to_string().into(),
        }
    }

    pub fn wrong_kind(&self, id: &str) -> GroupError {
        GroupError::WrongKind { id: id.into(), found: self.kind() }
    }

    /// Tells whether members read a topic. There is no telling for members that are not consumers.
    pub(super) fn readership(&self) -> Option<Readership<'_>> {
        Some(match self {
            _ if self.is_empty() => Box::new(|_| false),
            Self::Roster(roster) => Box::new(|name| roster.reads(name)),
            Self::Classic(classic) => {
                let topics = classic.topics()?;
                Box::new(move |name| topics.contains(name))
            }
        })
    }
}

/// Whether any member reads the topic of this name.
type Readership<'a> = Box<dyn Fn(&str) -> bool + 'a>;

impl Groups {
    /// In order of id.
    pub fn iter(&self) -> impl Iterator<Item = (&Id, &Membership)> {
        self.groups.iter().map(|(id, group)| (id, &group.membership))
    }

    pub fn view(&self, id: &str, topics: &dyn Directory) -> Result<GroupView, GroupError> {
        let membership = self.membership(id)?;
        let (generation, assignor, mut members) = match membership {
            Membership::Classic(classic) => (classic.generation, classic.protocol.clone(), classic_members(classic)),
            Membership::Roster(roster) => {
                (roster.head.epoch, roster.head.assignor.clone(), roster_members(roster, topics))
            }
        };
        let gone: BTreeSet<_> = self.presence.gone(id).collect();
        members.iter_mut().for_each(|member| member.is_gone = gone.contains(&member.who.member_id));
        let (kind, state, protocol_type) = (membership.kind(), membership.state(), membership.protocol_type());
        Ok(GroupView { id: self.intern(id), kind, state, protocol_type, generation, assignor, members })
    }
}

fn classic_members(classic: &Classic) -> Vec<MemberView> {
    let views = classic.members.values().map(|member| MemberView {
        who: member.who(),
        client: member.client.clone(),
        topics: classic.subscription(&member.protocols).topics,
        lanes: classic.lanes(member),
        waiting: match classic.phase {
            Phase::Preparing if member.attendance.joining.is_none() => Some(Waiting::Join),
            Phase::Completing if classic.leader.as_ref() == Some(&member.id) => Some(Waiting::Assign),
            Phase::Stable if member.attendance.must_revoke => Some(Waiting::Revoke),
            _ => None,
        },
        is_gone: false,
    });
    views.collect()
}

fn roster_members(roster: &Roster, topics: &dyn Directory) -> Vec<MemberView> {
    let views = roster.members.values().map(|member| MemberView {
        who: member.who(),
        client: member.profile.client.clone(),
        topics: roster.topics_of(member, topics),
        lanes: member.lanes(topics),
        waiting: match roster.standing(member) {
            Standing::Revoking => Some(Waiting::Revoke),
            Standing::Behind if member.is_away() => Some(Waiting::Return),
            Standing::Behind => Some(Waiting::Heartbeat),
            Standing::Awaiting | Standing::Settled => None,
        },
        is_gone: false,
    });
    views.collect()
}

/// Completes "waiting for a member ...".
impl std::fmt::Display for Waiting {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Join => "to join again",
            Self::Assign => "to send the assignment",
            Self::Revoke => "to give up partitions",
            Self::Heartbeat => "to send a heartbeat",
            Self::Return => "to come back",
        })
    }
}
