use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;

use super::controls::{GroupControl, Session};
use super::http::Target;
use super::output::{Output, counted, join, or_dash, printable, table};
use super::topics::report;
use super::values::position;
use crate::client::{Client, ClientError, Group, GroupKind, Member, Partition, Position, Progress};
use crate::model::{Isolation, Quoted};

#[derive(Args)]
#[command(after_help = "Examples:
  ottla groups list
  ottla groups describe billing
  ottla groups explain billing
  ottla groups reset billing --to start
  ottla groups reset billing --topic orders --partition 2 --to 15m --dry-run
  ottla groups delete billing")]
pub struct Groups {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Action {
    /// List groups of every type, with their lag
    List,
    /// Show a group's members, offsets and lag
    Describe {
        /// The group's id
        group: String,
    },
    /// Show a group's recent rebalances: why, how long, and what moved
    Explain(super::explain::Explain),
    /// Move the offsets of a group that has no members
    Reset(Reset),
    /// Delete groups that have no members, with their offsets
    Delete {
        /// Their ids
        #[arg(required = true, value_name = "GROUP")]
        groups: Vec<String>,
    },
    #[command(flatten)]
    Control(GroupControl),
}

#[derive(Args)]
#[command(group = ArgGroup::new("destination").required(true))]
#[command(after_help = "Examples:
  ottla groups reset billing --to start
  ottla groups reset billing --shift-by -10
  ottla groups reset billing --topic orders --partition 2 --to 15m --dry-run")]
struct Reset {
    /// The group's id
    group: String,
    /// start, end, an offset, a time (2026-03-01T09:30) or a time ago (15m)
    #[arg(long, value_name = "POSITION", group = "destination", value_parser = position)]
    to: Option<Position>,
    /// Move by this many offsets; a negative number moves back
    #[arg(long, value_name = "N", group = "destination", allow_negative_numbers = true)]
    shift_by: Option<i64>,
    /// Only this topic; may be repeated [default: the topics in which the group has offsets]
    #[arg(short, long = "topic", value_name = "TOPIC")]
    topics: Vec<String>,
    /// Only this partition; may be repeated
    #[arg(short, long = "partition", value_name = "N", value_delimiter = ',', requires = "topics")]
    partitions: Vec<i32>,
    /// Show the new offsets without setting them
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Described {
    #[serde(flatten)]
    group: Group,
    lag: i64,
    offsets: Vec<Progress>,
}

impl Groups {
    pub fn run(self) -> Result<()> {
        let output = self.target.output;
        match self.action {
            Action::List => list(&mut self.target.connect.client()?, output),
            Action::Describe { group } => {
                let client = &mut self.target.connect.client()?;
                let group = client.group(&group)?;
                let described = Described::new(client, group)?;
                output.print(&described, || described.for_people())
            }
            Action::Control(control) => control.run(&Session { api: self.target.api()?, output }),
            Action::Explain(explain) => explain.run(&self.target.api()?, output),
            Action::Reset(reset) => reset.run(&mut self.target.connect.client()?, output),
            Action::Delete { groups } => {
                let mut client = self.target.connect.client()?;
                groups.iter().try_for_each(|group| client.delete_group(group))?;
                report(output, "deleted", "group", &groups)
            }
        }
    }
}

fn list(client: &mut Client, output: Output) -> Result<()> {
    let mut groups = Vec::new();
    for listing in client.groups()? {
        match client.describe_group(&listing).and_then(|group| Described::new(client, group)) {
            Err(error) if error.is_missing() => {}
            described => groups.push(described?),
        }
    }
    let row = |Described { group, lag, .. }: &Described| {
        [
            group.name.clone(),
            group.kind.name().into(),
            group.state.clone(),
            group.members.len().to_string(),
            lag.to_string(),
        ]
    };
    output.print(&groups, || table(["GROUP", "TYPE", "STATE", "MEMBERS", "LAG"], groups.iter().map(row)))
}

impl Described {
    fn new(client: &mut Client, group: Group) -> Result<Self, ClientError> {
        let offsets = client.progress(&group)?;
        Ok(Self { group, lag: offsets.iter().map(|progress| progress.lag).sum(), offsets })
    }

    fn for_people(&self) -> String {
        let Group { name, kind, state, assignor, members, .. } = &self.group;
        let assignor = if assignor.is_empty() { String::new() } else { format!(", assignor {assignor}") };
        let size = counted(members.len(), "member");
        let title = format!("{name}: {} group, {state}, {size}{assignor}, lag {}", kind.name(), self.lag);
        let mut owners: HashMap<&Partition, Vec<&str>> = HashMap::new();
        for member in members {
            member.assignment.iter().for_each(|partition| owners.entry(partition).or_default().push(&member.client_id));
        }
        let offset_rows = self.offsets.iter().map(|Progress { partition, committed, end, lag, .. }| {
            let owners = or_dash(owners.get(partition).map(|owners| owners.join(",")));
            [
                partition.topic.clone(),
                partition.index.to_string(),
                or_dash(*committed),
                end.to_string(),
                lag.to_string(),
                owners,
            ]
        });
        let member_rows = members.iter().map(|member| {
            let Member { member_id, instance_id, client_id, host, assignment, .. } = member.clone();
            [client_id, host, member_id, or_dash(instance_id), or_dash(Some(summarise(&assignment)))]
        });
        let parts = [
            Some(printable(&title).into_owned()),
            (!self.offsets.is_empty())
                .then(|| table(["TOPIC", "PARTITION", "COMMITTED", "END", "LAG", "OWNER"], offset_rows)),
            (!members.is_empty()).then(|| table(["CLIENT", "HOST", "MEMBER", "INSTANCE", "PARTITIONS"], member_rows)),
        ];
        join(parts.into_iter().flatten(), "\n\n")
    }
}

/// Sorted partitions as `orders:0,1 refunds:0`.
fn summarise(partitions: &[Partition]) -> String {
    let topics = partitions.chunk_by(|one, other| one.topic == other.topic);
    join(topics.map(|same| format!("{}:{}", same[0].topic, join(same.iter().map(|one| one.index), ","))), " ")
}

#[derive(Clone, Copy)]
pub enum Destination {
    To(Position),
    ShiftBy(i64),
}

#[derive(Serialize)]
pub struct Move {
    #[serde(flatten)]
    pub partition: Partition,
    from: Option<i64>,
    pub to: i64,
}

/// Moves a group's offsets in `partitions`, or for none in all partitions of the topics where it has offsets.
pub fn reset(
    client: &mut Client,
    name: &str,
    mut partitions: Vec<Partition>,
    destination: Destination,
    dry_run: bool,
) -> Result<Vec<Move>> {
    let (kind, current) = match client.group(name) {
        Ok(group) if !group.members.is_empty() => return Err(ClientError::GroupInUse(group.name).into()),
        Ok(group) => (group.kind, client.commits(name, group.kind)?),
        // Offsets may be set for a group that is yet to start.
        Err(ClientError::NoGroup(_)) if !partitions.is_empty() => (GroupKind::Classic, BTreeMap::new()),
        Err(error) => return Err(error.into()),
    };
    if partitions.is_empty() {
        let topics =
            client.existing_topics(&Vec::from_iter(current.keys().map(|partition| partition.topic.as_str())))?;
        partitions.extend(topics.iter().flat_map(|topic| topic.each_partition()));
    }
    let from = |partition: &Partition| current.get(partition).map(|commit| commit.offset);
    let offsets = match destination {
        Destination::To(position) => client.offsets(&partitions, position, Isolation::ReadUncommitted)?,
        Destination::ShiftBy(shift) => {
            let shifted =
                partitions.into_iter().filter_map(|one| from(&one).map(|from| (one, from.saturating_add(shift))));
            client.clamp(shifted.collect())?
        }
    };
    if offsets.is_empty() {
        bail!("group {} has no offsets to move\n  Name a topic and a position to give it some.", Quoted(name));
    }
    if !dry_run {
        client.commit(
            name,
            kind,
            &offsets.iter().map(|(partition, offset)| (partition.clone(), (*offset).into())).collect(),
        )?;
    }
    Ok(offsets.into_iter().map(|(partition, to)| Move { from: from(&partition), partition, to }).collect())
}

impl Reset {
    fn run(self, client: &mut Client, output: Output) -> Result<()> {
        let mut partitions = Vec::new();
        for topic in &self.topics {
            partitions.extend(client.topic(topic)?.select(&self.partitions)?);
        }
        let destination = self.to.map_or(Destination::ShiftBy(self.shift_by.unwrap_or(0)), Destination::To);
        let moves = reset(client, &self.group, partitions, destination, self.dry_run)?;
        let row = |Move { partition, from, to }: &Move| {
            [partition.topic.clone(), partition.index.to_string(), or_dash(*from), to.to_string()]
        };
        let last_title = if self.dry_run { "WOULD BE" } else { "NOW" };
        output.print(&moves, || table(["TOPIC", "PARTITION", "WAS", last_title], moves.iter().map(row)))
    }
}
