//! What happens in groups, and why. The log, the metrics and the rebalance history all read these.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{GroupError, Id, Kind, Lane};
use crate::model::Quoted;

#[derive(Clone, Debug)]
pub struct Event {
    pub group: Id,
    pub happening: Happening,
}

#[derive(Clone, Debug)]
pub enum Happening {
    /// Something calls for a rebalance. One may be under way already.
    Triggered(Cause, Option<Who>),
    /// The member now holds exactly these.
    Holds(Who, BTreeSet<Lane>),
    /// Every member of a classic group has joined, this one last.
    Gathered(Option<Who>),
    Settled {
        kind: Kind,
        generation: i32,
        member_count: usize,
        assignor: Option<Id>,
        /// Whom the group waited for last.
        last: Option<Who>,
        /// Cooperative members are giving up partitions, which a second round will hand on.
        continues: bool,
    },
    /// Kafka would have spent up to this many milliseconds here.
    Spared(Wait, i64),
    /// A static member has taken its predecessor's place.
    Returned(Who),
    /// A member that was suspected of a poll timeout is still connected, which bears that out.
    Stalled(Who, i32),
    /// A member that was suspected of a poll timeout has closed its connection, so it simply left.
    Closed(Who),
    Refused(Who, GroupError),
    Deleted {
        expired: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Who {
    pub member_id: Id,
    pub client_id: Id,
    pub instance_id: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Joined,
    /// With the reason that the client gave, if any.
    Left(Option<Id>),
    SessionExpired {
        timeout_ms: i32,
    },
    /// Its process closed its connection, and did not come back.
    Gone,
    /// Some clients do not say why they leave, and then this is `inferred`.
    PollTimeout {
        interval_ms: i32,
        inferred: bool,
    },
    /// It did not join, sync or give up its partitions in time.
    RebalanceTimeout {
        timeout_ms: i32,
    },
    SubscriptionChanged,
    PartitionsChanged(Option<Id>),
    /// It has given up partitions, for the second round of a cooperative rebalance.
    Revoked,
    /// It joined again with nothing that the broker can see has changed, giving this reason, if any.
    Rejoined(Option<Id>),
    SettingsChanged,
    ProtocolChanged,
    BrokerRestarted,
    Requested,
    Evicted,
}

/// A wait of Kafka's that Ottla skips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wait {
    InitialDelay,
    NextHeartbeat,
    SessionTimeout,
    MetadataRefresh,
}

impl Cause {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Joined => "joined",
            Self::Left(_) => "left",
            Self::SessionExpired { .. } => "session-expired",
            Self::Gone => "gone",
            Self::PollTimeout { .. } => "poll-timeout",
            Self::RebalanceTimeout { .. } => "rebalance-timeout",
            Self::SubscriptionChanged => "subscription-changed",
            Self::PartitionsChanged(_) => "partitions-changed",
            Self::Revoked => "revoked",
            Self::Rejoined(_) => "rejoined",
            Self::SettingsChanged => "settings-changed",
            Self::ProtocolChanged => "protocol-changed",
            Self::BrokerRestarted => "broker-restarted",
            Self::Requested => "requested",
            Self::Evicted => "evicted",
        }
    }

    pub fn is_inferred(&self) -> bool {
        matches!(self, Self::PollTimeout { inferred: true, .. } | Self::Gone)
    }

    /// A clause that says what happened.
    pub fn describe(&self, who: Option<&Who>) -> String {
        let who = who.map(Who::to_string).unwrap_or_default();
        let saying =
            |reason: &Option<Id>| reason.iter().map(|text| format!(", saying {}", Quoted(text))).collect::<String>();
        match self {
            Self::Joined => format!("{who} joined"),
            Self::Left(reason) => format!("{who} left{}", saying(reason)),
            Self::SessionExpired { timeout_ms } => {
                format!("{who} sent no heartbeat for {timeout_ms} ms, so its session expired (session.timeout.ms)")
            }
            Self::Gone => format!("{who} is gone (inferred: it closed its connection without leaving)"),
            Self::PollTimeout { interval_ms, inferred } => format!(
                "{who} left after a poll timeout: it did not poll for {interval_ms} ms (max.poll.interval.ms{})",
                if *inferred { "; inferred, as it gave no reason and stayed connected" } else { "" }
            ),
            Self::RebalanceTimeout { timeout_ms } => {
                format!(
                    "{who} was removed, as it did not do its part of a rebalance in {timeout_ms} ms (max.poll.interval.ms)"
                )
            }
            Self::SubscriptionChanged => format!("{who} changed its subscription"),
            Self::PartitionsChanged(Some(topic)) => format!("the partitions of topic {} changed", Quoted(topic)),
            Self::PartitionsChanged(None) => "the partitions of a subscribed topic changed".into(),
            Self::Revoked => format!("{who} gave up partitions, which this round hands on"),
            Self::Rejoined(reason) => format!("{who} joined again{}", saying(reason)),
            Self::SettingsChanged => "the group's settings changed".into(),
            Self::ProtocolChanged => {
                "its last member on the consumer protocol left, so it is a classic group again".into()
            }
            Self::BrokerRestarted => "the broker restarted during a rebalance".into(),
            Self::Requested => "a rebalance was asked for".into(),
            Self::Evicted => format!("{who} was evicted"),
        }
    }
}

impl Event {
    /// The line for the log, unless this is a detail that only the history wants.
    pub fn log_line(&self) -> Option<String> {
        let group = Quoted(&self.group);
        Some(match &self.happening {
            // Whether this is a poll timeout is not known until `Stalled` or `Closed`.
            Happening::Triggered(Cause::PollTimeout { inferred: true, .. }, who) => {
                format!("group {group} is rebalancing: {}", Cause::Left(None).describe(who.as_ref()))
            }
            Happening::Triggered(cause, who) => {
                format!("group {group} is rebalancing: {}", cause.describe(who.as_ref()))
            }
            Happening::Stalled(who, interval_ms) => {
                let cause = Cause::PollTimeout { interval_ms: *interval_ms, inferred: true };
                format!("group {group}: {}", cause.describe(Some(who)))
            }
            Happening::Settled { member_count: 0, .. } => format!("group {group} is empty"),
            Happening::Settled { continues: false, kind, generation, member_count, assignor, .. } => format!(
                "group {group} is stable: {} {generation}, {member_count} member{}{}",
                if *kind == Kind::Classic { "generation" } else { "epoch" },
                if *member_count == 1 { "" } else { "s" },
                assignor.iter().map(|name| format!(", assignor {}", Quoted(name))).collect::<String>(),
            ),
            Happening::Returned(who) => {
                format!("group {group}: static {who} is back, and keeps its partitions with no rebalance")
            }
            Happening::Refused(who, error) => {
                format!("group {group} refused client {}: {error}", Quoted(&who.client_id))
            }
            Happening::Deleted { expired: false } => format!("group {group} deleted"),
            Happening::Deleted { expired: true } => {
                format!("group {group} expired: it had no members and no offsets left")
            }
            _ => return None,
        })
    }
}

impl Who {
    /// A static member stays the same holder under each new member id.
    pub fn holder(&self) -> &Id {
        self.instance_id.as_ref().unwrap_or(&self.member_id)
    }
}

impl fmt::Display for Who {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "member {}", Quoted(&self.client_id))?;
        match &self.instance_id {
            Some(instance) => write!(formatter, " (instance {})", Quoted(instance)),
            // Many members share a client id, and the end of a member id is its random part.
            None => {
                let tail = self.member_id.ceil_char_boundary(self.member_id.len().saturating_sub(6));
                write!(formatter, " (id ...{})", self.member_id[tail..].escape_debug())
            }
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["classic", "consumer", "share", "streams"][*self as usize])
    }
}
