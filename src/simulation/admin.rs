//! Changes topics, deletes records, commits offsets, and sets cleanup going.

use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};

use super::*;
use crate::broker::TopicRef;

/// Records are kept for a week, so they outlive one advance and not two.
const ERA: Duration = Duration::from_secs(4 * 24 * 3600);
pub const GROUP: &str = "group";

#[derive(Clone, Copy, Debug)]
pub enum Task {
    Create(&'static str),
    Grow(Place),
    Delete(Place),
    DeleteRecords(Place, i64),
    Commit(i64),
    AdvanceRetention,
    Compact,
    ShrinkJournal,
}

#[derive(Default)]
pub struct Admin {
    task: Option<Task>,
}

impl Client for Admin {
    fn plan(&mut self, model: &mut Model, random: &mut Rng) {
        let missing = [STREAM, TABLE, SCRATCH].into_iter().find(|name| model.first_place(name).is_none());
        self.task = Some(match (missing, random.u8(..16), model.any_place(random)) {
            (Some(name), ..) => Task::Create(name),
            (_, 0, _) => Task::Delete(model.first_place(SCRATCH).unwrap()),
            (_, 1, Some(place)) if place.partition == 0 => Task::Grow(Place { partition: 1, ..place }),
            (_, 2 | 3, Some(place)) if place.name != TABLE => {
                let log = model.logs.get_mut(&place).unwrap();
                let offset = random.i64(log.log_start..=log.high_watermark);
                log.deletable_offset = log.deletable_offset.max(offset);
                Task::DeleteRecords(place, offset)
            }
            (_, 4, _) => Task::AdvanceRetention,
            (_, 5..9, _) => Task::Compact,
            (_, 9 | 10, _) => Task::ShrinkJournal,
            _ => Task::Commit(model.fresh()),
        });
    }

    fn carry_out(&mut self, node: &Node, model: &mut Model) -> bool {
        self.task.take_if(|task| task.attempt(node, model));
        self.task.is_none()
    }

    /// A commit that is sent again would hide the loss of the one before it.
    fn audit_before_retry(&self, node: &Node, model: &Model) {
        if let Some(Task::Commit(in_doubt)) = self.task {
            let (found, known) = (audit::committed_offset(node, GROUP), model.committed.get(GROUP).copied());
            assert!(found == known || found == Some(in_doubt), "the committed offset is {found:?}, not {known:?}");
        }
    }
}

impl Task {
    pub fn attempt(self, node: &Node, model: &mut Model) -> bool {
        // `repeated` is the answer when an earlier attempt went through after all.
        let is_done = |code: Option<i16>, repeated: Option<ResponseError>| {
            code.is_some() && code == repeated.map(|error| error.code()) || succeeded(node, code, self)
        };
        match self {
            Self::Create(name) => {
                let code = node.call(7, &create_request(name)).map(|reply| reply.topics[0].error_code);
                if !is_done(code, Some(ResponseError::TopicAlreadyExists)) {
                    return false;
                }
                let id = node.broker.topic(&TopicRef::Name(name.into())).unwrap().spec.id.0;
                model.logs.insert(Place { name, id, partition: 0 }, LogModel::default());
            }
            Self::Grow(place) => {
                let topic = CreatePartitionsTopic::default().with_name(text(place.name)).with_assignments(None);
                let request =
                    CreatePartitionsRequest::default().with_topics(vec![topic.with_count(place.partition + 1)]);
                let code = node.call(3, &request).map(|reply| reply.results[0].error_code);
                if !is_done(code, Some(ResponseError::InvalidPartitions)) {
                    return false;
                }
                model.logs.entry(place).or_default();
            }
            Self::Delete(place) => {
                let topic = DeleteTopicState::default().with_topic_id(place.id);
                let reply = node.call(6, &DeleteTopicsRequest::default().with_topics(vec![topic]));
                if !is_done(reply.map(|reply| reply.responses[0].error_code), Some(ResponseError::UnknownTopicId)) {
                    return false;
                }
                model.logs.retain(|other, _| other.id != place.id);
            }
            Self::DeleteRecords(place, offset) => {
                let partition =
                    DeleteRecordsPartition::default().with_partition_index(place.partition).with_offset(offset);
                let topic = DeleteRecordsTopic::default().with_name(text(place.name)).with_partitions(vec![partition]);
                let reply = node.call(2, &DeleteRecordsRequest::default().with_topics(vec![topic]));
                if !is_done(reply.map(|reply| reply.topics[0].partitions[0].error_code), None) {
                    return false;
                }
                let log = model.logs.get_mut(&place).unwrap();
                log.log_start = log.log_start.max(offset);
            }
            Self::Commit(offset) => {
                let partition = OffsetCommitRequestPartition::default().with_committed_offset(offset);
                let topic =
                    OffsetCommitRequestTopic::default().with_name(text(STREAM)).with_partitions(vec![partition]);
                let reply =
                    node.call(8, &OffsetCommitRequest::default().with_group_id(text(GROUP)).with_topics(vec![topic]));
                if !is_done(reply.map(|reply| reply.topics[0].partitions[0].error_code), None) {
                    return false;
                }
                model.committed.insert(GROUP, offset);
            }
            Self::AdvanceRetention => {
                model.era += 1;
                let outcome = node.run(node.broker.advance_retention(ERA));
                assert!(matches!(outcome, Some(Ok(()))) || node.disk_has_failed(), "{outcome:?}");
            }
            Self::Compact => {
                let table = node.broker.topic(&TopicRef::Name(TABLE.into())).unwrap();
                let outcome = node.run(node.broker.compact_now(&table));
                assert!(matches!(outcome, Some(Ok(()))) || node.disk_has_failed(), "{outcome:?}");
            }
            Self::ShrinkJournal => node.broker.shrink_journal_at_next_append(),
        }
        true
    }
}

fn create_request(name: &str) -> CreateTopicsRequest {
    let policy = if name == TABLE { "compact" } else { "delete" };
    let configs = [("internal.segment.bytes", "400"), ("cleanup.policy", policy), ("delete.retention.ms", "0")];
    let config = |(name, value)| CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)));
    let topic = CreatableTopic::default().with_name(text(name)).with_num_partitions(1).with_replication_factor(1);
    CreateTopicsRequest::default().with_topics(vec![topic.with_configs(configs.map(config).into())])
}
