//! `ottla groups explain`.

use anyhow::Result;
use clap::Args;
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::http::{Api, segment};
use super::output::{Output, counted, join, printable};
use crate::group::explain::{Move, Phase, Rebalance};
use crate::group::{Id, Wait, Who};
use crate::http::Explanation;
use crate::model::Quoted;

const SHOWN_MOVES: usize = 12;

#[derive(Args)]
#[command(after_help = "Examples:
  ottla groups explain billing --last 3
  ottla groups explain billing --json | jq -r '.rebalances[].cause'")]
pub struct Explain {
    /// The group's id
    group: String,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    last: Option<usize>,
}

impl Explain {
    pub fn run(self, api: &Api, output: Output) -> Result<()> {
        let path = format!("/api/groups/{}/explain", segment(&self.group));
        let mut explanation: Explanation = api.get(&path)?;
        let rebalances = &mut explanation.rebalances;
        rebalances.drain(..rebalances.len().saturating_sub(self.last.unwrap_or(usize::MAX)));
        output.print(&explanation, || join(lines(&explanation).iter().map(|line| printable(line)), "\n"))
    }
}

fn lines(Explanation { group, kind, state, now_ms, waiting_for, rebalances }: &Explanation) -> Vec<String> {
    let mut lines = vec![format!("{group}: {kind} group, {state}")];
    if rebalances.is_empty() {
        lines.push("It has not rebalanced since the broker started.".into());
    }
    for rebalance in rebalances {
        let started = Timestamp::from_millisecond(rebalance.started_ms).unwrap_or_default();
        let time = TimeZone::system().to_datetime(started).strftime("%H:%M:%S%.3f");
        lines.extend([String::new(), format!("{time}  {}: {}", rebalance.trigger.cause, rebalance.trigger.detail)]);
        let mut row = |label: &str, text: String| lines.push(format!("  {label:<8} {text}"));
        rebalance.also.iter().for_each(|trigger| row("also", trigger.detail.clone()));
        match rebalance.duration_ms {
            Some(duration_ms) => outcome(rebalance, duration_ms, &mut row),
            None => {
                row("so far", duration(now_ms - rebalance.started_ms));
                waiting_for.iter().for_each(|late| row("waiting", format!("for {} {}", late.who, late.to)));
            }
        }
    }
    lines
}

fn outcome(rebalance: &Rebalance, duration_ms: i64, row: &mut impl FnMut(&str, String)) {
    let Rebalance { members: Some(members), generation: Some(generation), phases, moved, paused, .. } = rebalance
    else {
        return;
    };
    let assignor = rebalance.assignor.iter().map(|name| format!(", assignor {name}")).collect::<String>();
    row(
        "took",
        format!("{}, to generation {generation} with {}{assignor}", duration(duration_ms), counted(members, "member")),
    );
    let phase = |Phase { name, duration_ms, waited_for }: &Phase| {
        let last = waited_for.iter().map(|client| format!(" (waited for {})", Quoted(client))).collect::<String>();
        format!("{name} {}{last}", duration(*duration_ms))
    };
    if !phases.is_empty() {
        row("phases", join(phases.iter().map(phase), ", "));
    }
    let mut routes = IndexMap::<_, Vec<_>>::new();
    for one in moved {
        routes.entry((&one.topic, &one.from_member_id, &one.to_member_id)).or_default().push(one);
    }
    routes.values().take(SHOWN_MOVES).for_each(|route| row("moved", describe_route(route)));
    if let rest @ 1.. = routes.values().skip(SHOWN_MOVES).map(Vec::len).sum() {
        row("moved", format!("{rest} more, which --json lists"));
    }
    if *paused > 0 {
        let longest = duration(rebalance.longest_pause_ms);
        row("stopped", format!("{} that did not move, for up to {longest}", counted(paused, "partition")));
    }
    for (wait, wait_ms) in &rebalance.kafka_would_wait_ms {
        let reason = match wait {
            Wait::InitialDelay => "before a new group's first assignment",
            Wait::NextHeartbeat => "for members to hear of it at their next heartbeat",
            Wait::SessionTimeout => "for the session of a member that was gone",
            Wait::MetadataRefresh => "for the leader to refresh its metadata",
        };
        row("skipped", format!("Kafka would have waited up to {} {reason}", duration(*wait_ms)));
    }
}

/// Partitions of one topic that went from one member to another.
fn describe_route(route: &[&Move]) -> String {
    let Move { topic, from, to, from_member_id, to_member_id, .. } = route[0];
    let name = |client_id: &Option<Id>, member_id: &Option<Id>| match client_id.clone().zip(member_id.clone()) {
        None => "nobody".into(),
        Some((client_id, member_id)) if from == to => Who { client_id, member_id, instance_id: None }.to_string(),
        Some((client_id, _)) => Quoted(&client_id).to_string(),
    };
    let (from, to) = (name(from, from_member_id), name(to, to_member_id));
    let longest_ms = route.iter().filter_map(|it| it.unowned_ms).max();
    let unowned = longest_ms.map(|longest_ms| format!(", unowned for {}", duration(longest_ms))).unwrap_or_default();
    format!("{topic}:{} from {from} to {to}{unowned}", join(route.iter().map(|it| it.partition), ","))
}

fn duration(milliseconds: i64) -> String {
    if milliseconds < 1000 { format!("{milliseconds} ms") } else { format!("{:.1} s", milliseconds as f64 / 1000.0) }
}
