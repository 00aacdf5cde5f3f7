//! Kafka's APIs: one handler for each, which translates between wire types and the broker's operations.

mod admission;
mod api_versions;
mod call;
mod cluster;
mod configs;
mod dispatch;
mod errors;
mod failures;
mod faults;
mod groups;
mod heavy;
mod offsets;
mod records;
mod registry;
mod rosters;
mod security;
mod shares;
mod throttling;
mod topics;
mod transactions;
mod wire;

use std::hash::Hash;
use std::ops::RangeInclusive;

use bytes::BytesMut;
use indexmap::IndexMap;
use kafka_protocol::messages::{ApiKey, TopicName};
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Encodable, Request, StrBytes};
use uuid::Uuid;

pub use self::call::{Call, Pipeline};
pub use self::dispatch::{Incoming, Refusal, Running, name as api_name};
pub use self::errors::KafkaError;
use self::errors::{ApiError, Status};
use self::failures::Failures;
pub use self::wire::Reply;
use crate::broker::{Purpose, TopicRef};
use crate::model::TopicId;

/// Far more than a request without records needs, even about 10,000 partitions or a large Streams assignment.
const MAX_CONTROL_REQUEST_BYTES: usize = 16 << 20;

trait Handler: Request<Response: Send + Default + Failures> + Send {
    /// The versions that are advertised.
    const VERSIONS: RangeInclusive<i16>;

    /// Whether this request may start while those before it that also overlap are waiting for a sync. Such a handler
    /// calls [`Call::let_next_start`] once its writes are in order.
    const OVERLAPS: bool = false;

    const MAX_BYTES: usize = MAX_CONTROL_REQUEST_BYTES;

    /// Whether a client of a SASL listener may send this without being logged in.
    const BEFORE_LOGIN: bool = false;

    fn purpose(&self) -> Purpose {
        use ApiKey::*;
        match ApiKey::try_from(Self::KEY) {
            Ok(FindCoordinator) => Purpose::Asking,
            Ok(ApiVersions | SaslHandshake | SaslAuthenticate | InitProducerId | DescribeCluster) => Purpose::Greeting,
            _ => Purpose::Work,
        }
    }

    /// The future always runs to its end, unless the broker stops.
    fn handle(self, call: &Call<'_>) -> impl Future<Output = Self::Response> + Send;

    /// To be replaced only for versions that the message crate lacks.
    fn decode_request(body: &mut impl ByteBuf, version: i16) -> anyhow::Result<Self> {
        Self::decode(body, version)
    }

    /// To be replaced only for versions that the message crate lacks.
    fn encode_response(response: &Self::Response, body: &mut BytesMut, version: i16) -> anyhow::Result<()> {
        response.encode(body, version)
    }
}

/// Text for a reply, such as an error's message.
fn text(value: impl ToString) -> StrBytes {
    StrBytes::from_string(value.to_string())
}

/// A request's size or duration, where a negative one counts as none.
fn at_least_zero(value: i32) -> usize {
    usize::try_from(value).unwrap_or(0)
}

/// The topic that a request names in one of two fields, depending on its version.
fn topic_ref(by_id: bool, name: &TopicName, id: Uuid) -> TopicRef {
    if by_id { TopicRef::Id(TopicId(id)) } else { TopicRef::Name(name.as_str().into()) }
}

/// Each distinct item once, in order, with whether the request named it more than once.
fn distinct<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<(T, bool)> {
    let mut seen = IndexMap::<K, (T, bool)>::new();
    for item in items {
        seen.entry(key(&item)).and_modify(|(_, repeated)| *repeated = true).or_insert((item, false));
    }
    seen.into_values().collect()
}

/// Refuses an item that [`distinct`] found more than once.
fn named_once(repeated: bool, what: &str) -> Result<(), ApiError> {
    if repeated { Err(ApiError::invalid(format_args!("the request names this {what} more than once"))) } else { Ok(()) }
}

/// Gathers results under their topics, in the order in which the topics first appear.
fn by_topic<K: Eq + Hash, T>(results: impl IntoIterator<Item = (K, T)>) -> impl Iterator<Item = (K, Vec<T>)> {
    let mut topics = IndexMap::<_, Vec<_>>::new();
    for (topic, result) in results {
        topics.entry(topic).or_default().push(result);
    }
    topics.into_iter()
}

/// Waits for an operation that was started, or passes on why it was not.
async fn finish<T, E: Into<ApiError>>(
    started: Result<impl Future<Output = Result<T, E>>, ApiError>,
) -> Result<T, ApiError> {
    started?.await.map_err(Into::into)
}
