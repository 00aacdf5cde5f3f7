use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::extract::Listing;
use super::records::offset_at;
use super::{Body, Caller, HttpError, Params, Path, Reply};
use crate::broker::Lag;
use crate::client::now_ms;
use crate::group::explain::Rebalance;
use crate::group::{GroupView, Id, Kind, MemberView, Waiting, Who};
use crate::model::{Quoted, TopicPartition};
use crate::security::{Operation, Resource};

impl Caller {
    async fn group(&self, operation: Operation, id: &str) -> Result<GroupView, HttpError> {
        self.authorize(operation, Resource::group(id))?;
        Ok(self.broker.view_group(id).await?)
    }

    pub(super) async fn lags(&self, group: &str) -> Vec<Lag> {
        self.visible(self.broker.group_lag(group).await)
    }

    /// Without the topics that the caller may not describe.
    async fn view(&self, id: &str) -> Result<(GroupView, Vec<Lag>), HttpError> {
        let mut view = self.group(Operation::Describe, id).await?;
        let lags = self.visible(self.broker.lag_of_readers(&view).await);
        for member in &mut view.members {
            member.topics.retain(|topic| self.sees(Resource::topic(topic)));
            member.lanes.retain(|(name, _)| self.sees_lane(name));
        }
        Ok((view, lags))
    }

    /// A task's name tells nothing of its topics.
    fn sees_lane(&self, name: &str) -> bool {
        name.starts_with(crate::group::TASK_PREFIX) || self.sees(Resource::topic(name))
    }

    fn visible(&self, mut lags: Vec<Lag>) -> Vec<Lag> {
        lags.retain(|lag| self.sees(Resource::topic(&lag.topic)));
        lags
    }

    pub(super) async fn group_ids(&self) -> impl Iterator<Item = Id> {
        self.broker.list_groups().await.into_iter().map(|(id, ..)| id).filter(|id| self.sees(Resource::group(id)))
    }
}

fn summary(view: &GroupView, lags: &[Lag]) -> Value {
    let subscribed = view.members.iter().flat_map(|member| &member.topics);
    json!({
        "name": view.id, "type": view.kind, "state": view.state, "protocol_type": view.protocol_type,
        "assignor": view.assignor, "generation": view.generation, "member_count": view.members.len(),
        "topics": BTreeSet::from_iter(subscribed.chain(lags.iter().map(|lag| &lag.topic))),
        "lag": lags.iter().map(|lag| lag.lag).sum::<i64>(),
    })
}

pub async fn list(caller: Caller, Params(listing): Params<Listing>) -> Reply {
    let (total, page) = listing.select(caller.group_ids().await, |id| id);
    let mut groups = Vec::new();
    for id in page {
        if let Ok((view, lags)) = caller.view(&id).await {
            groups.push(summary(&view, &lags));
        }
    }
    Ok(Json(json!({ "total": total, "groups": groups })))
}

pub async fn describe(caller: Caller, Path(id): Path<String>) -> Reply {
    let (view, lags) = caller.view(&id).await?;
    let member = |member: &MemberView| {
        let Who { member_id, client_id, instance_id } = &member.who;
        let lanes = member.lanes.iter().map(|(topic, partition)| json!({ "topic": topic, "partition": partition }));
        json!({
            "member_id": member_id, "client_id": client_id, "instance_id": instance_id, "host": member.client.host,
            "gone": member.is_gone, "assignment": Vec::from_iter(lanes),
        })
    };
    let tallies = caller.broker.share_tallies(&id).await;
    let offset = |lag: &Lag| {
        let mut offset = json!(lag);
        let id = caller
            .broker
            .topic_named(&lag.topic)
            .map(|it| TopicPartition { topic: it.spec.id, partition: lag.partition });
        if let Some(tally) = id.ok().and_then(|id| tallies.get(&id)) {
            offset["records"] = json!(tally);
        }
        offset
    };
    let mut described = summary(&view, &lags);
    described["members"] = view.members.iter().map(member).collect();
    described["offsets"] = lags.iter().map(offset).collect();
    Ok(Json(described))
}

#[derive(Serialize, Deserialize)]
pub struct Explanation {
    pub group: Id,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub state: String,
    pub now_ms: i64,
    /// Whom the rebalance under way needs something from.
    pub waiting_for: Vec<Awaited>,
    /// Oldest first.
    pub rebalances: Vec<Rebalance>,
}

#[derive(Serialize, Deserialize)]
pub struct Awaited {
    #[serde(flatten)]
    pub who: Who,
    pub to: Waiting,
}

pub async fn explain(caller: Caller, Path(id): Path<String>) -> Reply<Explanation> {
    let view = caller.group(Operation::Describe, &id).await?;
    let awaited = view.members.into_iter().filter_map(|member| Some(Awaited { to: member.waiting?, who: member.who }));
    let rebalances = caller.broker.histories().get(&id).map(|history| history.rebalances().cloned().collect());
    let (waiting_for, mut rebalances): (_, Vec<Rebalance>) = (awaited.collect(), rebalances.unwrap_or_default());
    rebalances.iter_mut().for_each(|rebalance| rebalance.conceal(|name| !caller.sees_lane(name)));
    Ok(Json(Explanation {
        group: view.id,
        kind: view.kind,
        state: view.state.into(),
        now_ms: now_ms(),
        waiting_for,
        rebalances,
    }))
}

/// Who owned each partition when. A span is an owner's place in `owners`, a start and an end, to keep it short.
pub async fn timeline(caller: Caller, Path(id): Path<String>) -> Reply {
    caller.group(Operation::Describe, &id).await?;
    let ownerships = caller.broker.histories().get(&id).map(|history| Vec::from_iter(history.ownerships()));
    let mut ownerships = ownerships.unwrap_or_default();
    ownerships.retain(|it| caller.sees_lane(&it.topic));
    ownerships.sort_by_key(|it| it.from_us);
    let (mut owners, mut lanes) = (indexmap::IndexMap::new(), BTreeMap::<_, Vec<_>>::new());
    for it in ownerships {
        let (owner, _) = owners.insert_full(it.owner.holder().clone(), it.owner);
        lanes.entry((it.topic, it.partition)).or_default().push((owner, it.from_us, it.until_us));
    }
    let lanes = lanes
        .into_iter()
        .map(|((topic, partition), spans)| json!({ "topic": topic, "partition": partition, "spans": spans }));
    Ok(Json(json!({ "owners": Vec::from_iter(owners.values()), "lanes": Vec::from_iter(lanes) })))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Destination {
    Start,
    End,
    Offset(i64),
    Timestamp(i64),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    to: Destination,
    topic: Option<Id>,
    partition: Option<i32>,
}

pub async fn reset(caller: Caller, Path(id): Path<String>, Body(reset): Body<Reset>) -> Reply {
    caller.group(Operation::Read, &id).await?;
    let names: BTreeSet<_> = match reset.topic {
        Some(name) => [name].into(),
        None => caller.lags(&id).await.into_iter().map(|lag| lag.topic).collect(),
    };
    if names.is_empty() {
        return Err(HttpError::invalid(format_args!(
            r#"group {} has no offsets to move; name a "topic""#,
            Quoted(&id)
        )));
    }
    let mut moves = Vec::new();
    for name in names {
        let topic = caller.topic(Operation::Read, &name)?;
        for partition in reset.partition.map_or(0..=topic.spec.partition_count - 1, |only| only..=only) {
            let offsets = topic.offsets(partition)?;
            let offset = match reset.to {
                Destination::Start => offsets.log_start,
                Destination::End => offsets.high_watermark,
                Destination::Offset(offset) => offset.clamp(offsets.log_start, offsets.high_watermark),
                Destination::Timestamp(timestamp) => offset_at(&topic, partition, timestamp)?,
            };
            moves.push((TopicPartition { topic: topic.spec.id, partition }, offset));
        }
    }
    caller.broker.reset_offsets(&id, &moves).await?;
    Ok(Json(json!({ "offsets": caller.lags(&id).await })))
}

pub async fn delete(caller: Caller, Path(id): Path<String>) -> Reply {
    caller.authorize(Operation::Delete, Resource::group(&id))?;
    caller.broker.delete_group(&id).await?;
    Ok(Json(json!({ "deleted": id })))
}
