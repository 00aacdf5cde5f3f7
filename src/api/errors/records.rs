use kafka_protocol::ResponseError;

use super::KafkaError;
use crate::batch::{BatchError, RecordRule};
use crate::broker::{PartitionError, ProduceError, SessionError, TopicRef};
use crate::partition::AppendError;

impl KafkaError for PartitionError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::UnknownTopic(TopicRef::Id(_)) => ResponseError::UnknownTopicId,
            Self::UnknownTopic(TopicRef::Name(_)) | Self::UnknownPartition { .. } | Self::Deleted => {
                ResponseError::UnknownTopicOrPartition
            }
            Self::NotAdmitted(code) => ResponseError::try_from_code(*code).unwrap_or(ResponseError::UnknownServerError),
            Self::NotLeader(_) => ResponseError::NotLeaderOrFollower,
            Self::UnknownLeaderEpoch(_) => ResponseError::UnknownLeaderEpoch,
            Self::FencedLeaderEpoch(_) => ResponseError::FencedLeaderEpoch,
            Self::OffsetOutOfRange => ResponseError::OffsetOutOfRange,
            Self::Storage(_) => ResponseError::KafkaStorageError,
        }
    }
}

impl KafkaError for SessionError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::NotFound => ResponseError::FetchSessionIdNotFound,
            Self::WrongEpoch => ResponseError::InvalidFetchSessionEpoch,
            Self::MixedNaming => ResponseError::FetchSessionTopicIdError,
        }
    }
}

impl KafkaError for BatchError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Corrupt(_) => ResponseError::CorruptMessage,
            Self::TooLarge { .. } | Self::DecompressesTooLarge => ResponseError::MessageTooLarge,
            Self::LargerThanSegment { .. } => ResponseError::RecordListTooLarge,
            Self::Records(faults) if faults.iter().any(|fault| fault.rule != RecordRule::NeedsKey) => {
                ResponseError::InvalidTimestamp
            }
            Self::UnknownCodec(_) | Self::Undecodable { .. } => ResponseError::UnknownServerError,
            Self::Truncated | Self::SeveralBatches | Self::OldFormat(_) | Self::Invalid(_) | Self::Records(_) => {
                ResponseError::InvalidRecord
            }
        }
    }
}

impl KafkaError for ProduceError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Partition(error) => error.kind(),
            Self::InvalidAcks(_) => ResponseError::InvalidRequiredAcks,
            Self::NotEnoughReplicas { .. } => ResponseError::NotEnoughReplicas,
            Self::ZstdTooEarly => ResponseError::UnsupportedCompressionType,
            Self::InternalTopic => ResponseError::InvalidTopicException,
            Self::PartitionNeeded => ResponseError::InvalidRecord,
            Self::Transaction(error) => error.kind(),
            Self::Batch(error) => error.kind(),
            Self::Append(error) => error.kind(),
        }
    }
}

impl ProduceError {
    /// Whether Kafka gives the partition's real log start with this error, which idempotent producers act on.
    pub fn reports_log_start(&self) -> bool {
        match self {
            Self::Batch(error) => matches!(error, BatchError::Records(_) | BatchError::Invalid(_)),
            Self::Append(error) => error.kind() != ResponseError::KafkaStorageError,
            _ => false,
        }
    }
}

impl KafkaError for AppendError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::OutOfOrderSequence { .. } => ResponseError::OutOfOrderSequenceNumber,
            Self::StaleEpoch { .. } => ResponseError::InvalidProducerEpoch,
            Self::TransactionOpen { .. } => ResponseError::InvalidTxnState,
            Self::StaleCoordinator { .. } => ResponseError::TransactionCoordinatorFenced,
            Self::Storage(_) => ResponseError::KafkaStorageError,
        }
    }
}
