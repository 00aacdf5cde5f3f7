use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::ControlFlow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use super::{DumpError, Summary, VERSION};
use crate::batch::Record;
use crate::client::{Client, GroupKind, Partition, Position, Reader, Resource, TopicInfo};
use crate::model::{Isolation, inert_json};

#[derive(Serialize)]
struct TopicLine<'a> {
    topic: &'a str,
    partitions: i32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    configs: BTreeMap<String, String>,
}

#[derive(Serialize)]
struct GroupLine<'a> {
    group: &'a str,
    #[serde(flatten)]
    partition: Partition,
    offset: i64,
    #[serde(skip_serializing_if = "String::is_empty")]
    metadata: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    share: bool,
}

/// Writes the named topics, or for no names all but the internal ones, as they are when it starts.
///
/// `progress` hears how many offsets are done, and how many there are.
pub fn dump(
    client: &mut Client,
    names: &[&str],
    output: &mut impl Write,
    mut progress: impl FnMut(u64, u64),
) -> Result<Summary, DumpError> {
    let topics = match names {
        [] => client.all_topics()?.into_iter().filter(|topic| !topic.internal).collect(),
        names => client.topics(names)?,
    };
    let mut summary = Summary { topics: topics.len(), ..Summary::default() };
    writeln!(output, r#"{{"ottla_dump":{VERSION}}}"#)?;
    for topic in &topics {
        let own = client.configs(&Resource::Topic(topic.name.clone()))?.into_iter().filter(|config| config.own);
        let configs = own.filter_map(|config| Some((config.name, config.value?))).collect();
        write_line(output, &TopicLine { topic: &topic.name, partitions: topic.partition_count(), configs })?;
    }
    // Before the ends are fixed, so that no group is found past them; and before the records, so that a load knows
    // which records to watch for.
    summary.groups = write_groups(client, &topics, output)?;

    let partitions: Vec<_> = topics.iter().flat_map(TopicInfo::each_partition).collect();
    let starts = client.offsets(&partitions, Position::Start, Isolation::ReadCommitted)?;
    let written = client.offsets(&partitions, Position::End, Isolation::ReadUncommitted)?;
    let ends = client.offsets(&partitions, Position::End, Isolation::ReadCommitted)?;
    for (partition, end) in ends.iter().filter(|(partition, end)| **end < written[partition]) {
        summary.notes.push(format!("{partition} has an open transaction, so its dump ends before offset {end}"));
    }
    let mut reader = Reader::new(starts, Some(&ends), Isolation::ReadCommitted);
    let total = reader.left();
    while !reader.is_done() {
        _ = reader.poll(client, |partition, record| {
            summary.records += 1;
            write_record(output, partition, record)?;
            Ok::<_, DumpError>(ControlFlow::Continue(()))
        })?;
        progress(reader.passed, total);
    }
    if reader.missed > 0 {
        summary.notes.push(format!("up to {} records were deleted before they could be read", reader.missed));
    }
    writeln!(output, r#"{{"end":true}}"#)?;
    output.flush()?;
    Ok(summary)
}

/// Returns how many groups have offsets in `topics`, which are in order of name.
fn write_groups(client: &mut Client, topics: &[TopicInfo], output: &mut impl Write) -> Result<usize, DumpError> {
    let mut count = 0;
    for group in client.groups()? {
        let mut commits = match client.commits(&group.name, group.kind) {
            Err(error) if error.is_missing() => continue,
            commits => commits?,
        };
        commits.retain(|partition, _| topics.binary_search_by(|topic| topic.name.cmp(&partition.topic)).is_ok());
        count += usize::from(!commits.is_empty());
        for (partition, commit) in commits {
            let (offset, metadata, share) = (commit.offset, commit.metadata, group.kind == GroupKind::Share);
            write_line(output, &GroupLine { group: &group.name, partition, offset, metadata, share })?;
        }
    }
    Ok(count)
}

fn write_line(output: &mut impl Write, line: &impl Serialize) -> io::Result<()> {
    writeln!(output, "{}", inert_json(&serde_json::to_string(line)?))
}

/// Writes one record as a line of a dump.
pub fn write_record(output: &mut impl Write, partition: &Partition, record: Record<'_>) -> io::Result<()> {
    output.write_all(br#"{"topic":"#)?;
    serde_json::to_writer(&mut *output, &partition.topic)?;
    let numbers = [
        (",\"partition\":", partition.index.into()),
        (",\"offset\":", record.offset),
        (",\"timestamp\":", record.timestamp),
    ];
    for (label, number) in numbers {
        output.write_all(label.as_bytes())?;
        output.write_all(itoa::Buffer::new().format(number).as_bytes())?;
    }
    if record.key.is_some() {
        write_field(output, br#","key"#, record.key)?;
    }
    write_field(output, br#","value"#, record.value)?;
    let mut opening: &[u8] = br#","headers":[{"key"#;
    let mut closing: &[u8] = b"}\n";
    for (name, value) in record.headers.iter() {
        write_field(output, opening, Some(name))?;
        write_field(output, br#","value"#, value)?;
        (opening, closing) = (br#"},{"key"#, b"}]}\n");
    }
    output.write_all(closing)
}

/// Writes bytes as text if they are UTF-8, and otherwise as base64 under a longer name. `opening` ends within the name.
fn write_field(output: &mut impl Write, opening: &[u8], bytes: Option<&[u8]>) -> io::Result<()> {
    output.write_all(opening)?;
    let Some(bytes) = bytes else { return output.write_all(br#"":null"#) };
    match str::from_utf8(bytes) {
        Ok(text) => {
            output.write_all(br#"":"#)?;
            // Without a branch for each byte, since nearly all text passes.
            if bytes.iter().fold(0, |highest, byte| highest.max(*byte)) < 0x7f {
                return Ok(serde_json::to_writer(output, text)?);
            }
            output.write_all(inert_json(&serde_json::to_string(text)?).as_bytes())
        }
        Err(_) => write!(output, r#"_base64":"{}""#, STANDARD.encode(bytes)),
    }
}
