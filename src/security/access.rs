//! The things that a request can ask for, in the terms of Kafka's ACLs.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Quoted;

const USER_PREFIX: &str = "User:";

/// Who asks, over Kafka's protocol or HTTP.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Such as `User:alice`.
    pub principal: Arc<str>,
    pub host: IpAddr,
}

impl Identity {
    pub fn user(name: &str, host: IpAddr) -> Self {
        Self { principal: format!("{USER_PREFIX}{name}").into(), host }
    }

    pub fn anonymous(host: IpAddr) -> Self {
        Self::user("ANONYMOUS", host)
    }

    pub fn name(&self) -> &str {
        self.principal.strip_prefix(USER_PREFIX).unwrap_or(&self.principal)
    }
}

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Operation {
    /// In an ACL, every operation.
    All = 2,
    Read = 3,
    Write = 4,
    Create = 5,
    Delete = 6,
    Alter = 7,
    Describe = 8,
    ClusterAction = 9,
    DescribeConfigs = 10,
    AlterConfigs = 11,
    IdempotentWrite = 12,
    CreateTokens = 13,
    DescribeTokens = 14,
    TwoPhaseCommit = 15,
}

impl Operation {
    pub const EVERY: [Self; 14] = {
        use Operation::*;
        [
            All,
            Read,
            Write,
            Create,
            Delete,
            Alter,
            Describe,
            ClusterAction,
            DescribeConfigs,
            AlterConfigs,
            IdempotentWrite,
            CreateTokens,
            DescribeTokens,
            TwoPhaseCommit,
        ]
    };
}

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ResourceKind {
    Topic = 2,
    Group = 3,
    Cluster = 4,
    TransactionalId = 5,
    /// No request is about this kind or the next, but ACLs for them are kept.
    DelegationToken = 6,
    User = 7,
}

impl ResourceKind {
    pub const EVERY: [Self; 6] =
        [Self::Topic, Self::Group, Self::Cluster, Self::TransactionalId, Self::DelegationToken, Self::User];

    /// The operations that mean something for this kind.
    pub fn operations(self) -> &'static [Operation] {
        use Operation::*;
        match self {
            Self::Topic => &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs],
            Self::Group => &[Read, Delete, Describe, DescribeConfigs, AlterConfigs],
            Self::Cluster => &[Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite],
            Self::TransactionalId => &[Write, Describe],
            Self::DelegationToken => &[Describe],
            Self::User => &[CreateTokens, DescribeTokens],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource<'a> {
    pub kind: ResourceKind,
    pub name: &'a str,
}

impl<'a> Resource<'a> {
    pub const CLUSTER: Self = Self { kind: ResourceKind::Cluster, name: "kafka-cluster" };

    pub fn topic(name: &'a str) -> Self {
        Self { kind: ResourceKind::Topic, name }
    }

    pub fn group(name: &'a str) -> Self {
        Self { kind: ResourceKind::Group, name }
    }

    pub fn transactional_id(name: &'a str) -> Self {
        Self { kind: ResourceKind::TransactionalId, name }
    }
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ResourceKind::Topic => write!(formatter, "topic {}", Quoted(self.name)),
            ResourceKind::Group => write!(formatter, "group {}", Quoted(self.name)),
            ResourceKind::Cluster => formatter.write_str("the cluster"),
            ResourceKind::TransactionalId => write!(formatter, "transactional id {}", Quoted(self.name)),
            ResourceKind::DelegationToken => write!(formatter, "delegation token {}", Quoted(self.name)),
            ResourceKind::User => write!(formatter, "user {}", Quoted(self.name)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no ACL allows {operation:?} on {}", Resource { kind: *kind, name })]
pub struct Denied {
    pub operation: Operation,
    pub kind: ResourceKind,
    pub name: String,
}
