use kafka_protocol::ResponseError;

use super::KafkaError;
use crate::broker::{DeleteRecordsError, NotCoordinator};
use crate::topic::TopicError;

impl KafkaError for TopicError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::IllegalName { .. } | Self::Collision { .. } => ResponseError::InvalidTopicException,
            Self::Reserved(_) | Self::CountedAndAssigned | Self::UnknownNode { .. } | Self::CannotLead { .. } => {
                ResponseError::InvalidRequest
            }
            Self::Exists(_) => ResponseError::TopicAlreadyExists,
            Self::UnknownName(_) | Self::UnknownPartition { .. } => ResponseError::UnknownTopicOrPartition,
            Self::UnknownId(_) => ResponseError::UnknownTopicId,
            Self::PartitionCount(_) | Self::NoGrowth { .. } => ResponseError::InvalidPartitions,
            Self::TooManyPartitions { .. } => ResponseError::PolicyViolation,
            Self::ReplicationFactor { .. } | Self::FactorChange { .. } => ResponseError::InvalidReplicationFactor,
            Self::Assignment(_) => ResponseError::InvalidReplicaAssignment,
            Self::ElectionNotNeeded => ResponseError::ElectionNotNeeded,
            Self::PreferredStopped(_) => ResponseError::PreferredLeaderNotAvailable,
            Self::AllReplicasStopped => ResponseError::EligibleLeadersNotAvailable,
            Self::NoReassignment => ResponseError::NoReassignmentInProgress,
            Self::DeletionDisabled => ResponseError::TopicDeletionDisabled,
            Self::Config(_) => ResponseError::InvalidConfig,
            Self::Storage(error) => error.kind(),
        }
    }
}

impl KafkaError for DeleteRecordsError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Partition(error) => error.kind(),
            Self::Internal => ResponseError::InvalidTopicException,
            Self::CompactOnly => ResponseError::PolicyViolation,
        }
    }
}

impl KafkaError for NotCoordinator {
    fn kind(&self) -> ResponseError {
        ResponseError::NotCoordinator
    }
}
