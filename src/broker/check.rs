//! Verifying a data folder that no broker is using, and repairing it.

use super::clock;
use super::journal::{self, Entries, Journal};
use super::state::{Record, State};
use crate::config::Settings;
use crate::disk::Disk;
use crate::log::{Finding, Inspection};
use crate::model::{StorageError, TopicId, TopicPartition};
use crate::{partition, topic};

/// What was found in one log.
#[derive(Debug)]
pub struct Checked {
    /// `None` for the journal.
    pub partition: Option<String>,
    pub size_bytes: u64,
    pub findings: Vec<Finding>,
}

impl Checked {
    pub fn is_damaged(&self) -> bool {
        self.findings.iter().any(Finding::is_damage)
    }
}

/// Reads every log, and reports each before it is repaired. Without `repair` it changes nothing, beyond putting
/// back what the write-ahead files hold.
pub fn check(disk: &Disk, repair: bool, mut report: impl FnMut(&Checked)) -> Result<(), StorageError> {
    disk.replay_write_ahead().and_then(|()| disk.close_write_ahead())?;
    let state = check_journal(disk, repair, &mut report)?;
    for topic in state.topics.iter() {
        for partition in partition::stored_partitions(disk, topic.id)? {
            let id = TopicPartition { topic: topic.id, partition };
            let mut inspection = partition::inspect(disk.clone(), id, clock::now())?;
            let checked = Checked {
                partition: Some(format!("{}-{partition}", topic.name)),
                size_bytes: inspection.size_bytes,
                findings: std::mem::take(&mut inspection.findings),
            };
            report(&checked);
            if repair && checked.is_damaged() {
                inspection.repair()?;
            }
        }
    }
    Ok(())
}

fn check_journal(disk: &Disk, repair: bool, report: impl FnOnce(&Checked)) -> Result<State, StorageError> {
    let mut batches = Vec::new();
    let mut inspection =
        Inspection::<Entries>::new(disk.clone(), journal::FOLDER.into(), clock::now(), |batch| batches.push(batch))?;
    let findings = std::mem::take(&mut inspection.findings);
    let mut checked = Checked { partition: None, size_bytes: inspection.size_bytes, findings };
    if !checked.is_damaged()
        && let Some(cause) = journal::lost_beginning(disk, &batches, inspection.has_lost_batches)?
    {
        checked.findings.push(Finding::damage(&cause, 0..batches.first().map_or(0, |first| first.header.base_offset)));
    }
    let mut state = State::default();
    journal::replay(disk, &batches, |record| state.apply(record))?;
    if checked.is_damaged() {
        for id in partition::stored_topics(disk)? {
            let count = partition::stored_partitions(disk, id)?.last().map_or(1, |last| last.saturating_add(1));
            checked.findings.extend(adopt(&mut state, id, count).map(Finding::Note));
        }
    }
    report(&checked);
    if repair && checked.is_damaged() {
        Journal::start_over(disk, inspection.repair()?, &state.snapshot())?;
    }
    Ok(state)
}

/// Gives a topic to the partitions whose creation the journal has lost, and says what it did.
fn adopt(state: &mut State, id: TopicId, partition_count: i32) -> Option<String> {
    let known = state.topics.by_id(id);
    let name = known.map_or_else(|| format!("recovered-{}", id.0.simple()), |topic| topic.name.to_string());
    let is_known = known.is_some();
    let step = match state.topics.ensure(&name, Some(partition_count), id, &Settings::default()) {
        Ok(step) if step.records.is_empty() => return None,
        Ok(step) => step,
        Err(error) => return Some(format!("the records of topic id {id} cannot be kept: {error}")),
    };
    step.records.into_iter().for_each(|record| state.apply(Record::Topics(record)));
    if is_known {
        return Some(format!(
            "topic {name} has files for {partition_count} partitions, and a repair gives it that many"
        ));
    }
    // Its own configs are lost, and the default retention could delete what has just been saved.
    let mut kept = topic::Topic::clone(&step.reply);
    kept.overrides.insert("retention.ms".into(), "-1".into());
    state.apply(Record::Topics(topic::Record::Saved(kept.into())));
    Some(format!("a topic's name and configs are lost, and a repair keeps its records as topic {name}"))
}
