//! Finds what would stop a load halfway, before anything is written.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use super::parse::{GroupOffset, Line, each_line};
use super::target::Target;
use super::{LoadError, LoadOptions};
use crate::client::{Client, ClientError, GroupKind, GroupListing, NewTopic};
use crate::model::Quoted;
use crate::topic::check_name;

/// What the lines ask of one topic.
struct Use {
    existing: Option<Target>,
    /// The highest partition that a line names, and that line.
    highest: (i32, u64),
}

/// Holds every line against the broker, changing nothing, and returns the topics that they need.
pub fn survey(
    client: &mut Client,
    input: impl Read,
    options: &LoadOptions,
) -> Result<BTreeMap<String, NewTopic>, LoadError> {
    let (mut topics, mut uses, mut groups) =
        (options.topics.clone(), BTreeMap::<String, Use>::new(), Groups::default());
    each_line(input, |number, line| {
        let (name, index) = match &line {
            Line::Topic(topic) => {
                topics.insert(topic.name.clone(), options.complete(topic.clone()));
                return Ok(());
            }
            Line::Group(offset) => (&*offset.partition.topic, offset.partition.index),
            Line::Record(record) => (&*record.topic, record.partition.unwrap_or(0)),
        };
        let usage = match uses.get_mut(name) {
            Some(usage) => usage,
            None => {
                undeclared(number, name)?;
                let existing = Target::existing(client, &[name], options)?.pop();
                uses.entry(name.into()).or_insert(Use { existing, highest: (0, number) })
            }
        };
        if index > usage.highest.0 {
            usage.highest = (index, number);
        }
        if let Line::Group(offset) = &line {
            groups.check(client, number, offset)?;
        } else if let Line::Record(record) = &line {
            if !topics.contains_key(name) {
                topics.insert(name.into(), undeclared(number, name)?);
            }
            if let Some(target) = usage.existing.as_mut().filter(|target| index < target.info.partition_count()) {
                target.place(number, record, options)?;
            }
        }
        Ok(())
    })?;
    for (name, Use { existing, highest: (index, line) }) in uses {
        let existing = existing.map(|target| target.info.partition_count());
        let count = match topics.get(&name) {
            None => Some(existing.ok_or_else(|| ClientError::NoTopic(name.clone()))?),
            Some(topic) => match topic.partitions.or(existing) {
                None if index > 0 => client.partitions_if_created(&NewTopic {
                    replication_factor: options.replication_factor,
                    ..topic.clone()
                })?,
                count => count,
            },
        };
        check_partition(line, &name, index, count.unwrap_or(i32::MAX))?;
    }
    Ok(topics)
}

pub fn undeclared(line: u64, name: &str) -> Result<NewTopic, LoadError> {
    check_name(name).map_err(|error| LoadError::BadLine { line, cause: error.to_string() })?;
    Ok(NewTopic { name: name.into(), ..NewTopic::default() })
}

pub fn check_partition(line: u64, topic: &str, index: i32, count: i32) -> Result<(), LoadError> {
    if index < count {
        return Ok(());
    }
    let (topic, needed) = (Quoted(topic), i64::from(index) + 1);
    let cause =
        format!(r#"topic {topic} has no partition {index}; its topic line needs "partitions":{needed} or more"#);
    Err(LoadError::BadLine { line, cause })
}

/// The broker's groups that no line has named yet. They are listed at the first group line.
#[derive(Default)]
pub struct Groups(Option<HashMap<String, GroupListing>>);

impl Groups {
    /// Refuses a group whose offsets the broker would not let the load set.
    pub fn check(&mut self, client: &mut Client, line: u64, offset: &GroupOffset) -> Result<(), LoadError> {
        let unchecked = match &mut self.0 {
            Some(unchecked) => unchecked,
            none => none.insert(client.groups()?.into_iter().map(|group| (group.name.clone(), group)).collect()),
        };
        let Some(listing) = unchecked.remove(&offset.group) else { return Ok(()) };
        if (listing.kind == GroupKind::Share) != (offset.kind == GroupKind::Share) {
            let (name, kind) = (Quoted(&listing.name), listing.kind.name());
            let cause = format!(r#"group {name} exists as a {kind} group; delete it, or change this line's "share""#);
            return Err(LoadError::BadLine { line, cause });
        }
        match client.describe_group(&listing) {
            Ok(group) if !group.members.is_empty() => Err(ClientError::GroupInUse(group.name).into()),
            Err(error) if !error.is_missing() => Err(error.into()),
            _ => Ok(()),
        }
    }
}
