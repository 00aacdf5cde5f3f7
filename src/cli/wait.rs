use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;

use super::connect::Connect;
use super::exit::TimedOut;
use super::output::{Output, counted, join};
use super::values::duration;
use crate::client::{Client, ClientError, Group, GroupKind, Offsets, Options, Position, Reader, TopicInfo};
use crate::model::{Isolation, Quoted};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
/// The least time that one look gets, so that even a timeout of zero sees something.
const SHORTEST_LOOK: Duration = Duration::from_secs(1);

#[derive(Args)]
#[command(after_help = "With no condition, it waits until the broker answers. Several conditions must hold together.

Examples:
  ottla wait --timeout 10s
  ottla wait --group billing --members 3
  ottla wait --group billing --lag 0
  ottla wait --topic invoices --records 100")]
pub struct Wait {
    /// Until the cluster has at least N live nodes
    #[arg(long, value_name = "N", default_value_t = 1)]
    nodes: usize,
    /// Until this group is stable, or meets --members and --lag
    #[arg(short, long, value_name = "GROUP")]
    group: Option<String>,
    /// Until the group is stable with exactly N members, or for 0 has none
    #[arg(long, value_name = "N", requires = "group")]
    members: Option<usize>,
    /// Until the group has committed all but N records of its topics, or of --topic
    #[arg(long, value_name = "N", requires = "group")]
    lag: Option<u64>,
    /// Until this topic exists
    #[arg(short, long, value_name = "TOPIC")]
    topic: Option<String>,
    /// Until the topic has at least N committed records
    #[arg(long, value_name = "N", requires = "topic")]
    records: Option<u64>,
    /// When to give up, and say what was seen
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

/// `Some` is what stands in the way.
type Obstacle = Option<String>;

/// The records counted so far in one life of a topic, so that each look reads only what is new.
struct Tally {
    topic: TopicInfo,
    next: Offsets,
    records: u64,
}

impl Wait {
    pub fn run(self) -> Result<()> {
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        let options = self.connect.options()?;
        let (mut client, mut tally) = (None, None);
        loop {
            let left = self.timeout.saturating_sub(started.elapsed());
            let options = Options { timeout: options.timeout.min(left.max(SHORTEST_LOOK)), ..options.clone() };
            let seen = match self.look(&mut client, options, &mut tally) {
                Ok(None) => break,
                Ok(Some(seen)) => seen,
                Err(error) if error.is_transient() || error.is_missing() => error.to_string(),
                Err(error) if error.is_out_of_range() => error.to_string(),
                Err(error) => return Err(error.into()),
            };
            if started.elapsed() >= self.timeout {
                return Err(TimedOut(format!("gave up after {:?}: {seen}", self.timeout)).into());
            }
            std::thread::sleep(pause.min(left));
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        let waited = serde_json::json!({ "waited_ms": started.elapsed().as_millis() });
        if self.output.json { self.output.print(&waited, String::new) } else { Ok(()) }
    }

    fn look(
        &self,
        kept: &mut Option<Client>,
        options: Options,
        tally: &mut Option<Tally>,
    ) -> Result<Obstacle, ClientError> {
        let client = match kept {
            Some(client) => client.with_timeout(options.timeout),
            None => kept.insert(Client::connect(options)?),
        };
        let live = client.nodes()?.len();
        if live < self.nodes {
            return Ok(Some(format!("the cluster has {}, not {}", counted(live, "live node"), self.nodes)));
        }
        let topic = self.topic.as_deref().map(|name| client.topic(name)).transpose()?;
        if let (Some(topic), Some(wanted)) = (&topic, self.records) {
            let found = count_records(client, topic, wanted, tally)?;
            if found < wanted {
                return Ok(Some(format!(
                    "topic {} has {}, not {wanted}",
                    Quoted(&topic.name),
                    counted(found, "record")
                )));
            }
        }
        let Some(name) = &self.group else { return Ok(None) };
        let group = match client.group(name) {
            Err(ClientError::NoGroup(_)) if self.members == Some(0) && self.lag.is_none() => return Ok(None),
            group => group?,
        };
        match (self.membership(&group), self.lag) {
            (None, Some(allowed)) => backlog(client, &group, topic, allowed),
            (obstacle, _) => Ok(obstacle),
        }
    }

    fn membership(&self, group: &Group) -> Obstacle {
        let (count, is_stable) = (group.members.len(), group.state == "Stable");
        let holds = match self.members {
            Some(wanted) => count == wanted && (is_stable || wanted == 0),
            None => is_stable || self.lag.is_some(),
        };
        let clients =
            group.members.iter().map(|member| format!("\n  {} at {}", Quoted(&member.client_id), Quoted(&member.host)));
        let (name, state) = (Quoted(&group.name), group.state.escape_debug());
        (!holds).then(|| format!("group {name} is {state} with {}{}", counted(count, "member"), join(clients, "")))
    }
}

fn count_records(
    client: &mut Client,
    topic: &TopicInfo,
    wanted: u64,
    kept: &mut Option<Tally>,
) -> Result<u64, ClientError> {
    let partitions = topic.select(&[])?;
    let is_current = |tally: &Tally| tally.topic.id == topic.id && tally.topic.partitions.len() == partitions.len();
    let Tally { next, records, .. } = match kept.take().filter(is_current) {
        Some(tally) => tally,
        None => Tally {
            topic: topic.clone(),
            next: client.offsets(&partitions, Position::Start, Isolation::ReadCommitted)?,
            records: 0,
        },
    };
    let ends = client.offsets(&partitions, Position::End, Isolation::ReadCommitted)?;
    let records = records + count_between(client, next, &ends, wanted.saturating_sub(records))?;
    *kept = Some(Tally { topic: topic.clone(), next: ends, records });
    Ok(records)
}

/// Counts committed records, stopping soon after `enough`. Offsets alone would also count transaction markers.
fn count_between(client: &mut Client, starts: Offsets, ends: &Offsets, enough: u64) -> Result<u64, ClientError> {
    let (mut reader, mut count) = (Reader::new(starts, Some(ends), Isolation::ReadCommitted), 0);
    while count < enough && !reader.is_done() {
        _ = reader.poll(client, |_, _| {
            count += 1;
            Ok::<_, ClientError>(ControlFlow::Continue(()))
        })?;
    }
    Ok(count)
}

fn backlog(client: &mut Client, group: &Group, only: Option<TopicInfo>, allowed: u64) -> Result<Obstacle, ClientError> {
    let progress = client.progress(group)?;
    let topics = match only {
        Some(topic) => vec![topic],
        None => client.topics(&Vec::from_iter(progress.iter().map(|progress| progress.partition.topic.as_str())))?,
    };
    if topics.is_empty() {
        return Ok(Some(format!("group {} has no partitions or offsets yet", Quoted(&group.name))));
    }
    let partitions = Vec::from_iter(topics.iter().flat_map(TopicInfo::each_partition));
    let ends = client.offsets(&partitions, Position::End, Isolation::ReadCommitted)?;
    let mut starts = client.offsets(&partitions, Position::Start, Isolation::ReadCommitted)?;
    for one in &progress {
        // A share group acknowledges out of order, so its lag says more than its start offset.
        let reached = if group.kind == GroupKind::Share { one.end - one.lag } else { one.committed.unwrap_or(0) };
        starts.entry(one.partition.clone()).and_modify(|start| *start = reached.max(*start));
    }
    let behind: Vec<_> = starts
        .iter()
        .map(|(partition, start)| (ends[partition] - start, partition.clone()))
        .filter(|(lag, _)| *lag > 0)
        .collect();
    let total: i64 = behind.iter().map(|(lag, _)| lag).sum();
    if total as u64 <= allowed || count_between(client, starts, &ends, allowed + 1)? <= allowed {
        return Ok(None);
    }
    let worst =
        behind.iter().max().map(|(lag, partition)| format!(", of which {lag} in {partition}")).unwrap_or_default();
    Ok(Some(format!("group {} has a lag of {total}{worst}", Quoted(&group.name))))
}
