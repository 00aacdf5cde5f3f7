//! Forgetting old offsets, and then the empty groups that have none left.

use super::{Change, Context, Event, Group, Groups, Happening, Kind, Membership, Record, Timer};
use crate::model::{Step, TopicPartition};

impl Groups {
    /// Makes sure that a change to a group is looked at within one check interval.
    pub(super) fn schedule_expiry(&self, context: Context<'_>) -> Step<Self> {
        let due_ms = next_check_ms(context);
        if self.expiry_due_ms.is_some_and(|armed_ms| armed_ms <= due_ms) {
            Step::default()
        } else {
            arm(due_ms, context)
        }
    }

    /// Makes every offset older, for a test. The expiry timer has to fire afterwards.
    pub fn age(&mut self, elapsed_ms: i64) {
        let age = |time_ms: &mut i64| *time_ms = time_ms.saturating_sub(elapsed_ms);
        for Group { membership, offsets } in self.groups.values_mut() {
            if let Membership::Classic(classic) = membership {
                classic.emptied_ms.iter_mut().for_each(age);
            }
            for committed in offsets.committed.values_mut() {
                committed.expires_ms.iter_mut().chain([&mut committed.committed_ms]).for_each(age);
            }
        }
    }

    /// Removes what has expired, and sleeps until the next thing will.
    pub(super) fn expire(&self, context: Context<'_>) -> Step<Self> {
        let mut step = Step::default().change(Change::ExpiryDue(None));
        let mut next_ms = None;
        for (id, group) in self.groups.iter().filter(|(_, group)| group.membership.kind() != Kind::Share) {
            let (due, later): (Vec<_>, Vec<_>) =
                group.expiries(context).partition(|(_, at_ms)| *at_ms <= context.now.wall_ms);
            let is_undecided = group.offsets.has_pending().then(|| next_check_ms(context));
            next_ms = later.iter().map(|(_, at_ms)| *at_ms).chain(is_undecided).chain(next_ms).min();
            if group.membership.is_empty() && due.len() == group.offsets.committed.len() && is_undecided.is_none() {
                let event = Event { group: id.clone(), happening: Happening::Deleted { expired: true } };
                step = step.record(Record::Deleted(id.clone())).event(event);
            } else if !due.is_empty() {
                step = step.record(Record::OffsetsDeleted(
                    id.clone(),
                    due.into_iter().map(|(partition, _)| partition).collect(),
                ));
            }
        }
        next_ms.into_iter().fold(step, |step, next_ms| step.and(arm(next_ms.max(next_check_ms(context)), context)))
    }
}

impl Group {
    /// When each offset expires as things stand. Those of topics that members read never do.
    fn expiries(&self, context: Context<'_>) -> impl Iterator<Item = (TopicPartition, i64)> {
        let retention_ms = i64::from(context.settings.offsets_retention_minutes) * 60_000;
        let emptied_ms = match &self.membership {
            Membership::Classic(classic) if classic.members.is_empty() => classic.emptied_ms,
            _ => None,
        };
        let is_read = self.membership.readership();
        self.offsets.committed.iter().filter_map(move |(partition, committed)| {
            let is_kept =
                is_read.as_ref()?(&context.topics.name(partition.topic)?) || self.offsets.is_pending(partition);
            let since_ms = committed.committed_ms.max(emptied_ms.unwrap_or(i64::MIN));
            let expiry_ms = committed.expires_ms.unwrap_or(since_ms + retention_ms);
            (!is_kept).then_some((*partition, expiry_ms.saturating_add(context.leap_ms)))
        })
    }
}

fn next_check_ms(context: Context<'_>) -> i64 {
    context.now.wall_ms.saturating_add(context.settings.offsets_retention_check_interval_ms)
}

fn arm(due_ms: i64, context: Context<'_>) -> Step<Groups> {
    Step::default().arm(Timer::Expiry, context.now.instant_at(due_ms)).change(Change::ExpiryDue(Some(due_ms)))
}
