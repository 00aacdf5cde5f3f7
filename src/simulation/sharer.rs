//! A member of a share group that accepts some of its records and sits on the rest.

use std::collections::BTreeSet;

use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::share_acknowledge_request::{
    AcknowledgePartition, AcknowledgeTopic, AcknowledgementBatch,
};
use kafka_protocol::messages::share_fetch_request::{FetchPartition, FetchTopic};

use super::*;

const GROUP: &str = "sharers";
const GROUP_RESOURCE: i8 = 32;
const ACCEPT: i8 = 1;
const CLOSING_EPOCH: i32 = -1;

#[derive(Default)]
pub struct Sharer {
    is_configured: bool,
    /// Bit `n` says whether to accept the `n`th record of the next fetch.
    choices: u64,
    accepted: BTreeSet<i64>,
    delivered_end: i64,
}

impl Client for Sharer {
    fn plan(&mut self, _model: &mut Model, random: &mut Rng) {
        self.choices = random.u64(..) | random.u64(..);
    }

    /// Nothing is sent again: each turn is a new member, as after a restart.
    fn carry_out(&mut self, node: &Node, model: &mut Model) -> bool {
        let Some(place) = model.first_place(STREAM) else { return true };
        self.is_configured = self.is_configured || configure(node);
        if self.is_configured {
            let member_id = text::<StrBytes>(&format!("member-{}", model.fresh()));
            if join(node, &member_id, 0) {
                self.consume(node, &member_id, place, &model.logs[&place]);
                join(node, &member_id, CLOSING_EPOCH);
            }
        }
        true
    }
}

impl Sharer {
    fn consume(&mut self, node: &Node, member_id: &StrBytes, place: Place, log: &LogModel) {
        let topic = FetchTopic::default().with_topic_id(place.id).with_partitions(vec![FetchPartition::default()]);
        let fetch =
            ShareFetchRequest::default().with_group_id(Some(text(GROUP))).with_member_id(Some(member_id.clone()));
        let reply = node.call(1, &fetch.with_max_records(1000).with_batch_size(1000).with_topics(vec![topic]));
        let fetched = reply.iter().flat_map(|reply| &reply.responses).flat_map(|topic| &topic.partitions).next();
        let error_code = reply.as_ref().map(|reply| fetched.map_or(reply.error_code, |it| it.error_code));
        if !succeeded(node, error_code, "a share fetch") {
            return;
        }
        let ranges = fetched.iter().flat_map(|fetched| &fetched.acquired_records);
        let acquired: BTreeSet<i64> = ranges.flat_map(|range| range.first_offset..=range.last_offset).collect();
        assert_eq!(acquired.intersection(&self.accepted).next(), None, "an accepted record was delivered again");
        if let Some(&last) = acquired.last() {
            if self.delivered_end <= last && !node.disk_has_failed() {
                let first_new = self.delivered_end.max(audit::log_start(node, place).unwrap_or(last)).min(last);
                let skipped = log.records.range(first_new..last).find(|(offset, _)| !acquired.contains(offset));
                assert!(skipped.is_none(), "{skipped:?} was never delivered");
            }
            self.delivered_end = self.delivered_end.max(last + 1);
        }

        let chosen = acquired.iter().zip(0..64).filter(|(_, bit)| self.choices >> bit & 1 == 1);
        let chosen: Vec<i64> = chosen.map(|(offset, _)| *offset).collect();
        let accept = |&offset: &i64| {
            let batch = AcknowledgementBatch::default().with_first_offset(offset).with_last_offset(offset);
            batch.with_acknowledge_types(vec![ACCEPT])
        };
        let partition =
            AcknowledgePartition::default().with_acknowledgement_batches(chosen.iter().map(accept).collect());
        let topic = AcknowledgeTopic::default().with_topic_id(place.id).with_partitions(vec![partition]);
        let request = ShareAcknowledgeRequest::default().with_group_id(Some(text(GROUP))).with_topics(vec![topic]);
        let reply =
            node.call(1, &request.with_member_id(Some(member_id.clone())).with_share_session_epoch(CLOSING_EPOCH));
        let error_code =
            reply.map(|it| it.responses.first().map_or(it.error_code, |topic| topic.partitions[0].error_code));
        if succeeded(node, error_code, "a share acknowledgement") {
            self.accepted.extend(chosen);
        }
    }
}

fn configure(node: &Node) -> bool {
    let config =
        AlterableConfig::default().with_name(text("share.auto.offset.reset")).with_value(Some(text("earliest")));
    let resource = AlterConfigsResource::default().with_resource_type(GROUP_RESOURCE).with_resource_name(text(GROUP));
    let request = IncrementalAlterConfigsRequest::default().with_resources(vec![resource.with_configs(vec![config])]);
    succeeded(node, node.call(1, &request).map(|reply| reply.responses[0].error_code), "a group config")
}

fn join(node: &Node, member_id: &StrBytes, epoch: i32) -> bool {
    let request = ShareGroupHeartbeatRequest::default().with_group_id(text(GROUP)).with_member_id(member_id.clone());
    let request = request.with_member_epoch(epoch).with_subscribed_topic_names(Some(vec![text(STREAM)]));
    succeeded(node, node.call(1, &request).map(|reply| reply.error_code), "a share heartbeat")
}
