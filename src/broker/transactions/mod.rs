//! Runs the transaction coordinator. A request that finds a transaction half ended finishes it, and so is never refused.

mod markers;

use std::sync::Arc;

use super::control::{Control, Hosted};
use super::partitions::PartitionCell;
use super::state::State;
use super::{Broker, LiveTopic, clock};
use crate::group::{self, Commit, Committer, GroupError};
use crate::model::{Now, Outcome, Producer, StorageError, TopicPartition};
use crate::transaction::{
    Claim, Description, Effect, Event, Filter, Init, Initialized, Members, Protocol, TransactionError, Transactions,
};

impl Broker {
    /// An id for a producer that is idempotent but has no transactions.
    pub async fn new_producer(self: &Arc<Self>) -> Result<Producer, TransactionError> {
        self.decide(|state, now| Ok(state.transactions.new_producer(now))).await
    }

    pub async fn init_transactions(self: &Arc<Self>, init: Init<'_>) -> Result<Producer, TransactionError> {
        loop {
            let attempt = || self.decide(|state, now| state.transactions.init(init, &self.settings(), now));
            match self.when_settled(init.transactional_id, attempt).await? {
                Initialized::Ready(producer) => return Ok(producer),
                Initialized::AfterAbort(completion) => self.complete(&completion).await?,
            }
        }
    }

    /// Clears the way for writes to `members`: under v2 by adding them, and otherwise by checking that they were.
    pub async fn enter_transaction(
        self: &Arc<Self>,
        claim: Claim<'_>,
        members: &Members,
        protocol: Protocol,
    ) -> Result<(), TransactionError> {
        let attempt =
            || self.decide(|state, now| state.transactions.enter(claim, members, protocol, &self.settings(), now));
        self.when_settled(claim.transactional_id, attempt).await
    }

    /// Whether a transactional batch may go to the partition without [`Self::enter_transaction`], as all but a
    /// transaction's first there may.
    pub fn is_in_transaction(&self, topic: &LiveTopic, partition: i32, producer: Producer, protocol: Protocol) -> bool {
        let has_written = |cell: &Arc<PartitionCell>| {
            let is_admitted = cell.admitted.lock().get(&producer.id).is_some_and(|ticket| ticket.producer == producer);
            let state = || cell.with(|partition| partition.producer(producer.id)).ok()?;
            is_admitted && state().is_some_and(|state| state.transaction_first_offset.is_some())
        };
        topic.partition(partition).is_ok_and(has_written) || !self.verifies(protocol)
    }

    /// Keeps the batches that follow a refused one from overtaking it.
    pub fn note_refused(&self, id: TopicPartition, producer: Producer, sequence: i32) {
        if let Ok(cell) = self.cell(id) {
            _ = cell.with(|partition| partition.note_refused(producer, sequence));
        }
    }

    fn verifies(&self, protocol: Protocol) -> bool {
        protocol == Protocol::V2 || self.settings().transaction_partition_verification_enable
    }

    /// The inner error is the group's, and the outer the transaction's.
    pub async fn commit_in_transaction(
        self: &Arc<Self>,
        claim: Claim<'_>,
        protocol: Protocol,
        member: group::Claim<'_>,
        commits: &[Commit<'_>],
    ) -> Result<Result<(), GroupError>, TransactionError> {
        // Both happen under one lock, so that no marker can come between them.
        let commit = |control: &mut Control, now| {
            let step = control.state.transactions.enter(
                claim,
                &Members::group(member.group),
                protocol,
                &self.settings(),
                now,
            )?;
            control.commit(self, step)?;
            let (committer, mut commits) =
                (Committer::Transaction { producer_id: claim.producer.id }, commits.to_vec());
            control.state.drop_deleted(&mut commits);
            let decided = self
                .in_groups(&control.state, now, |groups, context| groups.commit(member, committer, &commits, context));
            Ok(decided.and_then(|step| Ok(control.commit(self, step)?)))
        };
        self.when_settled(claim.transactional_id, || self.with_control(commit)).await
    }

    /// Ends once the records are readable, and gives the producer that begins the next transaction.
    pub async fn end_transaction(
        self: &Arc<Self>,
        claim: Claim<'_>,
        outcome: Outcome,
        protocol: Protocol,
    ) -> Result<Producer, TransactionError> {
        let attempt = || self.decide(|state, now| state.transactions.end(claim, outcome, protocol, now));
        let ended = self.when_settled(claim.transactional_id, attempt).await?;
        if let Some(completion) = ended.completion {
            self.complete(&completion).await?;
        }
        Ok(ended.next)
    }

    pub async fn describe_transaction(&self, transactional_id: &str) -> Result<Description, TransactionError> {
        self.with_control(|control, _| control.state.transactions.describe(transactional_id)).await
    }

    pub async fn list_transactions(&self, filter: &Filter) -> Vec<Description> {
        self.read(|state| state.transactions.list(filter, clock::now())).await
    }

    async fn when_settled<R, Attempt: Future<Output = Result<R, TransactionError>>>(
        self: &Arc<Self>,
        transactional_id: &str,
        attempt: impl Fn() -> Attempt,
    ) -> Result<R, TransactionError> {
        loop {
            match attempt().await {
                Err(TransactionError::Completing) => self.finish_decided(transactional_id).await?,
                outcome => return outcome,
            }
        }
    }

    /// Completes the id's transaction, if it is decided.
    pub(super) async fn finish_decided(self: &Arc<Self>, transactional_id: &str) -> Result<(), StorageError> {
        let completion = self
            .with_control(|control, _| Ok::<_, StorageError>(control.state.transactions.completion(transactional_id)));
        match completion.await? {
            Some(completion) => self.complete(&completion).await,
            None => Ok(()),
        }
    }

    fn admit(&self, ticket: crate::transaction::Ticket, partitions: impl IntoIterator<Item = TopicPartition>) {
        for cell in partitions.into_iter().filter_map(|id| self.cell(id).ok()) {
            cell.admitted.lock().insert(ticket.producer.id, ticket);
        }
    }
}

impl Hosted for Transactions {
    fn resume(broker: &Arc<Broker>, control: &mut Control, now: Now) -> Result<(), StorageError> {
        let mut step = control.state.transactions.resume(&broker.settings(), now);
        // These cannot wait for a sync: a partition that opened before them would abort its transactions.
        std::mem::take(&mut step.effects).into_iter().for_each(|effect| Self::on_effect(broker, control, effect));
        control.commit(broker, step)
    }

    fn on_timer(broker: &Arc<Broker>, control: &mut Control, id: Arc<str>, now: Now) -> Result<(), StorageError> {
        control.commit(broker, control.state.transactions.on_timer(&id, now))
    }

    fn on_effect(broker: &Arc<Broker>, _control: &mut Control, effect: Effect) {
        match effect {
            Effect::Admit(ticket, partitions) => broker.admit(ticket, partitions),
            Effect::Complete(completion) => {
                let broker = Arc::clone(broker);
                // If the disk fails, that has been logged, and the transaction's timer tries again.
                tokio::spawn(async move { broker.complete(&completion).await });
            }
        }
    }

    fn on_event(_broker: &Arc<Broker>, _state: &State, event: Event) {
        tracing::info!("{event}");
    }
}
