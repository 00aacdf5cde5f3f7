//! Records that a partition's new owner fetches although its last owner had them.
//!
//! Clients fetch ahead of what they process, so a member that commits and then lets go always leaves some behind, and
//! that is no fault. Only a member that was removed, or that never committed, is held to what it fetched.

use std::collections::HashMap;

use super::{Finding, Kind};
use crate::group::{Id, Lane, Who};
use crate::model::Quoted;

const MAX_WATCHED: usize = 1_000;
const MAX_GROUPS_PER_PARTITION: usize = 10;
const WATCH_MS: i64 = 600_000;

/// What a member had fetched and not committed when it lost a partition.
pub struct Leftover {
    pub group: Id,
    pub owner: Who,
    /// The clause that says how it was removed, if it was.
    pub removal: Option<String>,
    /// Whether it had been committing.
    pub is_careful: bool,
    pub committed: Option<i64>,
    pub fetched_until: i64,
    pub since_ms: i64,
}

/// Each leftover, with the client id of the member that has its partition now.
#[derive(Default)]
pub struct Redeliveries(HashMap<Lane, Vec<(Leftover, Option<Id>)>>);

impl Redeliveries {
    pub fn watch(&mut self, lane: Lane, leftover: Leftover) {
        if self.0.len() < MAX_WATCHED {
            let watched = self.0.entry(lane).or_default();
            // A removal is told first, and then what the member holds.
            let is_same = |other: &Leftover| other.group == leftover.group;
            if !watched.iter().any(|(other, heir)| is_same(other) && heir.is_none()) {
                watched.retain(|(other, _)| !is_same(other));
                watched.extend((watched.len() < MAX_GROUPS_PER_PARTITION).then_some((leftover, None)));
            }
        }
    }

    pub fn note_owner(&mut self, group: &str, lane: &Lane, client_id: &Id) {
        let watched = self.0.get_mut(lane).into_iter().flatten();
        watched.filter(|(it, _)| *it.group == *group).for_each(|(_, heir)| *heir = Some(client_id.clone()));
    }

    /// The member was suspected of a poll timeout, and has turned out to be closing.
    pub fn excuse(&mut self, who: &Who) {
        for watched in self.0.values_mut() {
            watched.retain(|(it, _)| it.owner != *who || !it.is_careful);
            watched.iter_mut().filter(|(it, _)| it.owner == *who).for_each(|(it, _)| it.removal = None);
        }
    }

    /// Whether fetches need to be looked at.
    pub fn awaits_fetch(&self) -> bool {
        self.0.values().flatten().any(|(_, heir)| heir.is_some())
    }

    pub fn expire(&mut self, now_ms: i64) {
        self.0.retain(|_, watched| {
            watched.retain(|(leftover, _)| now_ms - leftover.since_ms < WATCH_MS);
            !watched.is_empty()
        });
    }

    /// The new owner's first fetch decides.
    pub fn note_fetch(&mut self, lane: &Lane, client_id: &str, offset: i64) -> Option<Finding> {
        let watched = self.0.get_mut(lane)?;
        let place = watched.iter().position(|(_, heir)| heir.as_deref() == Some(client_id))?;
        let (Leftover { group, owner, removal, committed, fetched_until, .. }, _) = watched.swap_remove(place);
        if offset >= fetched_until || committed.is_some_and(|committed| committed != offset) {
            return None;
        }
        let evidence = format!(
            "In group {}, up to {} records of {}-{} were delivered again after a rebalance: {}, having fetched to offset \
             {fetched_until} and committed {}. Client {} then began at offset {offset}.",
            Quoted(&group),
            fetched_until - offset,
            lane.0,
            lane.1,
            removal.clone().unwrap_or_else(|| format!("{owner} gave up the partition")),
            committed.map_or("nothing".into(), |offset| format!("offset {offset}")),
            Quoted(client_id),
        );
        let fix = match removal {
            Some(_) => {
                "Close consumers before they exit, and poll within max.poll.interval.ms. Commit more often \
                 (auto.commit.interval.ms) to repeat less, and make processing safe to repeat."
            }
            None => "Commit when partitions are revoked and before closing, or set enable.auto.commit=true.",
        };
        Some(Finding::of_group(Kind::Redelivery, &group, evidence, fix).in_topic(&lane.0).by(&owner.client_id))
    }
}
