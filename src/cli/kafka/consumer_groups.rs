use std::ops::Range;

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args};
use jiff::tz::TimeZone;

use super::Broker;
use crate::cli::groups::{Destination, reset};
use crate::cli::output::{join, note, or_dash, print, printable};
use crate::cli::values::{duration, time_ms};
use crate::client::{Client, ClientError, Group, GroupKind, GroupListing, Member, Partition, Position, now_ms};

const OFFSETS: [(&str, usize); 10] = [
    ("GROUP", 15),
    ("TOPIC", 15),
    ("PARTITION", 10),
    ("LEADER-EPOCH", 15),
    ("CURRENT-OFFSET", 15),
    ("LOG-END-OFFSET", 15),
    ("LAG", 15),
    ("CONSUMER-ID", 15),
    ("HOST", 15),
    ("CLIENT-ID", 0),
];
const MEMBERS: [(&str, usize); 9] = [
    ("GROUP", 15),
    ("CONSUMER-ID", 15),
    ("HOST", 15),
    ("CLIENT-ID", 15),
    ("#PARTITIONS", 15),
    ("CURRENT-EPOCH", 15),
    ("CURRENT-ASSIGNMENT", 20),
    ("TARGET-EPOCH", 15),
    ("TARGET-ASSIGNMENT", 20),
];
const STATE: [(&str, usize); 7] = [
    ("GROUP", 15),
    ("COORDINATOR (ID)", 25),
    ("ASSIGNMENT-STRATEGY", 20),
    ("STATE", 20),
    ("GROUP-EPOCH", 15),
    ("TARGET-ASSIGNMENT-EPOCH", 25),
    ("#MEMBERS", 0),
];

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true), group = ArgGroup::new("which").required(false))]
#[command(group = ArgGroup::new("view"), group = ArgGroup::new("scope"), group = ArgGroup::new("destination"))]
pub struct ConsumerGroups {
    #[arg(long, group = "action")]
    list: bool,
    #[arg(long, group = "action", requires = "which")]
    describe: bool,
    #[arg(long, group = "action", requires = "which", conflicts_with_all = ["view", "scope", "destination", "dry_run"])]
    delete: bool,
    #[arg(long, group = "action", requires_all = ["which", "scope", "destination"])]
    reset_offsets: bool,
    #[arg(long, group = "which")]
    group: Vec<String>,
    #[arg(long, group = "which")]
    all_groups: bool,
    #[arg(long, group = "view")]
    offsets: bool,
    #[arg(long, group = "view")]
    members: bool,
    #[arg(long, group = "view")]
    state: bool,
    #[arg(long)]
    verbose: bool,
    /// TOPIC or TOPIC:0,1
    #[arg(long, group = "scope")]
    topic: Vec<String>,
    #[arg(long, group = "scope")]
    all_topics: bool,
    #[arg(long, group = "destination")]
    to_earliest: bool,
    #[arg(long, group = "destination")]
    to_latest: bool,
    #[arg(long, group = "destination", value_name = "OFFSET")]
    to_offset: Option<i64>,
    /// In UTC, unless it has an offset
    #[arg(long, group = "destination", value_name = "TIME")]
    to_datetime: Option<String>,
    #[arg(long, group = "destination", value_name = "PnDTnHnMnS", value_parser = duration)]
    by_duration: Option<std::time::Duration>,
    #[arg(long, group = "destination", value_name = "N", allow_negative_numbers = true)]
    shift_by: Option<i64>,
    #[arg(long)]
    execute: bool,
    #[arg(long, conflicts_with = "execute")]
    dry_run: bool,
    #[command(flatten)]
    broker: Broker,
}

impl ConsumerGroups {
    pub fn run(self) -> Result<()> {
        let client = &mut self.broker.client()?;
        let consumes = |group: &GroupListing| {
            matches!(group.kind, GroupKind::Classic | GroupKind::Consumer)
                && matches!(&*group.protocol_type, "" | "consumer")
        };
        if self.list {
            let groups: Vec<_> = client.groups()?.into_iter().filter(consumes).collect();
            if self.state {
                let rows = groups.into_iter().map(|group| vec![group.name, group.state]);
                return print(columns(&[("GROUP", 25), ("STATE", 20)], rows.collect()));
            }
            return groups.iter().try_for_each(|group| print(printable(&group.name)));
        }
        let names = match self.all_groups {
            true => client.groups()?.into_iter().filter(consumes).map(|group| group.name).collect(),
            false => self.group.clone(),
        };
        if self.delete {
            names.iter().try_for_each(|name| client.delete_group(name))?;
            let names = join(names.iter().map(|name| format!("'{}'", printable(name))), ", ");
            return print(format_args!("Deletion of requested consumer groups ({names}) was successful."));
        }
        if self.reset_offsets && !self.execute && !self.dry_run {
            note("WARN: No action will be performed as the --execute option is missing.");
        }
        names.iter().try_for_each(|name| {
            let table = if self.describe { self.describe(client, name)? } else { self.reset(client, name)? };
            print(format_args!("\n{table}"))
        })
    }

    fn describe(&self, client: &mut Client, name: &str) -> Result<String> {
        let group = match client.group(name) {
            Err(ClientError::NoGroup(_)) => bail!("Consumer group '{}' does not exist.", printable(name)),
            group => group?,
        };
        if group.members.is_empty() {
            note(format_args!("\nConsumer group '{}' has no active members.", printable(name)));
        }
        let who = |member: &Member| [member.member_id.clone(), member.host.clone(), member.client_id.clone()];
        let (epoch, target_epoch) = group.epochs.unzip();
        if self.state {
            let (node, address) = client.coordinator_node(name)?;
            let Group { name, assignor, state, members, .. } = group;
            let (coordinator, count) = (format!("{address}  ({node})"), members.len().to_string());
            let row =
                vec![name, coordinator, or_dash(Some(assignor)), state, or_dash(epoch), or_dash(target_epoch), count];
            return Ok(self.table(&STATE, 4..6, vec![row]));
        }
        if self.members {
            let row = |member: &Member| {
                let (epoch, target) = member.reconciling.clone().unzip();
                let (count, current) = (member.assignment.len().to_string(), assignment(member.assignment.clone()));
                let detail =
                    [count, or_dash(epoch), current, or_dash(target_epoch), assignment(target.unwrap_or_default())];
                [&[name.into()][..], &who(member), &detail].concat()
            };
            return Ok(self.table(&MEMBERS, 5..9, group.members.iter().map(row).collect()));
        }
        let rows = client.progress(&group)?.into_iter().map(|progress| {
            let owner =
                group.members.iter().find(|member| member.assignment.binary_search(&progress.partition).is_ok());
            let (end, lag) =
                (progress.end.to_string(), or_dash(progress.committed.map(|offset| progress.end - offset)));
            let (Partition { topic, index }, epoch) = (progress.partition, or_dash(progress.leader_epoch));
            let place = [name.into(), topic, index.to_string(), epoch, or_dash(progress.committed), end, lag];
            [&place[..], &owner.map_or(["-"; 3].map(String::from), who)].concat()
        });
        Ok(self.table(&OFFSETS, 3..4, rows.collect()))
    }

    /// The columns in `verbose` are shown only with that flag.
    fn table(&self, titles: &[(&str, usize)], verbose: Range<usize>, mut rows: Vec<Vec<String>>) -> String {
        let mut titles = titles.to_vec();
        if !self.verbose {
            rows.iter_mut().for_each(|row| _ = row.drain(verbose.clone()));
            titles.drain(verbose);
        }
        columns(&titles, rows)
    }

    fn reset(&self, client: &mut Client, name: &str) -> Result<String> {
        let mut partitions = Vec::new();
        for scope in &self.topic {
            let (topic, indexes) = scope.split_once(':').unwrap_or((scope, ""));
            let indexes: Result<Vec<_>, _> = indexes.split_terminator(',').map(|index| index.trim().parse()).collect();
            partitions.extend(client.topic(topic)?.select(&indexes.context("--topic must be TOPIC or TOPIC:0,1")?)?);
        }
        let moves = reset(client, name, partitions, self.destination()?, !self.execute)?;
        let rows = moves
            .into_iter()
            .map(|one| vec![name.into(), one.partition.topic, one.partition.index.to_string(), one.to.to_string()]);
        Ok(columns(&[("GROUP", 15), ("TOPIC", 15), ("PARTITION", 10), ("NEW-OFFSET", 0)], rows.collect()))
    }

    fn destination(&self) -> Result<Destination> {
        let time = self
            .to_datetime
            .as_ref()
            .map(|text| time_ms(text, || TimeZone::UTC).context("--to-datetime must be like 2026-03-01T09:30:00.000"));
        let time = time.transpose()?.or(self.by_duration.map(|ago| now_ms() - ago.as_millis() as i64));
        let end = if self.to_earliest { Position::Start } else { Position::End };
        let position = time.map(Position::Time).or(self.to_offset.map(Position::Offset)).unwrap_or(end);
        Ok(self.shift_by.map_or(Destination::To(position), Destination::ShiftBy))
    }
}

/// As in `orders:0,1;refunds:0`.
fn assignment(mut partitions: Vec<Partition>) -> String {
    partitions.sort();
    let topics = partitions.chunk_by(|one, other| one.topic == other.topic);
    let topics = topics.map(|same| format!("{}:{}", same[0].topic, join(same.iter().map(|it| it.index), ",")));
    or_dash(Some(join(topics, ";")))
}

/// Lays out a table as Kafka's tool does: each column has a least width, and 0 means that it is not padded.
fn columns(titles: &[(&str, usize)], rows: Vec<Vec<String>>) -> String {
    let widths = titles.iter().enumerate().map(|(column, (_, least))| match least {
        0 => 0,
        _ => rows.iter().map(|row| row[column].len()).fold(*least, usize::max),
    });
    let widths: Vec<_> = widths.collect();
    let line = |row: &Vec<String>| {
        join(row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}", printable(cell))), " ")
    };
    let titles = titles.iter().map(|(title, _)| title.to_string()).collect();
    join([&titles].into_iter().chain(&rows).map(line), "\n")
}
