//! The subscriptions and assignments that classic consumers put inside their opaque bytes.

use std::collections::{BTreeMap, BTreeSet};

use bytes::{Buf, BufMut, Bytes};
use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::messages::{ConsumerProtocolAssignment, ConsumerProtocolSubscription};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};

use super::{Id, Lane};
use crate::model::Metered;

pub const CONSUMER: &str = "consumer";
/// Later versions only add fields at the end.
const NEWEST_VERSION: i16 = 3;

#[derive(Clone, Debug, Default)]
pub struct Subscription {
    pub version: i16,
    pub topics: BTreeSet<Id>,
    /// What a cooperative member keeps while it joins.
    pub owned: BTreeSet<Lane>,
    pub rack: Option<Id>,
}

pub struct Assignment {
    pub lanes: BTreeSet<Lane>,
    /// Whether its assignor sent more than partitions, as that of Kafka Streams does.
    pub has_user_data: bool,
}

impl Subscription {
    pub fn read(bytes: &Bytes) -> Option<Self> {
        let (version, read) = decode::<ConsumerProtocolSubscription>(bytes)?;
        Some(Self {
            version,
            topics: read.topics.iter().map(|name| name.as_str().into()).collect(),
            owned: read.owned_partitions.iter().flat_map(|each| lanes(&each.topic, &each.partitions)).collect(),
            rack: read.rack_id.as_deref().map(Id::from),
        })
    }
}

impl Assignment {
    /// No bytes at all are an empty assignment.
    pub fn read(bytes: &Bytes) -> Option<Self> {
        let read = if bytes.is_empty() { ConsumerProtocolAssignment::default() } else { decode(bytes)?.1 };
        Some(Self {
            lanes: read.assigned_partitions.iter().flat_map(|each| lanes(&each.topic, &each.partitions)).collect(),
            has_user_data: read.user_data.is_some_and(|data| !data.is_empty()),
        })
    }

    pub fn write(lanes: &BTreeSet<Lane>, version: i16) -> Bytes {
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        lanes.iter().for_each(|(topic, partition)| topics.entry(topic).or_default().push(*partition));
        let topics = topics.into_iter().map(|(topic, partitions)| {
            TopicPartition::default()
                .with_topic(StrBytes::from_string(topic.to_string()).into())
                .with_partitions(partitions)
        });
        let assignment = ConsumerProtocolAssignment::default().with_assigned_partitions(topics.collect());
        let mut bytes = Vec::new();
        bytes.put_i16(version);
        assignment.encode(&mut bytes, version).expect("the version was read from a subscription");
        bytes.into()
    }
}

fn decode<T: Decodable>(bytes: &Bytes) -> Option<(i16, T)> {
    let mut bytes = Metered::new(bytes.clone());
    let version = bytes.try_get_i16().ok()?.min(NEWEST_VERSION);
    Some((version, T::decode(&mut bytes, version).ok()?))
}

fn lanes<'a>(topic: &str, partitions: &'a [i32]) -> impl Iterator<Item = Lane> + use<'a> {
    let topic = Id::from(topic);
    partitions.iter().map(move |partition| (topic.clone(), *partition))
}
