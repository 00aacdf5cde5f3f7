use crate::model::StorageError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransactionError {
    #[error("a transactional id must have 1 to 32767 bytes")]
    InvalidId,
    #[error("transaction.timeout.ms must be from 1 to the broker's transaction.max.timeout.ms")]
    InvalidTimeout,
    #[error("the transactional id is not known")]
    UnknownId,
    #[error("the producer id is not the transactional id's, which may have expired; start a new producer")]
    WrongProducerId,
    #[error("the producer's epoch is over: its transaction has ended or timed out, or another producer took its id")]
    Fenced,
    #[error("the partition or group is not in an open transaction of this producer; add it first")]
    NotAdded,
    #[error("there is no open transaction to end that way")]
    NothingToEnd,
    /// The broker completes the transaction and asks again, so no client is told this.
    #[error("the previous transaction is being completed")]
    Completing,
    #[error(transparent)]
    Storage(#[from] StorageError),
}
