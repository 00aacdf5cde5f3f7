//! `ottla groups explain`.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::http::{Api, segment};
use super::output::{Output, counted, join, printable};
use crate::group::Wait;
use crate::group::explain::{Move, Phase, Rebalance};
use crate::http::Explanation;
use crate::model::Quoted;

const SHOWN_MOVES: usize = 12;

#[derive(Args)]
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
    let is_alike = |one: &Move, other: &Move| {
        (&one.topic, &one.from_member_id, &one.to_member_id, one.unowned_ms)
            == (&other.topic, &other.from_member_id, &other.to_member_id, other.unowned_ms)
    };
    let mut runs = moved.chunk_by(is_alike);
    for run in runs.by_ref().take(SHOWN_MOVES) {
        let Move { topic, from, to, unowned_ms, .. } = &run[0];
        let [from, to] =
            [from, to].map(|client| client.as_deref().map_or("nobody".into(), |it| Quoted(it).to_string()));
        let unowned =
            unowned_ms.map(|unowned_ms| format!(", unowned for {}", duration(unowned_ms))).unwrap_or_default();
        row("moved", format!("{topic}:{} from {from} to {to}{unowned}", join(run.iter().map(|it| it.partition), ",")));
    }
    if let rest @ 1.. = runs.map(<[Move]>::len).sum() {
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

fn duration(milliseconds: i64) -> String {
    if milliseconds < 1000 { format!("{milliseconds} ms") } else { format!("{:.1} s", milliseconds as f64 / 1000.0) }
}
