use kafka_protocol::ResponseError;

use super::{ApiError, KafkaError};
use crate::transaction::TransactionError;

impl KafkaError for TransactionError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::InvalidId => ResponseError::InvalidRequest,
            Self::InvalidTimeout => ResponseError::InvalidTransactionTimeout,
            Self::UnknownId => ResponseError::TransactionalIdNotFound,
            Self::WrongProducerId => ResponseError::InvalidProducerIdMapping,
            Self::Fenced => ResponseError::ProducerFenced,
            Self::NotAdded => ResponseError::TransactionAbortable,
            Self::NothingToEnd => ResponseError::InvalidTxnState,
            Self::Completing => ResponseError::ConcurrentTransactions,
            Self::Storage(_) => ResponseError::CoordinatorNotAvailable,
        }
    }
}

impl ApiError {
    /// The error for a request that `predates` PRODUCER_FENCED.
    pub fn before_fencing(self, predates: bool) -> Self {
        self.or_older(ResponseError::ProducerFenced, ResponseError::InvalidProducerEpoch, predates)
    }

    /// The error for records or offsets that a transaction does not take.
    pub fn for_write(self, knows_abortable: bool) -> Self {
        self.before_fencing(true).or_older(
            ResponseError::TransactionAbortable,
            ResponseError::InvalidTxnState,
            !knows_abortable,
        )
    }
}
