use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek};
use std::mem::take;

use super::parse::{GroupOffset, Line, RecordLine, each_line};
use super::positions::Positions;
use super::survey::{Groups, check_partition, survey, undeclared};
use super::target::{self, OldRecords, Target};
use super::{LoadError, Summary};
use crate::batch::{Codec, Record, RecordHeaders};
use crate::client::{Client, Commits, GroupKind, NewTopic, Partition, Position, Producer};
use crate::model::Isolation;

#[derive(Clone, Debug)]
pub struct LoadOptions {
    /// Add to topics that have records.
    pub append: bool,
    /// `None` keeps old records in the topics that the load creates, and refuses them in others.
    pub old_records: Option<OldRecords>,
    pub replication_factor: Option<i16>,
    pub codec: Codec,
    /// Topics to create whether or not the dump has them, by name.
    pub topics: BTreeMap<String, NewTopic>,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self { append: false, old_records: None, replication_factor: None, codec: Codec::None, topics: BTreeMap::new() }
    }
}

impl LoadOptions {
    /// Adds to a topic what `topics` asks of it: the larger partition count, and the configs that it lacks.
    pub fn complete(&self, topic: NewTopic) -> NewTopic {
        let Some(mut whole) = self.topics.get(&topic.name).cloned() else { return topic };
        whole.configs.extend(topic.configs);
        NewTopic { partitions: whole.partitions.max(topic.partitions), ..whole }
    }
}

/// Loads a dump as it arrives. The records before a bad line stay loaded.
pub fn load(client: &mut Client, input: impl Read, options: &LoadOptions) -> Result<Summary, LoadError> {
    Loader::new(client, options, options.topics.clone())?.run(input)
}

/// Loads a dump after reading it through once, so that a bad line or a topic in the way changes nothing.
///
/// Both readings go through `watch`, which may count bytes.
pub fn load_file<'a, R: Read>(
    client: &mut Client,
    mut file: &'a File,
    options: &LoadOptions,
    watch: impl Fn(&'a File) -> R,
) -> Result<Summary, LoadError> {
    if !file.metadata()?.is_file() {
        return load(client, watch(file), options);
    }
    let start = file.stream_position()?;
    let topics = survey(client, watch(file), options)?;
    file.seek(std::io::SeekFrom::Start(start))?;
    Loader::new(client, options, topics)?.run(watch(file))
}

struct Loader<'a> {
    client: &'a mut Client,
    options: &'a LoadOptions,
    producer: Producer,
    /// Declared topics wait for the first record, so that they are all checked before anything is written.
    declared: BTreeMap<String, NewTopic>,
    targets: Vec<Target>,
    target_indexes: HashMap<String, usize>,
    /// For each target, by partition.
    positions: Vec<Vec<Positions>>,
    offsets: Vec<(u64, GroupOffset)>,
    /// The indexes in `offsets` of group lines whose topic is not a target yet.
    unwatched: HashMap<String, Vec<usize>>,
    groups: Groups,
    last_target: usize,
    header_buffer: Vec<u8>,
    summary: Summary,
}

impl<'a> Loader<'a> {
    fn new(
        client: &'a mut Client,
        options: &'a LoadOptions,
        declared: BTreeMap<String, NewTopic>,
    ) -> Result<Self, LoadError> {
        Ok(Self {
            producer: Producer::new(client, options.codec)?,
            client,
            options,
            declared,
            targets: Vec::new(),
            target_indexes: HashMap::new(),
            positions: Vec::new(),
            offsets: Vec::new(),
            unwatched: HashMap::new(),
            groups: Groups::default(),
            last_target: 0,
            header_buffer: Vec::new(),
            summary: Summary::default(),
        })
    }

    fn run(mut self, input: impl Read) -> Result<Summary, LoadError> {
        let read = each_line(input, |number, line| match line {
            Line::Topic(topic) => self.declare(self.options.complete(topic)),
            Line::Group(offset) => self.add_offset(number, offset),
            Line::Record(record) => self.add_record(number, record),
        });
        let written = match read {
            Err(LoadError::Client(_)) => read,
            _ => self.producer.flush(self.client).map_err(LoadError::from).and(read),
        };
        let written = written.and_then(|()| self.prepare_declared());
        let restored = self.targets.iter().try_for_each(|target| target.restore(self.client));
        let outcome = written.and(restored).and_then(|()| self.commit());
        match (outcome, self.producer.acknowledged()) {
            (Ok(()), records) => Ok(Summary { topics: self.targets.len(), records, ..self.summary }),
            (Err(error), 0) => Err(error),
            (Err(error), records) => Err(LoadError::Partial { records, source: Box::new(error) }),
        }
    }

    fn declare(&mut self, topic: NewTopic) -> Result<(), LoadError> {
        match self.target_indexes.get(&topic.name) {
            Some(&index) => self.targets[index].compare(&topic, &mut self.summary.notes)?,
            None => _ = self.declared.insert(topic.name.clone(), topic),
        }
        Ok(())
    }

    fn prepare_declared(&mut self) -> Result<(), LoadError> {
        for target in target::prepare(self.client, take(&mut self.declared), self.options, &mut self.summary.notes)? {
            let marks = self.unwatched.remove(&target.info.name).unwrap_or_default();
            self.target_indexes.insert(target.info.name.clone(), self.targets.len());
            self.positions.push(target.lanes.iter().map(|_| Positions::default()).collect());
            self.targets.push(target);
            marks.into_iter().try_for_each(|mark| self.watch(mark))?;
        }
        Ok(())
    }

    fn add_offset(&mut self, line: u64, offset: GroupOffset) -> Result<(), LoadError> {
        self.groups.check(self.client, line, &offset)?;
        self.offsets.push((line, offset));
        self.watch(self.offsets.len() - 1)
    }

    fn watch(&mut self, mark: usize) -> Result<(), LoadError> {
        let (line, GroupOffset { partition, commit, .. }) = &self.offsets[mark];
        let Some(&target) = self.target_indexes.get(&partition.topic) else {
            self.unwatched.entry(partition.topic.clone()).or_default().push(mark);
            return Ok(());
        };
        check_partition(*line, &partition.topic, partition.index, self.targets[target].info.partition_count())?;
        let watched = self.positions[target][partition.index as usize].watch(commit.offset, mark);
        watched.map_err(|cause| LoadError::BadLine { line: *line, cause: cause.into() })
    }

    fn target_of(&mut self, line: u64, name: &str) -> Result<usize, LoadError> {
        if self.targets.get(self.last_target).is_none_or(|target| target.info.name != name) {
            if !self.target_indexes.contains_key(name) {
                self.declared.entry(name.into()).or_insert(undeclared(line, name)?);
                self.prepare_declared()?;
            }
            self.last_target = self.target_indexes[name];
        }
        Ok(self.last_target)
    }

    fn add_record(&mut self, line: u64, record: RecordLine<'_>) -> Result<(), LoadError> {
        let target_index = self.target_of(line, &record.topic)?;
        let target = &mut self.targets[target_index];
        let (key, value) = (record.key.as_deref(), record.value.as_deref());
        let (index, timestamp) = target.place(line, &record, self.options)?;
        target.make_way(self.client, &mut self.summary.notes)?;
        let lane = *target.lanes[index as usize]
            .get_or_insert_with(|| self.producer.lane(Partition::new(&record.topic, index), &target.configs));
        self.positions[target_index][index as usize].record(record.offset);
        let headers = record.headers.iter().map(|(name, value)| (name, value.as_deref()));
        let headers = RecordHeaders::new(&mut self.header_buffer, headers);
        Ok(self.producer.append(self.client, lane, Record { offset: 0, timestamp, key, value, headers }, line)?)
    }

    fn commit(&mut self) -> Result<(), LoadError> {
        // An offset in a topic that the dump does not hold has nothing to be translated by, and stands as written.
        for (name, marks) in &self.unwatched {
            let count = self.client.topic(name)?.partition_count();
            let mut lines = marks.iter().map(|mark| &self.offsets[*mark]);
            lines.try_for_each(|(line, offset)| check_partition(*line, name, offset.partition.index, count))?;
        }
        let mut unwritten = Vec::new();
        for (target, positions) in self.targets.iter().zip(&self.positions) {
            for (lane, positions) in target.lanes.iter().zip(positions) {
                for (mark, record) in positions.marks() {
                    match lane.and_then(|lane| self.producer.offset_of(lane, record)) {
                        Some(offset) => self.offsets[mark].1.commit.offset = offset,
                        None => unwritten.push(mark),
                    }
                }
            }
        }
        let partitions: Vec<_> = unwritten.iter().map(|mark| self.offsets[*mark].1.partition.clone()).collect();
        let ends = self.client.offsets(&partitions, Position::End, Isolation::ReadUncommitted)?;
        unwritten
            .iter()
            .zip(&partitions)
            .for_each(|(mark, partition)| self.offsets[*mark].1.commit.offset = ends[partition]);

        let mut groups: BTreeMap<String, (GroupKind, Commits)> = BTreeMap::new();
        for (_, GroupOffset { group, kind, partition, commit }) in take(&mut self.offsets) {
            groups.entry(group).or_insert((kind, Commits::new())).1.insert(partition, commit);
        }
        self.summary.groups = groups.len();
        Ok(groups.iter().try_for_each(|(group, (kind, commits))| self.client.commit(group, *kind, commits))?)
    }
}
