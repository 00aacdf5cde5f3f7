//! Streams groups (KIP-1071).

mod members;
mod tasks;
mod topology;

use kafka_protocol::messages::streams_group_heartbeat_request::{Subtopology, TopicInfo};

use crate::support::*;

const STALE_TOPOLOGY: i8 = 0;
const MISSING_SOURCE_TOPICS: i8 = 1;
const INCORRECTLY_PARTITIONED_TOPICS: i8 = 2;
const SHUTDOWN_APPLICATION: i8 = 4;
const ASSIGNMENT_DELAYED: i8 = 5;
const MISSING_CLIENT_TAGS: i8 = 6;

fn internal_topic(prefix: &str) -> TopicInfo {
    TopicInfo::default().with_name(unique(prefix))
}

fn stateful(source: &Topic) -> Subtopology {
    subtopology("0", &[source]).with_state_changelog_topics(vec![internal_topic("changelog")])
}
