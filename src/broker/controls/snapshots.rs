//! Saving the broker's state under a name, and swapping the whole of it.
//!
//! A snapshot holds what outlives clients: topics, records, configs, ACLs and offsets. It has no members and no
//! transactions, so a partition aborts any that was open in it. One journal entry makes the swap, after the new topics'
//! files are durable, so a crash leaves the old state or the new.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ControlError, Controls, archive};
use crate::broker::state::{Record, State};
use crate::broker::{Broker, PartitionError, TopicRef};
use crate::log::Image;
use crate::model::{Machine, Quoted, TopicId, TopicPartition};
use crate::{group, share, topic};

const FOLDER: &str = "snapshots";
const MAX_NAME_BYTES: usize = 100;

type Cut = (Vec<Record>, Vec<(TopicPartition, Image)>);

impl Controls {
    /// In order of name.
    pub fn snapshots(&self) -> Result<Vec<String>, ControlError> {
        let files = self.0.disk().list(Path::new(FOLDER))?;
        Ok(files.iter().filter_map(|file| String::from_utf8(hex::decode(file).ok()?).ok()).collect())
    }

    /// Replaces any snapshot of that name.
    pub async fn save_snapshot(&self, name: &str) -> Result<(), ControlError> {
        let path = path_of(name)?;
        let (records, images) = loop {
            match self.exclusively(|broker| Ok(broker.cut()?)).await? {
                Ok(cut) => break cut,
                Err(decided) => self.0.finish_decided(&decided).await?,
            }
        };
        self.exclusively(move |broker| Ok(archive::write(broker.disk(), &path, records, images)?)).await?;
        tracing::info!("snapshot {} saved", Quoted(name));
        Ok(())
    }

    pub async fn restore_snapshot(&self, name: &str) -> Result<(), ControlError> {
        let (path, controls) = (self.existing(name)?, self.clone());
        let restore = move |broker: &Arc<Broker>| {
            let file = broker.disk().file(&path);
            let archive::Contents { mut records, mut files } = archive::read(&file)?;
            // New ids tell clients that these are not the logs that they knew.
            let mut ids = HashMap::new();
            let mut renew = |id: &mut TopicId| *id = *ids.entry(*id).or_insert_with(TopicId::random);
            records.iter_mut().for_each(|record| visit_topic_ids(record, &mut renew));
            files.iter_mut().for_each(|entry| renew(&mut entry.partition.topic));
            archive::unpack(broker.disk(), &file, &files)?;
            controls.swap(records)
        };
        self.exclusively(restore).await?;
        self.0.read(|_| ()).await;
        tracing::info!("snapshot {} restored", Quoted(name));
        Ok(())
    }

    pub fn delete_snapshot(&self, name: &str) -> Result<(), ControlError> {
        Ok(self.0.disk().remove(&self.existing(name)?)?)
    }

    /// Leaves only the snapshots, and the topics that the broker was started with, empty.
    pub async fn reset(&self) -> Result<(), ControlError> {
        let mut fresh = topic::Topics::default();
        for new in self.0.rig.start_topics.get().into_iter().flatten() {
            fresh
                .create(new, TopicId::random(), &self.0.start_settings)?
                .records
                .into_iter()
                .for_each(|record| fresh.apply(record));
        }
        let controls = self.clone();
        self.exclusively(move |_| controls.swap(fresh.snapshot().into_iter().map(Record::Topics).collect())).await?;
        tracing::info!("the broker was reset");
        Ok(())
    }

    fn swap(&self, mut records: Vec<Record>) -> Result<(), ControlError> {
        let broker = &self.0;
        let mut control = broker.control.lock();
        records.push(Record::Transactions(control.state.transactions.reserved_ids()));
        *broker.histories() = Default::default();
        control.start_over(broker, records)?;
        (*broker.fetch_sessions.lock(), *broker.share_sessions.lock()) = Default::default();
        drop(control);
        broker.observer.clear_findings();
        broker.moved_coordinators.write().clear();
        self.clear_faults(None);
        broker.close_connections(|_| true);
        Ok(())
    }

    fn existing(&self, name: &str) -> Result<PathBuf, ControlError> {
        let path = path_of(name)?;
        if self.snapshots()?.iter().any(|known| known == name) {
            Ok(path)
        } else {
            Err(ControlError::UnknownSnapshot(name.into()))
        }
    }

    /// Runs slow disk work to its end, even if the caller gives up, and never two at once.
    async fn exclusively<R: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Broker>) -> Result<R, ControlError> + Send + 'static,
    ) -> Result<R, ControlError> {
        let broker = Arc::clone(&self.0);
        let run = move || {
            let _swapping = broker.rig.swapping.lock();
            if broker.closed.initialized() {
                return Err(broker.disk().error("write", Path::new(FOLDER), "the broker has stopped").into());
            }
            work(&broker)
        };
        tokio::task::spawn_blocking(run).await.expect("the work does not panic")
    }
}

impl Broker {
    /// The state at one moment, or else the id of a transaction that has only some of its markers.
    fn cut(self: &Arc<Self>) -> Result<Result<Cut, Arc<str>>, PartitionError> {
        let control = self.control.lock();
        let State { topics, configs, security, groups, transactions, shares } = &control.state;
        if let Some(decided) = transactions.decided().pop() {
            return Ok(Err(decided));
        }
        let mut records = Vec::from_iter(topics.snapshot().into_iter().map(Record::Topics));
        records.extend(configs.snapshot().into_iter().map(Record::Configs));
        records.extend(security.snapshot().into_iter().map(Record::Security));
        records.extend(groups.without_members().into_iter().map(Record::Groups));
        records.extend(shares.snapshot().into_iter().map(Record::Shares));

        let mut images = Vec::new();
        // A topic that is not in the catalog yet has no records.
        for topic in topics.iter().filter_map(|topic| self.topic(&TopicRef::Id(topic.id)).ok()) {
            for cell in self.stored_partitions(&topic)? {
                images.extend(cell.with(|partition| partition.image())?.map(|image| (cell.id, image)));
            }
        }
        Ok(Ok((records, images)))
    }
}

/// Visits the ids in every kind of record that a snapshot holds.
fn visit_topic_ids(record: &mut Record, mut visit: impl FnMut(&mut TopicId)) {
    match record {
        Record::Topics(topic::Record::Saved(topic)) => visit(&mut Arc::make_mut(topic).id),
        Record::Topics(topic::Record::LogStartMoved(partition, _)) => visit(&mut partition.topic),
        Record::Groups(group::Record::Committed(_, _, offsets)) => {
            offsets.iter_mut().for_each(|(id, _)| visit(&mut id.topic))
        }
        Record::Shares(share::Record::Started(key, _) | share::Record::Settled(key, _)) => {
            visit(&mut key.partition.topic)
        }
        _ => {}
    }
}

/// In hex, since names that differ only in case must not meet on a disk that ignores it.
fn path_of(name: &str) -> Result<PathBuf, ControlError> {
    if name.len() > MAX_NAME_BYTES || topic::check_name(name).is_err() {
        return Err(ControlError::SnapshotName(name.into()));
    }
    Ok(Path::new(FOLDER).join(hex::encode(name)))
}
