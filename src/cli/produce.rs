use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::Args;
use memchr::memmem::Finder;

use super::connect::Connect;
use super::output::{Output, counted, note};
use super::progress::Progress;
use super::values::{codec, key_value, separator};
use crate::batch::{Codec, Record, RecordHeaders};
use crate::client::{Chunks, Client, Producer, Resource, decoded, lines, now_ms};
use crate::model::Quoted;
use crate::topic::Partitioner;

/// How long a record waits for others to share its batch, when the input has paused.
const LINGER: Duration = Duration::from_millis(10);

#[derive(Args)]
#[command(after_help = "Examples:
  echo hello | ottla produce greetings
  ottla produce orders orders.txt --key-separator : --header source=import
  echo 'customer-7:NULL' | ottla produce customers --key-separator : --null NULL")]
pub struct Produce {
    /// The topic, which the broker may create
    topic: String,
    /// One record on each line; empty lines are skipped [default: stdin]
    file: Option<PathBuf>,
    /// Take what comes before this text as the key; \t is a tab
    #[arg(short, long, value_name = "TEXT", value_parser = separator)]
    key_separator: Option<String>,
    /// Write to this partition [default: by the key's Murmur2 hash, or in turn]
    #[arg(short, long, value_name = "N")]
    partition: Option<i32>,
    /// Add a header to every record; may be repeated
    #[arg(short = 'H', long = "header", value_name = "KEY=VALUE", value_parser = key_value)]
    headers: Vec<(String, String)>,
    /// Take a key or value with this text as null
    #[arg(long, value_name = "TEXT")]
    null: Option<String>,
    /// Compress the batches
    #[arg(short = 'z', long, value_name = "CODEC", default_value = "none", value_parser = codec())]
    compression: Codec,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

/// The file at `path`, or stdin for none or `-`.
pub fn open_input(path: Option<&Path>) -> Result<File> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => File::open(path).with_context(|| format!("cannot open {}", Quoted(&path.to_string_lossy()))),
        None => Ok(crate::platform::files::duplicate(io::stdin())?),
    }
}

impl Produce {
    pub fn run(self) -> Result<()> {
        let input = open_input(self.file.as_deref())?;
        let mut client = self.connect.client()?;
        if input.is_terminal() {
            note("Type one record on each line, and Ctrl-D to end.");
        }
        let separator = self.key_separator.as_deref().map(Finder::new);
        let feed = Feed { topic: &self.topic, partition: self.partition, codec: self.compression };
        let is_present = |bytes: &&[u8]| self.null.as_ref().is_none_or(|null| null.as_bytes() != *bytes);
        let records = feed.run(&mut client, input, |line, buffer| {
            if line.is_empty() {
                return Ok(None);
            }
            let (key, value) = match &separator {
                None => (None, line),
                Some(finder) => match split(line, finder) {
                    Some((key, value)) => (Some(key), value),
                    None => {
                        bail!("it has no {} between key and value", Quoted(&String::from_utf8_lossy(finder.needle())))
                    }
                },
            };
            let headers =
                RecordHeaders::new(buffer, self.headers.iter().map(|(name, value)| (name, Some(value.as_bytes()))));
            let (key, value) = (key.filter(is_present), Some(value).filter(is_present));
            Ok(Some(Record { key, value, headers, ..Record::default() }))
        })?;
        if self.output.json {
            self.output.print(&serde_json::json!({ "topic": self.topic, "records": records }), String::new)?;
        } else if io::stderr().is_terminal() {
            note(format_args!("produced {}", counted(records, "record")));
        }
        Ok(())
    }
}

/// What comes before and after the first separator.
pub fn split<'a>(line: &'a [u8], separator: &Finder<'_>) -> Option<(&'a [u8], &'a [u8])> {
    separator.find(line).map(|at| (&line[..at], &line[at + separator.needle().len()..]))
}

/// Turns lines of input into a topic's records.
pub struct Feed<'a> {
    pub topic: &'a str,
    pub partition: Option<i32>,
    pub codec: Codec,
}

impl Feed<'_> {
    /// Returns how many records were written. `parse` gets a line, and a buffer for its record's headers.
    pub fn run(
        &self,
        client: &mut Client,
        input: File,
        parse: impl for<'a> Fn(&'a [u8], &'a mut Vec<u8>) -> Result<Option<Record<'a>>>,
    ) -> Result<u64> {
        let partitions = client.topic_for_writing(self.topic)?.select(self.partition.as_slice())?;
        // Someone who may write but not read configs gets batches of the usual size.
        let configs = client.configs(&Resource::Topic(self.topic.into())).unwrap_or_default();
        let mut producer = Producer::new(client, self.codec)?;
        let lanes: Vec<_> = partitions.into_iter().map(|partition| producer.lane(partition, &configs)).collect();
        let total = input.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        let mut progress = (!input.is_terminal()).then(|| Progress::new("producing"));
        let chunks = read_ahead(input);

        let (partitioner, mut buffer, mut number, mut flush_at) = (Partitioner::default(), Vec::new(), 0, None);
        let mut feed = || loop {
            let wait = flush_at.map_or(Duration::MAX, |time: Instant| time.saturating_duration_since(Instant::now()));
            let chunk = match chunks.recv_timeout(wait) {
                Ok(chunk) => chunk.context("cannot read the input")?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => {
                    flush_at = None;
                    producer.flush(client)?;
                    continue;
                }
            };
            flush_at.get_or_insert_with(|| Instant::now() + LINGER);
            let timestamp = now_ms();
            for line in lines(&chunk) {
                number += 1;
                if let Some(record) = parse(line, &mut buffer).with_context(|| format!("line {number}"))? {
                    let lane = lanes[partitioner.partition(record.key, lanes.len() as i32) as usize];
                    producer.append(client, lane, Record { timestamp, ..record }, number)?;
                }
            }
            progress.iter_mut().for_each(|progress| progress.advance(chunk.len() as u64, total));
        };
        let fed: Result<()> = feed();
        let outcome = match fed {
            Err(error) if error.is::<crate::client::ClientError>() => Err(error),
            fed => producer.flush(client).map_err(Into::into).and(fed),
        };
        match (outcome, producer.acknowledged()) {
            (Err(error), records @ 1..) => Err(error.context(format!("stopped after {}", counted(records, "record")))),
            (outcome, records) => outcome.map(|()| records),
        }
    }
}

/// Reads on another thread, so that a pause in the input can be noticed.
fn read_ahead(input: File) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::sync_channel(4);
    // Looking for a byte-order mark would hold back a first line of one character until the second is typed.
    let input: Box<dyn Read + Send> = if input.is_terminal() { Box::new(input) } else { Box::new(decoded(input)) };
    std::thread::spawn(move || Chunks::new(input).try_for_each(|chunk| sender.send(chunk)));
    receiver
}
