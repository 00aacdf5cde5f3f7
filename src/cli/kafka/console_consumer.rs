use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;

use super::{Broker, Format};
use crate::batch::{NO_TIMESTAMP, Record};
use crate::cli::consume::write_bytes;
use crate::cli::output::{bulk, note};
use crate::cli::values::position;
use crate::client::{Commits, Config, GroupKind, Partition, Position, Reader, Resource};
use crate::model::Isolation;

const STRINGS: [&str; 1] = ["org.apache.kafka.common.serialization.StringDeserializer"];

#[derive(Args)]
#[command(args_override_self = true)]
pub struct ConsoleConsumer {
    #[arg(long)]
    topic: String,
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
    /// Resume from this group's offsets and commit to them, without joining it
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
    timestamp_type: String,
    between_fields: String,
    between_headers: String,
    line_end: String,
    null: String,
    escape: bool,
}

impl ConsoleConsumer {
    pub fn run(self) -> Result<()> {
        let mut layout = Layout::read(Format::new(&self.formatter_property))?;
        let (mut client, properties) = self.broker.open()?;
        let property = |key| properties.get(key).map(String::as_str);
        let isolation = match self.isolation_level.as_deref().or(property("isolation.level")) {
            Some("read_committed") => Isolation::ReadCommitted,
            _ => Isolation::ReadUncommitted,
        };
        let from_start = self.from_beginning || property("auto.offset.reset") == Some("earliest");
        let from = self.offset.unwrap_or(if from_start { Position::Start } else { Position::End });
        let group = self.group.as_deref().or(property("group.id")).filter(|_| self.partition.is_none());

        let partitions = client.topic_for_writing(&self.topic)?.select(self.partition.as_slice())?;
        let configs = client.configs(&Resource::Topic(self.topic.clone())).unwrap_or_default();
        layout.timestamp_type = Config::value_in(&configs, "message.timestamp.type").unwrap_or("CreateTime").into();
        let mut starts = client.offsets(&partitions, from, isolation)?;
        if let Some(group) = group {
            for (partition, commit) in client.commits(group, GroupKind::Classic)? {
                starts.entry(partition).and_modify(|start| *start = commit.offset);
            }
            starts = client.clamp(starts)?;
        }

        let mut uncommitted: Commits =
            starts.iter().map(|(partition, start)| (partition.clone(), (*start).into())).collect();
        let (mut reader, mut output) = (Reader::new(starts, None, isolation), bulk()?);
        let (mut count, limit, mut last_heard) = (0, self.max_messages.unwrap_or(u64::MAX), Instant::now());
        let patience = self.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        loop {
            output.flush()?;
            if let Some(group) = group {
                client.commit(group, GroupKind::Classic, &std::mem::take(&mut uncommitted))?;
            }
            if count >= limit || last_heard.elapsed() > patience {
                break;
            }
            let before = count;
            _ = reader.poll(&mut client, |partition, record| {
                layout.write(&mut output, partition, record)?;
                if group.is_some() {
                    uncommitted.insert(partition.clone(), (record.offset + 1).into());
                }
                count += 1;
                anyhow::Ok(if count < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
            })?;
            if count > before {
                last_heard = Instant::now();
            }
        }
        note(format_args!("Processed a total of {count} messages"));
        Ok(())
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
            timestamp_type: String::new(),
            between_fields: format.text("key.separator", "\t"),
            between_headers: format.text("headers.separator", ","),
            line_end: format.text("line.separator", "\n"),
            null: format.text("null.literal", "null"),
            escape: io::stdout().is_terminal(),
        };
        format.finish().map(|()| layout)
    }

    fn write(&self, output: &mut impl Write, partition: &Partition, record: Record<'_>) -> io::Result<()> {
        let mut fields = (0..self.shown.len()).filter(|field| self.shown[*field]).peekable();
        while let Some(field) = fields.next() {
            match field {
                0 if record.timestamp == NO_TIMESTAMP => write!(output, "NO_TIMESTAMP"),
                0 => write!(output, "{}:{}", self.timestamp_type, record.timestamp),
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
