use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

use anyhow::Result;
use clap::{Args, value_parser};

use super::connect::Connect;
use super::output::{bulk, note, printable};
use super::values::{position, separator};
use crate::batch::Record;
use crate::client::dump::write_record;
use crate::client::{Client, Offsets, Partition, Position, Reader};
use crate::model::Isolation;

#[derive(Args)]
#[command(after_help = "Examples:
  ottla consume orders
  ottla consume orders --last 10 --follow --key-separator :
  ottla consume orders --from 15m --json | jq .value
  ottla consume orders --partition 2 --from 1500 --count 1")]
pub struct Consume {
    /// The topic's name
    topic: String,
    /// start, end, an offset, a time (2026-03-01T09:30) or a time ago (15m)
    #[arg(long, value_name = "POSITION", default_value = "start", value_parser = position)]
    from: Position,
    /// Start with the topic's N newest records
    #[arg(long, value_name = "N", conflicts_with = "from")]
    last: Option<u32>,
    /// Wait for more records instead of stopping at the end
    #[arg(short, long)]
    follow: bool,
    /// Stop after this many records
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Only this partition; may be repeated
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',')]
    partitions: Vec<i32>,
    /// Print each key, then this text, before the value; \t is a tab
    #[arg(short, long, value_name = "TEXT", value_parser = separator)]
    key_separator: Option<String>,
    /// Print this text for a null key or value [default: nothing]
    #[arg(long, value_name = "TEXT")]
    null: Option<String>,
    /// Include the records of open and aborted transactions
    #[arg(long)]
    uncommitted: bool,
    /// Print whole records, as lines of a dump
    #[arg(long, conflicts_with_all = ["key_separator", "null"])]
    json: bool,
    #[command(flatten)]
    connect: Connect,
}

impl Consume {
    pub fn run(self) -> Result<()> {
        let client = &mut self.connect.client()?;
        let partitions = client.topic(&self.topic)?.select(&self.partitions)?;
        let ends = client.offsets(&partitions, Position::End, self.isolation())?;
        let (mut output, escape) = (bulk()?, io::stdout().is_terminal());
        let mut left = self.count.unwrap_or(u64::MAX);
        let starts = match self.last {
            None => client.offsets(&partitions, self.from, self.isolation())?,
            Some(count) => {
                for line in self.newest(client, &partitions, &ends, count, escape)?.iter().take(left as usize) {
                    output.write_all(line)?;
                    left -= 1;
                }
                ends.clone()
            }
        };
        let mut reader = Reader::new(starts, (!self.follow).then_some(&ends), self.isolation());
        while left > 0 && !reader.is_done() {
            output.flush()?;
            _ = reader.poll(client, |partition, record| {
                self.write(&mut output, partition, record, escape)?;
                left -= 1;
                anyhow::Ok(if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            if reader.missed > 0 {
                note(format_args!(
                    "up to {} records were deleted before they could be read",
                    std::mem::take(&mut reader.missed)
                ));
            }
        }
        Ok(output.flush()?)
    }

    fn isolation(&self) -> Isolation {
        if self.uncommitted { Isolation::ReadUncommitted } else { Isolation::ReadCommitted }
    }

    fn write(
        &self,
        output: &mut impl Write,
        partition: &Partition,
        record: Record<'_>,
        escape: bool,
    ) -> io::Result<()> {
        if self.json {
            return write_record(output, partition, record);
        }
        let null = self.null.as_deref().unwrap_or_default().as_bytes();
        if let Some(separator) = &self.key_separator {
            write_bytes(output, record.key.unwrap_or(null), escape)?;
            output.write_all(separator.as_bytes())?;
        }
        write_bytes(output, record.value.unwrap_or(null), escape)?;
        output.write_all(b"\n")
    }

    /// The lines of the `count` newest records before `ends`, oldest first.
    fn newest(
        &self,
        client: &mut Client,
        partitions: &[Partition],
        ends: &Offsets,
        count: u32,
        escape: bool,
    ) -> Result<Vec<Vec<u8>>> {
        let firsts = client.offsets(partitions, Position::Start, self.isolation())?;
        let mut depths: Offsets = partitions.iter().map(|partition| (partition.clone(), count.into())).collect();
        loop {
            let start = |partition: &Partition| (ends[partition] - depths[partition]).max(firsts[partition]);
            let starts: Offsets = partitions.iter().map(|partition| (partition.clone(), start(partition))).collect();
            let mut reader = Reader::new(starts.clone(), Some(ends), self.isolation());
            let mut seen: BTreeMap<i32, (u32, i64)> = BTreeMap::new();
            let mut newest = BinaryHeap::new();
            while !reader.is_done() {
                _ = reader.poll(client, |partition, record| {
                    // A record ranks no earlier than those before it in its partition, whatever its timestamp.
                    let (found, time) = seen.entry(partition.index).or_insert((0, i64::MIN));
                    (*found, *time) = (found.saturating_add(1), record.timestamp.max(*time));
                    let mut line = Vec::new();
                    self.write(&mut line, partition, record, escape)?;
                    newest.push(Reverse((*time, record.offset, partition.index, line)));
                    if newest.len() > count as usize {
                        newest.pop();
                    }
                    anyhow::Ok(ControlFlow::Continue(()))
                })?;
            }
            // Compaction and transactions leave offsets without records, so some partitions may need a deeper look.
            let found = |partition: &Partition| seen.get(&partition.index).map_or(0, |(found, _)| *found);
            let is_short = |partition: &Partition| found(partition) < count && starts[partition] > firsts[partition];
            if !partitions.iter().any(is_short) {
                return Ok(newest.into_sorted_vec().into_iter().rev().map(|Reverse((.., line))| line).collect());
            }
            depths
                .iter_mut()
                .filter(|(partition, _)| is_short(partition))
                .for_each(|(_, depth)| *depth = depth.saturating_mul(4));
        }
    }
}

/// Writes bytes as they are, or for a terminal with control characters and invalid UTF-8 escaped.
pub fn write_bytes(output: &mut impl Write, bytes: &[u8], escape: bool) -> io::Result<()> {
    if !escape {
        return output.write_all(bytes);
    }
    bytes
        .utf8_chunks()
        .try_for_each(|chunk| write!(output, "{}{}", printable(chunk.valid()), chunk.invalid().escape_ascii()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_record_cannot_steer_a_terminal() {
        let mut shown = Vec::new();
        super::write_bytes(&mut shown, b"\x1b]0;gr\xc3\xb6\xc3\x9fe\x07\xff\"", true).unwrap();
        assert_eq!(String::from_utf8(shown).unwrap(), r#"\u{1b}]0;größe\u{7}\xff""#);
    }
}
