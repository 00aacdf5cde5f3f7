use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::consumer_group_describe_response::{Assignment, DescribedGroup, Member, TopicPartitions};
use kafka_protocol::messages::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse};

use super::{describe_groups, named_partitions};
use crate::api::groups::host;
use crate::api::{Call, Handler, text};
use crate::group::Kind;
use crate::group::roster::{Roster, Unit};
use crate::security::Resource;

impl Handler for ConsumerGroupDescribeRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> ConsumerGroupDescribeResponse {
        let describe = |roster: &Roster| describe(call, roster);
        ConsumerGroupDescribeResponse::default().with_groups(describe_groups!(self, call, Kind::Consumer, describe))
    }
}

fn describe(call: &Call<'_>, roster: &Roster) -> DescribedGroup {
    let members = roster.members.values().map(|member| {
        let profile = &member.profile;
        Member::default()
            .with_member_id(text(&member.id))
            .with_rack_id(profile.rack.as_ref().map(text))
            .with_member_epoch(member.epoch)
            .with_client_id(text(&profile.client.id))
            .with_client_host(host(&profile.client))
            .with_subscribed_topic_names(profile.topics.iter().map(|name| text(name).into()).collect())
            .with_assignment(assignment(
                call,
                BTreeSet::from_iter(member.assigned.keys().chain(member.revoking.keys())),
            ))
            .with_target_assignment(assignment(call, &*member.target))
            .with_instance_id(profile.instance.as_ref().map(text))
            .with_subscribed_topic_regex(Some(text(profile.pattern.as_ref().map_or("", |pattern| pattern.as_str()))))
            .with_member_type(profile.classic.is_none().into())
    });
    let assignor = roster.head.assignor.as_deref().unwrap_or("uniform");
    DescribedGroup::default().with_assignor_name(text(assignor)).with_members(members.collect())
}

fn assignment<'a>(call: &Call<'_>, units: impl IntoIterator<Item = &'a Unit>) -> Assignment {
    let topics = named_partitions(call, units).map(|(id, name, partitions)| {
        TopicPartitions::default().with_topic_id(id).with_topic_name(name).with_partitions(partitions)
    });
    Assignment::default().with_topic_partitions(topics.collect())
}
