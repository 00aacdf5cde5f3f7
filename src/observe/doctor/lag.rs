//! Lag that keeps growing, told apart from the sawtooth between a healthy consumer's commits.

use std::collections::{BTreeMap, VecDeque};

use super::groups::is_streams;
use super::{Finding, Kind};
use crate::group::{GroupView, Lane};
use crate::model::Quoted;

/// Three times as long as clients wait between commits by default.
const WINDOW_MS: i64 = 15_000;
const STREAMS_WINDOW_MS: i64 = 90_000;
const SAMPLES_PER_WINDOW: i64 = 15;

/// A group's sums over the partitions that it reads.
#[derive(Clone, Copy, Debug)]
struct Sample {
    at_ms: i64,
    end_offsets: i64,
    lag: i64,
}

/// Where a group stands in a partition that it reads.
pub struct Standing {
    pub lane: Lane,
    pub end_offset: i64,
    /// `None` until the group has committed there.
    pub lag: Option<i64>,
}

#[derive(Default)]
pub struct Trend {
    /// Where each partition without a commit ended when it was first seen. The group may have been told to skip what
    /// came before, so only what comes after counts as lag.
    first_ends: BTreeMap<Lane, i64>,
    samples: VecDeque<Sample>,
    /// The partitions that the sums are over. With other partitions, they cannot be compared.
    partition_count: usize,
    /// The finding stands until the lag falls below what it was then.
    raised: Option<(i64, Finding)>,
}

impl Trend {
    pub fn check(&mut self, view: &GroupView, standings: &[Standing], at_ms: i64) -> Option<Finding> {
        let earlier = std::mem::take(&mut self.first_ends);
        let lags = standings.iter().map(|Standing { lane, end_offset, lag }| {
            let since_first_seen = || {
                let first_end = *earlier.get(lane).unwrap_or(end_offset).min(end_offset);
                self.first_ends.insert(lane.clone(), first_end);
                end_offset - first_end
            };
            (lag.unwrap_or_else(since_first_seen), lane)
        });
        let lags: Vec<_> = lags.collect();
        let ((_, worst), partition_count) = (*lags.iter().max()?, lags.len());
        let end_offsets = standings.iter().map(|standing| standing.end_offset).sum();
        let now = Sample { at_ms, end_offsets, lag: lags.iter().map(|(lag, _)| lag).sum() };

        let window_ms = if is_streams(view) { STREAMS_WINDOW_MS } else { WINDOW_MS };
        if std::mem::replace(&mut self.partition_count, partition_count) != partition_count {
            self.samples.clear();
        }
        if self.samples.back().is_none_or(|last| now.at_ms - last.at_ms >= window_ms / SAMPLES_PER_WINDOW) {
            self.samples.push_back(now);
        }
        while self.samples.get(1).is_some_and(|second| now.at_ms - second.at_ms >= window_ms) {
            self.samples.pop_front();
        }
        let at = |thirds_ago: i64| self.samples.iter().rfind(|it| now.at_ms - it.at_ms >= window_ms * thirds_ago / 3);
        if let (Some(then), Some(early), Some(late)) = (at(3), at(2), at(1))
            && [then.lag, early.lag, late.lag, now.lag].is_sorted_by(|before, after| before < after)
        {
            let (written, consumed) =
                (now.end_offsets - then.end_offsets, (now.end_offsets - now.lag) - (then.end_offsets - then.lag));
            // A member that has got past all that there was at the window's start may only be slow to commit.
            if consumed < then.lag {
                self.raised = Some((now.lag, describe(view, *then, now, (written, consumed), worst)));
            }
        }
        self.raised.take_if(|(lag, _)| now.lag < *lag);
        self.raised.as_ref().map(|(_, finding)| finding.clone())
    }
}

fn describe(view: &GroupView, then: Sample, now: Sample, (written, consumed): (i64, i64), worst: &Lane) -> Finding {
    let owner = view.members.iter().find(|member| member.lanes.contains(worst)).map(|member| &member.who);
    let evidence = format!(
        "The lag of group {} grew from {} to {} in {} s, in which {written} records were written and {} committed. \
         It is worst in {}-{}{}.",
        Quoted(&view.id),
        then.lag,
        now.lag,
        (now.at_ms - then.at_ms) / 1000,
        consumed.max(0),
        worst.0,
        worst.1,
        owner.map(|who| format!(", which {who} owns")).unwrap_or_default(),
    );
    let fix = if consumed > 0 {
        "Process faster, or add members, and partitions for them (ottla topics alter TOPIC --partitions N)."
    } else {
        "Check that the consumer polls, is not paused, and commits: set enable.auto.commit=true, or commit yourself."
    };
    let finding = Finding::of_group(Kind::GrowingLag, &view.id, evidence, fix).in_topic(&worst.0);
    Finding { client_id: owner.map(|who| who.client_id.to_string()), ..finding }
}
