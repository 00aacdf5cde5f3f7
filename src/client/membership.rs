//! A consumer's place in a group, by the classic protocol. It gives up all its partitions at each rebalance.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bytes::BufMut;
use kafka_protocol::ResponseError::{self, IllegalGeneration, MemberIdRequired, RebalanceInProgress, UnknownMemberId};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    ConsumerProtocolSubscription, HeartbeatRequest, JoinGroupRequest, JoinGroupResponse, LeaveGroupRequest,
    SyncGroupRequest,
};
use kafka_protocol::protocol::{Encodable, StrBytes};

use super::error::{check, incomplete};
use super::group_offsets::commit_request;
use super::{Client, Commits, Partition, Result, assignor, text};
use crate::group::Id;
use crate::group::embedded::{Assignment, CONSUMER, Subscription};
use crate::model::Quoted;

/// Those of Java's consumer, in its order.
const ASSIGNORS: [&str; 2] = ["range", COOPERATIVE];
const COOPERATIVE: &str = "cooperative-sticky";
const EMBEDDED_VERSION: i16 = 1;
const SESSION_TIMEOUT_MS: i32 = 45_000;
const REBALANCE_TIMEOUT: Duration = Duration::from_secs(300);
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);

/// Leaves the group when it is dropped.
pub struct Membership {
    /// Its own, since a join may wait far longer than any other request.
    client: Client,
    group: String,
    member_id: StrBytes,
    generation: i32,
    /// What it divided, if it leads. It is the leader who must notice new partitions.
    divided: BTreeMap<Id, i32>,
    last_heartbeat: Instant,
}

impl Membership {
    pub fn new(client: &Client, group: &str) -> Result<Self> {
        Ok(Self {
            client: client.another(REBALANCE_TIMEOUT + Duration::from_secs(5))?,
            group: group.into(),
            member_id: StrBytes::default(),
            generation: -1,
            divided: BTreeMap::new(),
            last_heartbeat: Instant::now(),
        })
    }

    /// Takes part in a rebalance, and gives the partitions that it ends with.
    pub fn join(&mut self, topics: &BTreeSet<String>) -> Result<Vec<Partition>> {
        let mut subscription = Vec::new();
        subscription.put_i16(EMBEDDED_VERSION);
        let topics =
            ConsumerProtocolSubscription::default().with_topics(topics.iter().map(|topic| text(topic)).collect());
        topics.encode(&mut subscription, EMBEDDED_VERSION).expect("the broker has taken the topics' names");
        let offer =
            |name| JoinGroupRequestProtocol::default().with_name(text(name)).with_metadata(subscription.clone().into());
        let mut join = JoinGroupRequest::default()
            .with_group_id(text(&self.group))
            .with_session_timeout_ms(SESSION_TIMEOUT_MS)
            .with_rebalance_timeout_ms(REBALANCE_TIMEOUT.as_millis() as i32)
            .with_protocol_type(text(CONSUMER))
            .with_protocols(ASSIGNORS.map(offer).into());
        loop {
            join.member_id = self.member_id.clone();
            let Some(joined) = self.ask("join", &join, |reply| reply.error_code)? else { continue };
            self.member_id = joined.member_id.clone();
            if joined.error_code == MemberIdRequired.code() {
                continue;
            }
            self.generation = joined.generation_id;
            let sync = SyncGroupRequest::default()
                .with_group_id(text(&self.group))
                .with_generation_id(self.generation)
                .with_member_id(self.member_id.clone())
                .with_assignments(self.divide(joined)?);
            let Some(synced) = self.ask("join", &sync, |reply| reply.error_code)? else { continue };
            let lanes = Assignment::read(&synced.assignment).ok_or_else(|| incomplete("SyncGroup"))?.lanes;
            return Ok(lanes.iter().map(|(topic, index)| Partition::new(topic, *index)).collect());
        }
    }

    /// Only the leader is told of the members.
    fn divide(
        &mut self,
        JoinGroupResponse { mut members, protocol_name, .. }: JoinGroupResponse,
    ) -> Result<Vec<SyncGroupRequestAssignment>> {
        members.sort_by_key(|it| (it.group_instance_id.is_none(), it.group_instance_id.clone(), it.member_id.clone()));
        let mut subscriptions =
            Vec::from_iter(members.iter().map(|it| Subscription::read(&it.metadata).unwrap_or_default()));
        if protocol_name.as_deref() != Some(COOPERATIVE) {
            subscriptions.iter_mut().for_each(|subscription| subscription.owned.clear());
        }
        self.divided =
            self.count_partitions(subscriptions.iter().flat_map(|it| it.topics.iter().cloned()).collect())?;
        let assignments =
            members.into_iter().zip(assignor::assign(&subscriptions, &self.divided)).map(|(member, lanes)| {
                let assignment = Assignment::write(&lanes, EMBEDDED_VERSION);
                SyncGroupRequestAssignment::default().with_member_id(member.member_id).with_assignment(assignment)
            });
        Ok(assignments.collect())
    }

    /// A topic that does not exist has none.
    fn count_partitions(&mut self, names: BTreeSet<Id>) -> Result<BTreeMap<Id, i32>> {
        let mut counts: BTreeMap<_, _> = names.iter().map(|name| (name.clone(), 0)).collect();
        if !names.is_empty() {
            let topics = self.client.existing_topics(&Vec::from_iter(names.iter().map(|name| &**name)))?;
            counts.extend(topics.iter().map(|topic| (topic.name.as_str().into(), topic.partition_count())));
        }
        Ok(counts)
    }

    /// Commits, and sends a heartbeat if one is due. Gives `false` once the member has to join again.
    pub fn carry_on(&mut self, commits: &Commits) -> Result<bool> {
        if !commits.is_empty() {
            let request = commit_request(&self.group, commits)
                .with_member_id(self.member_id.clone())
                .with_generation_id_or_member_epoch(self.generation);
            let reply = self.ask("commit offsets for", &request, |reply| {
                let results = reply.topics.iter().flat_map(|topic| &topic.partitions);
                results.map(|result| result.error_code).find(|code| *code != 0).unwrap_or(0)
            })?;
            if reply.is_none() {
                return Ok(false);
            }
        }
        if self.last_heartbeat.elapsed() < HEARTBEAT_INTERVAL {
            return Ok(true);
        }
        self.last_heartbeat = Instant::now();
        let request = HeartbeatRequest::default()
            .with_group_id(text(&self.group))
            .with_generation_id(self.generation)
            .with_member_id(self.member_id.clone());
        Ok(self.ask("stay in", &request, |reply| reply.error_code)?.is_some()
            && self.count_partitions(self.divided.keys().cloned().collect())? == self.divided)
    }

    /// Gives `None` if the member has to join again. `code` finds a reply's error.
    fn ask<R: kafka_protocol::protocol::Request>(
        &mut self,
        verb: &str,
        request: &R,
        code: impl Fn(&R::Response) -> i16,
    ) -> Result<Option<R::Response>> {
        self.client.retry(|client| {
            let reply = client.call_coordinator(&self.group, request)?;
            match ResponseError::try_from_code(code(&reply)) {
                Some(MemberIdRequired) => {}
                Some(RebalanceInProgress | IllegalGeneration) => return Ok(None),
                Some(UnknownMemberId) => {
                    self.member_id = StrBytes::default();
                    return Ok(None);
                }
                _ => check(code(&reply), &None, format_args!("{verb} group {}", Quoted(&self.group)))?,
            }
            Ok(Some(reply))
        })
    }
}

impl Drop for Membership {
    /// If this fails, the session's end does the same.
    fn drop(&mut self) {
        if !self.member_id.is_empty() {
            let request =
                LeaveGroupRequest::default().with_group_id(text(&self.group)).with_member_id(self.member_id.clone());
            _ = self.client.call_coordinator(&self.group, &request);
        }
    }
}
