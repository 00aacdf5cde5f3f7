//! Reading, setting and forgetting where a share group is.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::broker::Broker;
use crate::group::GroupError;
use crate::model::{Step, TopicId, TopicPartition};
use crate::share::{Progress, SharePartition, Shares, Tally};

impl Broker {
    pub async fn share_progress(&self, group: &str) -> BTreeMap<TopicPartition, Progress> {
        self.read(|state| state.shares.progress(&group.into())).await
    }

    pub async fn share_tallies(&self, group: &str) -> BTreeMap<TopicPartition, Tally> {
        self.read(|state| state.shares.tallies(&group.into())).await
    }

    /// Sets start offsets and forgets all deliveries there. An unknown group is created.
    pub async fn set_share_offsets(
        self: &Arc<Self>,
        group: &str,
        starts: &[(TopicPartition, i64)],
    ) -> Result<(), GroupError> {
        self.change_idle_group(group, true, |shares, group| {
            let start =
                |&(partition, offset)| shares.start_at(SharePartition { group: Arc::clone(&group), partition }, offset);
            starts.iter().map(start).fold(Step::default(), Step::and)
        })
        .await
    }

    pub async fn delete_share_offsets(self: &Arc<Self>, group: &str, topics: &[TopicId]) -> Result<(), GroupError> {
        self.change_idle_group(group, false, |shares, group| {
            topics.iter().map(|topic| shares.delete_offsets(&group, *topic)).fold(Step::default(), Step::and)
        })
        .await
    }

    fn change_idle_group(
        self: &Arc<Self>,
        group: &str,
        create: bool,
        change: impl FnOnce(&Shares, Arc<str>) -> Step<Shares>,
    ) -> impl Future<Output = Result<(), GroupError>> {
        self.with_control(move |control, now| {
            let claim = self.in_groups(&control.state, now, |groups, context| {
                groups.claim_idle_share_group(group, create, context)
            })?;
            control.commit(self, claim)?;
            Ok(control.commit(self, change(&control.state.shares, group.into()))?)
        })
    }
}
