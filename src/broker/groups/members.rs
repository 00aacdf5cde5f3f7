//! The requests by which members join, sync, stay and leave.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::{Parked, Waiters};
use crate::broker::{Broker, Connection};
use crate::group::classic::{Join, Joined, Leaver, Sync, Synced};
use crate::group::roster::{Beat, Heard};
use crate::group::{Context, GroupError, Groups, Token};
use crate::model::Step;

impl Broker {
    pub async fn join_group(self: &Arc<Self>, join: &Join, connection: &Connection) -> Result<Joined, GroupError> {
        connection.pace.lock().forget_arrival();
        let transition = |groups: &Groups, token, context: Context<'_>| Ok(groups.join(join, token, context));
        self.park(connection, |parked| &mut parked.joins, transition).await
    }

    pub async fn sync_group(self: &Arc<Self>, sync: &Sync<'_>, connection: &Connection) -> Result<Synced, GroupError> {
        self.park(connection, |parked| &mut parked.syncs, |groups, token, context| groups.sync(sync, token, context))
            .await
    }

    /// Gives the outcome for each of `leavers`.
    pub async fn leave_group(
        self: &Arc<Self>,
        group: &str,
        leavers: &[Leaver<'_>],
        connection: &Connection,
    ) -> Result<Vec<Result<(), GroupError>>, GroupError> {
        self.decide_group(|groups, context| groups.leave(group, leavers, connection.id, context)).await
    }

    /// The heartbeat of a consumer, share or streams group.
    pub async fn beat(self: &Arc<Self>, beat: &Beat, connection: &Connection) -> Result<Heard, GroupError> {
        let heard = self.decide_group(|groups, context| groups.beat(beat, context)).await;
        self.catch_up_on_close(connection);
        heard
    }

    /// Runs a transition whose answer comes as an effect, and waits for that.
    async fn park<T>(
        self: &Arc<Self>,
        connection: &Connection,
        waiters: fn(&mut Parked) -> &mut Waiters<T>,
        transition: impl FnOnce(&Groups, Token, Context<'_>) -> Result<Step<Groups>, GroupError>,
    ) -> Result<T, GroupError> {
        let (sender, answer) = oneshot::channel();
        let decided = self.with_control(|control, now| {
            let token = Token(waiters(&mut control.parked).issued + 1);
            let step = self.in_groups(&control.state, now, |groups, context| transition(groups, token, context))?;
            waiters(&mut control.parked).issued = token.0;
            waiters(&mut control.parked).senders.insert(token, sender);
            let committed = control.commit(self, step);
            Ok::<_, GroupError>(committed.inspect_err(|_| _ = waiters(&mut control.parked).senders.remove(&token))?)
        });
        decided.await?;
        self.catch_up_on_close(connection);
        tokio::select! {
            biased;
            Ok(answer) = answer => answer,
            () = connection.closed() => Err(GroupError::RebalanceInProgress),
        }
    }

    /// A client's last requests can run after its close was reported, and must not leave its members looking alive.
    pub(super) fn catch_up_on_close(self: &Arc<Self>, connection: &Connection) {
        if connection.is_closed_by_peer() {
            self.tell_groups_of_close(connection);
        }
    }
}
