//! Copies the records that a share group gave up on to its dead-letter topic.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::block_in_place;

use super::policy;
use crate::batch::{Batch, Builder, Codec, MAX_DECOMPRESSED_BYTES, Record, RecordHeaders};
use crate::broker::decompression::STORED_BATCH;
use crate::broker::partitions::PartitionCell;
use crate::broker::{Broker, LiveTopic, PartitionError, ProduceError, TopicRef, clock};
use crate::config::GroupConfig;
use crate::model::{Isolation, Quoted, StorageError};
use crate::share::{DeadLetter, Failure, SharePartition};
use crate::topic::{NewTopic, Placement, TopicError};

/// A full disk may clear, and until the letters are written their records must not count as finished.
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Undeliverable {
    #[error("its name does not start with {} (errors.deadletterqueue.topic.name.prefix)", Quoted(.0))]
    WrongPrefix(String),
    #[error("it does not exist; create it, or set errors.deadletterqueue.auto.create.topics.enable=true")]
    Missing,
    #[error("it could not be created: {0}")]
    NotCreated(#[from] TopicError),
    #[error("it does not have the topic config errors.deadletterqueue.group.enable=true")]
    NotEnabled,
    #[error(transparent)]
    Refused(#[from] ProduceError),
}

impl From<PartitionError> for Undeliverable {
    fn from(error: PartitionError) -> Self {
        Self::Refused(error.into())
    }
}

impl Broker {
    pub(super) async fn send_dead_letters(
        self: Arc<Self>,
        key: SharePartition,
        letters: Vec<DeadLetter>,
        config: Arc<GroupConfig>,
    ) {
        let (mut unwritten, mut has_warned) = (&letters[..], false);
        while let Err(error) = self.write_dead_letters(&key, &mut unwritten, &config).await {
            let (share, topic) = (self.describe_share(&key), Quoted(&config.errors_deadletterqueue_topic_name));
            if !matches!(&error, Undeliverable::Refused(error) if error.storage_failure().is_some()) {
                let first = letters[0].offset;
                tracing::warn!(
                    "{share}: dropped records from offset {first} on without a dead letter in {topic}: {error}"
                );
                break;
            }
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("{share}: its dead letters wait until {topic} can be written: {error}");
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
        let policy = policy(&config);
        let finish = || self.decide(|state, _| Ok(state.shares.finish_dead_letters(&key, &letters, &policy)));
        while Result::<_, StorageError>::is_err(&finish().await) {
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    /// Takes those that are dealt with off `unwritten`, so that another try repeats none.
    async fn write_dead_letters(
        self: &Arc<Self>,
        key: &SharePartition,
        unwritten: &mut &[DeadLetter],
        config: &GroupConfig,
    ) -> Result<(), Undeliverable> {
        let topic = self.dead_letter_topic(&config.errors_deadletterqueue_topic_name).await?;
        let source = self.topic(&TopicRef::Id(key.partition.topic))?;
        let cell = source.partition(key.partition.partition)?;
        let destination = self.destination(&topic, key.partition.partition % topic.spec.partition_count)?;

        let writes = block_in_place(|| {
            let (_turn, mut originals, mut writes) = (STORED_BATCH.lock(), Originals { cell, batch: None }, Vec::new());
            for letter in unwritten.iter() {
                // If the record cannot be read, the letter still says which it was.
                let copy =
                    config.errors_deadletterqueue_copy_record_enable.then(|| originals.batch_with(letter.offset));
                let batch = compose(&source, key, letter, copy.and_then(Result::ok).flatten());
                let write = batch.and_then(|batch| self.produce_within(destination, batch, MAX_DECOMPRESSED_BYTES));
                let has_disk_failed = write.as_ref().is_err_and(|error| error.storage_failure().is_some());
                writes.push(write);
                if has_disk_failed {
                    break;
                }
            }
            writes
        });
        let mut refusal = None;
        for write in writes {
            match async { self.acknowledge(write?).await }.await {
                Err(error) if error.storage_failure().is_some() => return Err(error.into()),
                // One letter that the topic refuses, for its size perhaps, should not cost the others their place.
                outcome => refusal = outcome.err().or(refusal),
            }
            *unwritten = &unwritten[1..];
        }
        refusal.map_or(Ok(()), |error| Err(error.into()))
    }

    async fn dead_letter_topic(self: &Arc<Self>, name: &str) -> Result<Arc<LiveTopic>, Undeliverable> {
        let settings = self.settings();
        if !name.starts_with(&settings.errors_deadletterqueue_topic_name_prefix) {
            return Err(Undeliverable::WrongPrefix(settings.errors_deadletterqueue_topic_name_prefix.clone()));
        }
        let reference = TopicRef::Name(name.into());
        if settings.errors_deadletterqueue_auto_create_topics_enable && self.topic(&reference).is_err() {
            let configs = vec![("errors.deadletterqueue.group.enable".into(), Some("true".into()))];
            match self
                .create_topic(&NewTopic { name: name.into(), placement: Placement::partitions(-1), configs }, false)
                .await
            {
                Ok(_) | Err(TopicError::Exists(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let topic = self.topic(&reference).map_err(|_| Undeliverable::Missing)?;
        if topic.config.errors_deadletterqueue_group_enable { Ok(topic) } else { Err(Undeliverable::NotEnabled) }
    }
}

/// Reads a partition's records by rising offset, fetching each batch once.
struct Originals<'a> {
    cell: &'a PartitionCell,
    batch: Option<Batch>,
}

impl Originals<'_> {
    /// The batch that holds `offset`, uncompressed, unless that has left the log.
    fn batch_with(&mut self, offset: i64) -> Result<Option<&Batch>, ProduceError> {
        if self.batch.as_ref().is_none_or(|batch| batch.header.last_offset() < offset) {
            let read = self.cell.with(|partition| partition.read(offset, 0, true, Isolation::ReadUncommitted))?;
            let slice = match read.map_err(PartitionError::from) {
                Err(PartitionError::OffsetOutOfRange) => None,
                read => read?.records,
            };
            let Some(slice) = slice else { return Ok(None) };
            let batch = Batch::take(&mut slice.read()?)?;
            let mut plain = Builder::like(batch.header);
            batch.contents()?.records().try_for_each(|record| record.map(|record| plain.keep(record)))?;
            self.batch = Some(plain.finish(Codec::None));
        }
        Ok(self.batch.as_ref())
    }
}

/// A record that says which record failed and why, with that one's key and value if it is in `original`.
fn compose(
    source: &LiveTopic,
    key: &SharePartition,
    letter: &DeadLetter,
    original: Option<&Batch>,
) -> Result<Batch, ProduceError> {
    let cause = match letter.failure {
        Failure::Rejected => "Offset rejected by client.",
        Failure::DeliveryLimit => "Offset delivery count exceeded the threshold.",
    };
    let headers = [
        ("__dlq.errors.topic", source.spec.name.to_string()),
        ("__dlq.errors.partition", key.partition.partition.to_string()),
        ("__dlq.errors.offset", letter.offset.to_string()),
        ("__dlq.errors.group", key.group.to_string()),
        ("__dlq.errors.delivery.count", letter.deliveries.to_string()),
        ("__dlq.errors.message", cause.to_owned()),
    ];
    let mut buffer = Vec::new();
    let headers = RecordHeaders::new(&mut buffer, headers.iter().map(|(name, value)| (*name, Some(value.as_bytes()))));
    let contents = original.map(Batch::contents).transpose()?;
    let copied =
        contents.iter().flat_map(|contents| contents.records()).flatten().find(|record| record.offset == letter.offset);
    let mut builder = Builder::default();
    builder.append(Record { timestamp: clock::now().wall_ms, headers, ..copied.unwrap_or_default() });
    Ok(builder.finish(Codec::None))
}
