//! Looking at groups, and acting on them from outside.

use std::sync::Arc;

use parking_lot::MutexGuard;

use crate::broker::{Broker, clock};
use crate::group::explain::Histories;
use crate::group::{GroupError, GroupView, Id, Kind, Membership};

impl Broker {
    /// Each group's id, kind, state and protocol type, in order of id.
    pub async fn list_groups(&self) -> Vec<(Id, Kind, &'static str, Id)> {
        let summary =
            |(id, group): (&Id, &Membership)| (Arc::clone(id), group.kind(), group.state(), group.protocol_type());
        self.read(|state| state.groups.iter().map(summary).collect()).await
    }

    /// A group in the terms of its own protocol.
    pub async fn group_membership(&self, id: &str) -> Result<Membership, GroupError> {
        self.read(|state| state.groups.membership(id).cloned()).await
    }

    pub async fn view_group(&self, id: &str) -> Result<GroupView, GroupError> {
        self.read(|state| self.in_groups(state, clock::now(), |groups, context| groups.view(id, context.topics))).await
    }

    /// Every transition of a group takes this lock, so hold it briefly, and take no other under it.
    pub fn histories(&self) -> MutexGuard<'_, Histories> {
        self.histories.lock()
    }

    pub fn delete_group(self: &Arc<Self>, id: &str) -> impl Future<Output = Result<(), GroupError>> {
        self.decide_group(|groups, _| groups.delete(id))
    }

    pub(in crate::broker) async fn rebalance_group(self: &Arc<Self>, id: &str) -> Result<(), GroupError> {
        self.decide_group(|groups, context| groups.rebalance(id, context)).await
    }

    /// Removes the members that have `name` as their member id, instance id or client id, and counts them.
    pub(in crate::broker) async fn evict_member(self: &Arc<Self>, id: &str, name: &str) -> Result<usize, GroupError> {
        self.decide_group(|groups, context| groups.evict(id, name, context)).await
    }
}
