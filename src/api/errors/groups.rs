use kafka_protocol::ResponseError;

use super::KafkaError;
use crate::broker::{DeliveryError, ShareSessionError};
use crate::group::GroupError;
use crate::model::PatternError;
use crate::share::ShareError;

impl KafkaError for GroupError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::InvalidId => ResponseError::InvalidGroupId,
            Self::NotFound(_) | Self::WrongKind { .. } | Self::CannotMigrate(_) => ResponseError::GroupIdNotFound,
            Self::NotEmpty => ResponseError::NonEmptyGroup,
            Self::Subscribed => ResponseError::GroupSubscribedToTopic,
            Self::Full(_) => ResponseError::GroupMaxSizeReached,
            Self::SessionTimeout { .. } => ResponseError::InvalidSessionTimeout,
            Self::InconsistentProtocol(_) => ResponseError::InconsistentGroupProtocol,
            Self::MemberIdRequired(_) => ResponseError::MemberIdRequired,
            Self::UnknownMember => ResponseError::UnknownMemberId,
            Self::FencedInstance => ResponseError::FencedInstanceId,
            Self::UnreleasedInstance => ResponseError::UnreleasedInstanceId,
            Self::IllegalGeneration => ResponseError::IllegalGeneration,
            Self::RebalanceInProgress => ResponseError::RebalanceInProgress,
            Self::FencedEpoch { .. } => ResponseError::FencedMemberEpoch,
            Self::StaleEpoch { .. } => ResponseError::StaleMemberEpoch,
            Self::CommitTooOld | Self::Disabled(_) => ResponseError::UnsupportedVersion,
            Self::UnknownAssignor { .. } => ResponseError::UnsupportedAssignor,
            Self::Invalid(_) => ResponseError::InvalidRequest,
            Self::Topology(_) => ResponseError::StreamsInvalidTopology,
            // Clients retry after this, and take a storage error from a coordinator as fatal.
            Self::Storage(_) => ResponseError::CoordinatorNotAvailable,
        }
    }
}

impl KafkaError for PatternError {
    fn kind(&self) -> ResponseError {
        ResponseError::InvalidRegularExpression
    }
}

impl KafkaError for ShareSessionError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Invalid(_) => ResponseError::InvalidRequest,
            Self::NotFound => ResponseError::ShareSessionNotFound,
            Self::WrongEpoch => ResponseError::InvalidShareSessionEpoch,
            Self::LimitReached => ResponseError::ShareSessionLimitReached,
        }
    }
}

impl KafkaError for DeliveryError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Partition(error) => error.kind(),
            Self::Share(ShareError::NotStarted) => ResponseError::UnknownTopicOrPartition,
            Self::Share(ShareError::NotHeld(_) | ShareError::RenewalDisabled) => ResponseError::InvalidRecordState,
            Self::Share(ShareError::Malformed(_)) => ResponseError::InvalidRequest,
            Self::Share(ShareError::Storage(error)) => error.kind(),
        }
    }
}
