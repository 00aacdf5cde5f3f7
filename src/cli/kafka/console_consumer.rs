use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use regex::Regex;

use super::interruption::Interruption;
use super::subscription::{Subscription, pattern};
use super::{Broker, Format};
use crate::batch::{NO_TIMESTAMP, Record};
use crate::cli::consume::write_bytes;
use crate::cli::output::{bulk, note};
use crate::cli::values::position;
use crate::client::{Client, Commits, GroupKind, Membership, Offsets, Partition, Position, Reader};
use crate::model::Isolation;

const PAUSE_WITHOUT_PARTITIONS: Duration = Duration::from_millis(100);
const STRINGS: [&str; 1] = ["org.apache.kafka.common.serialization.StringDeserializer"];

#[derive(Args)]
#[command(args_override_self = true)]
pub struct ConsoleConsumer {
    #[arg(long, required_unless_present = "include")]
    topic: Option<String>,
    /// Read every topic whose whole name matches, also those that are created later
    #[arg(long, alias = "whitelist", value_name = "REGEX", conflicts_with_all = ["topic", "partition"], value_parser = pattern)]
    include: Option<Regex>,
    #[arg(long)]
    from_beginning: bool,
    #[arg(long, value_name = "N")]
    max_messages: Option<u64>,
    /// Stop when no record has come for this long
    #[arg(long, value_name = "MS")]
    timeout_ms: Option<u64>,
    #[arg(long, value_name = "N")]
    partition: Option<i32>,
    /// earliest, latest or an offset
    #[arg(long, requires = "partition", conflicts_with = "from_beginning", value_parser = position)]
    offset: Option<Position>,
    /// Share the topic with this group's other members, and commit what is printed
    #[arg(long, conflicts_with = "partition")]
    group: Option<String>,
    #[arg(long, value_parser = ["read_uncommitted", "read_committed"])]
    isolation_level: Option<String>,
    /// print.timestamp, print.partition, print.offset, print.headers, print.key, print.value, key.separator,
    /// line.separator, headers.separator or null.literal
    #[arg(long, visible_alias = "property", value_name = "KEY=VALUE", value_parser = Format::pair)]
    formatter_property: Vec<(String, String)>,
    #[arg(long, value_name = "CLASS", value_parser = STRINGS)]
    key_deserializer: Option<String>,
    #[arg(long, value_name = "CLASS", value_parser = STRINGS)]
    value_deserializer: Option<String>,
    #[command(flatten)]
    broker: Broker,
}

struct Layout {
    /// Timestamp, partition, offset, headers, key and value, in the order of printing.
    shown: [bool; 6],
    between_fields: String,
    between_headers: String,
    line_end: String,
    null: String,
    escape: bool,
}

impl ConsoleConsumer {
    pub fn run(self) -> Result<()> {
        let layout = Layout::read(Format::new(&self.formatter_property))?;
        let (mut client, properties) = self.broker.open()?;
        let property = |key| properties.get(key).map(String::as_str);
        let isolation = match self.isolation_level.as_deref().or(property("isolation.level")) {
            Some("read_committed") => Isolation::ReadCommitted,
            _ => Isolation::ReadUncommitted,
        };
        let from_start = self.from_beginning || property("auto.offset.reset") == Some("earliest");
        let from = self.offset.unwrap_or(if from_start { Position::Start } else { Position::End });
        let group = self.group.as_deref().or(property("group.id")).filter(|_| self.partition.is_none());

        let mut subscription = Subscription::new(self.include.clone());
        let mut partitions = subscription.search(&mut client)?;
        if let Some(topic) = &self.topic {
            partitions = client.topic_for_writing(topic)?.select(self.partition.as_slice())?;
            subscription.add(&mut client, topic);
        }
        let mut printer = Printer {
            layout,
            subscription,
            output: bulk()?,
            count: 0,
            limit: self.max_messages.unwrap_or(u64::MAX),
            patience: self.timeout_ms.map_or(Duration::MAX, Duration::from_millis),
            last_heard: Instant::now(),
            interruption: Interruption::watch()?,
        };
        match group {
            None => {
                let mut reader = Reader::new(client.offsets(&partitions, from, isolation)?, None, isolation);
                while !printer.is_finished() {
                    printer.print_more(&mut client, &mut reader)?;
                    let found = printer.subscription.search(&mut client)?;
                    if !found.is_empty() {
                        reader.follow(client.offsets(&found, from, isolation)?);
                    }
                }
            }
            Some(group) => {
                let commits = !property("enable.auto.commit").is_some_and(|it| it.trim().eq_ignore_ascii_case("false"));
                let mut membership = Membership::new(&client, group)?;
                while !printer.is_finished() {
                    let owned = membership.join(&printer.subscription.topics())?;
                    let starts = resume(&mut client, group, &owned, from, isolation)?;
                    let mut reached =
                        starts.iter().map(|(partition, start)| (partition.clone(), (*start).into())).collect();
                    let mut reader = Reader::new(starts, None, isolation);
                    while membership.carry_on(&if commits { reached } else { Commits::new() })?
                        && !printer.is_finished()
                        && printer.subscription.search(&mut client)?.is_empty()
                    {
                        reached = printer.print_more(&mut client, &mut reader)?;
                    }
                    reader.close(&mut client);
                }
            }
        }
        note(format_args!("Processed a total of {} messages", printer.count));
        printer.interruption.outcome()
    }
}

/// Where the group stopped in each of the partitions, or else `from`.
fn resume(
    client: &mut Client,
    group: &str,
    partitions: &[Partition],
    from: Position,
    isolation: Isolation,
) -> Result<Offsets> {
    let mut starts = client.offsets(partitions, from, isolation)?;
    for (partition, commit) in client.commits(group, GroupKind::Classic)? {
        starts.entry(partition).and_modify(|start| *start = commit.offset);
    }
    Ok(client.clamp(starts)?)
}

struct Printer {
    layout: Layout,
    subscription: Subscription,
    output: BufWriter<File>,
    count: u64,
    limit: u64,
    patience: Duration,
    last_heard: Instant,
    interruption: Interruption,
}

impl Printer {
    fn is_finished(&self) -> bool {
        self.count >= self.limit || self.last_heard.elapsed() > self.patience || self.interruption.has_come()
    }

    /// Prints what one fetch brings, and gives the offsets that follow it.
    fn print_more(&mut self, client: &mut Client, reader: &mut Reader) -> Result<Commits> {
        if reader.is_done() {
            std::thread::sleep(PAUSE_WITHOUT_PARTITIONS);
        }
        let mut reached = Commits::new();
        _ = reader.poll(client, |partition, record| {
            self.layout.write(&mut self.output, &self.subscription, partition, record)?;
            match reached.get_mut(partition) {
                Some(commit) => commit.offset = record.offset + 1,
                None => _ = reached.insert(partition.clone(), (record.offset + 1).into()),
            }
            self.count += 1;
            anyhow::Ok(if self.count < self.limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        self.output.flush()?;
        if !reached.is_empty() {
            self.last_heard = Instant::now();
        }
        Ok(reached)
    }
}

impl Layout {
    fn read(mut format: Format) -> Result<Self> {
        for key in ["key.deserializer", "value.deserializer"] {
            if format.text(key, STRINGS[0]) != STRINGS[0] {
                bail!("{key} can only be {}", STRINGS[0]);
            }
        }
        let fields = ["timestamp", "partition", "offset", "headers", "key", "value"];
        let layout = Self {
            shown: fields.map(|field| format.flag(&format!("print.{field}"), field == "value")),
            between_fields: format.text("key.separator", "\t"),
            between_headers: format.text("headers.separator", ","),
            line_end: format.text("line.separator", "\n"),
            null: format.text("null.literal", "null"),
            escape: io::stdout().is_terminal(),
        };
        format.finish().map(|()| layout)
    }

    fn write(
        &self,
        output: &mut impl Write,
        topics: &Subscription,
        partition: &Partition,
        record: Record<'_>,
    ) -> io::Result<()> {
        let mut fields = (0..self.shown.len()).filter(|field| self.shown[*field]).peekable();
        while let Some(field) = fields.next() {
            match field {
                0 if record.timestamp == NO_TIMESTAMP => write!(output, "NO_TIMESTAMP"),
                0 => write!(output, "{}:{}", topics.timestamp_type(&partition.topic), record.timestamp),
                1 => write!(output, "Partition:{}", partition.index),
                2 => write!(output, "Offset:{}", record.offset),
                3 => self.write_headers(output, record),
                4 => self.write_bytes(output, record.key),
                _ => self.write_bytes(output, record.value),
            }?;
            output.write_all(if fields.peek().is_some() { &self.between_fields } else { &self.line_end }.as_bytes())?;
        }
        Ok(())
    }

    fn write_headers(&self, output: &mut impl Write, record: Record<'_>) -> io::Result<()> {
        if record.headers.iter().next().is_none() {
            return write!(output, "NO_HEADERS");
        }
        record.headers.iter().enumerate().try_for_each(|(index, (name, value))| {
            output.write_all(if index == 0 { "" } else { &self.between_headers }.as_bytes())?;
            self.write_bytes(output, Some(name))?;
            output.write_all(b":")?;
            self.write_bytes(output, value)
        })
    }

    fn write_bytes(&self, output: &mut impl Write, bytes: Option<&[u8]>) -> io::Result<()> {
        write_bytes(output, bytes.unwrap_or(self.null.as_bytes()), self.escape)
    }
}
