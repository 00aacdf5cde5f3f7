//! What operators and tests do to groups from outside.

use std::borrow::Cow;

use super::classic::Classic;
use super::draft::Draft;
use super::roster::{Roster, RosterRecord};
use super::{Cause, Context, Decision, Event, GroupError, Groups, Happening, Kind, Membership, Record, check_id};
use crate::model::Step;

impl Groups {
    pub fn delete(&self, id: &str) -> Decision {
        if !self.membership(id)?.is_empty() {
            return Err(GroupError::NotEmpty);
        }
        let id = self.intern(id);
        let event = Event { group: id.clone(), happening: Happening::Deleted { expired: false } };
        Ok(Step::default().record(Record::Deleted(id)).event(event))
    }

    pub fn rebalance(&self, id: &str, context: Context<'_>) -> Decision {
        if self.membership(id)?.is_empty() {
            return Err(GroupError::Invalid("the group has no members to rebalance"));
        }
        Ok(self.edit(
            id,
            context,
            |classic| classic.rebalance(Cause::Requested),
            |roster| roster.rebalance(Cause::Requested, None),
        ))
    }

    /// Removes the members that have `name` as their member id, instance id or client id.
    pub fn evict(&self, id: &str, name: &str, context: Context<'_>) -> Decision<usize> {
        let members = self.view(id, context.topics)?.members.into_iter().map(|member| member.who);
        let named = members.filter(|who| {
            [Some(&who.member_id), Some(&who.client_id), who.instance_id.as_ref()]
                .into_iter()
                .flatten()
                .any(|own| **own == *name)
        });
        let named: Vec<_> = named.map(|who| who.member_id).collect();
        if named.is_empty() {
            return Err(GroupError::UnknownMember);
        }
        let step = self.edit(
            id,
            context,
            |classic| named.iter().for_each(|member| classic.remove(member, Cause::Evicted)),
            |roster| named.iter().for_each(|member| roster.remove(member, Cause::Evicted)),
        );
        Ok(step.map(|()| named.len()))
    }

    /// Records that rebuild every group with its committed offsets, and with no members.
    pub fn without_members(&self) -> Vec<Record> {
        let records = self.groups.iter().flat_map(|(id, group)| {
            let emptied = match &group.membership {
                Membership::Classic(old) => {
                    let protocol_type = old.protocol_type.clone();
                    Record::Classic(
                        id.clone(),
                        Classic { protocol_type, emptied_ms: old.emptied_ms, ..Classic::default() },
                    )
                }
                Membership::Roster(old) => {
                    Record::Roster(id.clone(), RosterRecord::between(None, &Roster::new(old.head.kind)))
                }
            };
            [emptied, Record::Committed(id.clone(), None, group.offsets.committed.clone().into_iter().collect())]
        });
        records.collect()
    }

    pub fn is_share_group(&self, id: &str) -> bool {
        self.membership(id).is_ok_and(|membership| membership.kind() == Kind::Share)
    }

    /// Checks that a share group's offsets may be changed. With `create`, an unknown group is made.
    pub fn claim_idle_share_group(&self, id: &str, create: bool, context: Context<'_>) -> Decision {
        check_id(id)?;
        match self.membership(id) {
            Ok(membership) if membership.kind() != Kind::Share => Err(membership.wrong_kind(id)),
            Ok(membership) if !membership.is_empty() => Err(GroupError::NotEmpty),
            Ok(_) => Ok(Step::default()),
            Err(_) if create => {
                Ok(Draft::<Roster>::new(self, id, Cow::Owned(Roster::new(Kind::Share)), context).finish())
            }
            Err(error) => Err(error),
        }
    }
}
