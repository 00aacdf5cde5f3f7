use std::ops::RangeInclusive;

use kafka_protocol::messages::share_group_describe_response::{Assignment, DescribedGroup, Member, TopicPartitions};
use kafka_protocol::messages::{ShareGroupDescribeRequest, ShareGroupDescribeResponse};

use super::{describe_groups, named_partitions};
use crate::api::groups::host;
use crate::api::{Call, Handler, text};
use crate::group::Kind;
use crate::group::roster::{Roster, Unit};
use crate::security::Resource;

impl Handler for ShareGroupDescribeRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=1;

    async fn handle(self, call: &Call<'_>) -> ShareGroupDescribeResponse {
        let describe = |roster: &Roster| describe(call, roster);
        ShareGroupDescribeResponse::default().with_groups(describe_groups!(self, call, Kind::Share, describe))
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
            .with_assignment(assignment(call, member.assigned.keys()))
    });
    let assignor = roster.head.assignor.as_deref().unwrap_or("simple");
    DescribedGroup::default().with_assignor_name(text(assignor)).with_members(members.collect())
}

fn assignment<'a>(call: &Call<'_>, units: impl IntoIterator<Item = &'a Unit>) -> Assignment {
    let topics = named_partitions(call, units).map(|(id, name, partitions)| {
        TopicPartitions::default().with_topic_id(id).with_topic_name(name).with_partitions(partitions)
    });
    Assignment::default().with_topic_partitions(topics.collect())
}
