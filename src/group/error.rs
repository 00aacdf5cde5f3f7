use super::streams::TopologyError;
use super::{Id, Kind};
use crate::model::{Quoted, StorageError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GroupError {
    #[error("a group id must have 1 to 32767 bytes")]
    InvalidId,
    #[error("there is no group {}", Quoted(.0))]
    NotFound(Id),
    #[error("group {} is a {found} group, and this request is not for one", Quoted(id))]
    WrongKind { id: Id, found: Kind },
    #[error("the group still has members; stop them first")]
    NotEmpty,
    #[error("the group's members are subscribed to the topic; stop them first")]
    Subscribed,
    #[error("the group already has the {0} members that the broker's settings allow")]
    Full(i32),
    #[error(
        "session.timeout.ms is {asked}, and the broker allows {least} to {most} (group.min.session.timeout.ms and group.max.session.timeout.ms)"
    )]
    SessionTimeout { asked: i32, least: i32, most: i32 },
    #[error("{0}")]
    InconsistentProtocol(String),
    #[error("join again with the member id {}", Quoted(.0))]
    MemberIdRequired(Id),
    #[error("the group has no such member: it was removed, or never joined")]
    UnknownMember,
    #[error("another member has taken this group.instance.id")]
    FencedInstance,
    #[error("a live member has this group.instance.id; stop that one first")]
    UnreleasedInstance,
    #[error("the group is in another generation; join again")]
    IllegalGeneration,
    #[error("the group is rebalancing; join again")]
    RebalanceInProgress,
    #[error("the member is at epoch {current}, not {claimed}; give up all partitions and join again")]
    FencedEpoch { claimed: i32, current: i32 },
    #[error("the member is at epoch {current}, not {claimed}; try again after the next heartbeat")]
    StaleEpoch { claimed: i32, current: i32 },
    #[error("members of this kind of group need OffsetCommit version 9 or later")]
    CommitTooOld,
    #[error("there is no assignor {}: use one of {offered}", Quoted(name))]
    UnknownAssignor { name: String, offered: String },
    #[error("the broker does not serve {0} groups; add that to group.coordinator.rebalance.protocols")]
    Disabled(Kind),
    #[error("the group cannot change protocol while it runs: {0}")]
    CannotMigrate(&'static str),
    #[error("the request is not valid: {0}")]
    Invalid(&'static str),
    #[error(transparent)]
    Topology(#[from] TopologyError),
    #[error(transparent)]
    Storage(#[from] StorageError),
}
