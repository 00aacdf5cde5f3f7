use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use super::Partition;
use crate::batch::BatchError;
use crate::config::Endpoint;
use crate::model::Quoted;

pub type Result<T, E = ClientError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot connect to {address}: {cause}\n  Start a broker with `ottla`, or name one with -b HOST:PORT.")]
    NoBroker { address: Endpoint, cause: io::Error },
    #[error(
        "cannot connect to {address}, which the cluster gives as a node's address: {cause}\n  \
         If that node is running, its advertised.listeners must name an address that this machine can reach."
    )]
    NoNode { address: Endpoint, cause: io::Error, may_return: bool },
    #[error("lost the connection to {address}: {cause}")]
    Lost { address: Endpoint, cause: io::Error },
    #[error(
        "{address} did not answer as a Kafka broker: {cause}\n  \
         Check the port, and that security.protocol (-X or --command-config) matches the listener's."
    )]
    NotKafka { address: Endpoint, cause: String },
    #[error(
        "TLS with {address} failed: {cause}\n  \
         Check security.protocol, the trust store (ssl.truststore.location) and any key store that the listener demands."
    )]
    Tls { address: Endpoint, cause: String },
    #[error("cannot log in: {0}")]
    Login(String),
    #[error(
        "{0} closed the connection at the first request\n  \
         If it demands a login, give security.protocol and the SASL settings with -X or --command-config."
    )]
    TurnedAway(Endpoint),
    #[error("the broker does not serve {api} in versions {} to {}", .versions.start(), .versions.end())]
    Unsupported { api: String, versions: RangeInclusive<i16> },
    #[error("cannot exchange {api} with the broker: {cause}")]
    Malformed { api: String, cause: String },
    #[error("topic {} does not exist\n  `ottla topics list` shows those that do.", Quoted(.0))]
    NoTopic(String),
    #[error("there is no {0}\n  `ottla topics describe` shows a topic's partitions.")]
    NoPartition(Partition),
    #[error("group {} does not exist\n  `ottla groups list` shows those that do.", Quoted(.0))]
    NoGroup(String),
    #[error("group {} has members\n  Stop its consumers, then try again.", Quoted(.0))]
    GroupInUse(String),
    #[error("cannot {action}: {reason}")]
    Refused { action: String, error: ResponseError, reason: String },
    #[error("cannot read {partition} at offset {offset}: {cause}")]
    Unreadable { partition: Partition, offset: i64, cause: BatchError },
}

impl ClientError {
    /// `action` completes "cannot ...".
    pub(super) fn refused(action: impl Display, error: ResponseError, message: Option<&str>) -> Self {
        let reason = match message.filter(|message| !message.is_empty()) {
            Some(message) => message.replace(char::is_control, " "),
            None => explain(error),
        };
        Self::Refused { action: action.to_string(), error, reason }
    }

    /// The error that the broker answered with, if it answered.
    pub fn code(&self) -> Option<ResponseError> {
        match self {
            Self::Refused { error, .. } => Some(*error),
            _ => None,
        }
    }

    pub fn is_unreachable(&self) -> bool {
        matches!(
            self,
            Self::NoBroker { .. }
                | Self::NoNode { .. }
                | Self::Lost { .. }
                | Self::NotKafka { .. }
                | Self::TurnedAway(_)
        )
    }

    pub fn is_out_of_range(&self) -> bool {
        self.code() == Some(ResponseError::OffsetOutOfRange)
    }

    pub fn is_name_taken(&self) -> bool {
        self.code() == Some(ResponseError::TopicAlreadyExists)
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::NoTopic(_) | Self::NoPartition(_) | Self::NoGroup(_))
    }

    /// Whether the same request may succeed once the cluster has settled.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused { error, .. } => error.is_retriable(),
            Self::NoNode { may_return, .. } => *may_return,
            other => other.is_unreachable(),
        }
    }
}

/// Words for an error that came without a message.
fn explain(error: ResponseError) -> String {
    use ResponseError::*;
    let advice = match error {
        MessageTooLarge | RecordListTooLarge => "it is too large; raise the topic's max.message.bytes, or compress it",
        TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed => {
            "no ACL allows this user to"
        }
        InvalidTopicException => {
            "the name is not one that clients may use; use up to 249 letters, digits, '.', '_' or '-'"
        }
        InconsistentGroupProtocol => "its members have no assignor or protocol in common with this client",
        LeaderNotAvailable | NotLeaderOrFollower => "no live node leads the partition",
        _ => return format!("the broker answered {error}"),
    };
    format!("{advice} ({error})")
}

/// Turns a reply's error code, and its message if it has one, into a result.
pub(super) fn check(code: i16, message: &Option<StrBytes>, action: impl Display) -> Result<()> {
    match ResponseError::try_from_code(code) {
        None => Ok(()),
        Some(error) => Err(ClientError::refused(action, error, message.as_deref())),
    }
}

/// The one entry of a reply to a request about one thing.
pub(super) fn only<T>(entries: Vec<T>, api: &str) -> Result<T> {
    entries.into_iter().next().ok_or_else(|| incomplete(api))
}

pub(super) fn incomplete(api: &str) -> ClientError {
    ClientError::Malformed { api: api.into(), cause: "the reply leaves out what was asked for".into() }
}
