//! Kafka's APIs: one handler for each, which translates between wire types and the broker's operations.

mod admission;
mod api_versions;
mod call;
mod dispatch;
mod errors;
mod records;
mod registry;
mod wire;

use std::ops::RangeInclusive;

use bytes::BytesMut;
use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Encodable, Request, StrBytes};
use uuid::Uuid;

pub use self::call::{Call, Pipeline};
pub use self::dispatch::{Incoming, Refusal, Running};
use self::errors::ApiError;
pub use self::wire::Reply;
use crate::broker::TopicRef;
use crate::model::TopicId;

/// Far more than a request without records needs, even about 10,000 partitions or a large Streams assignment.
const MAX_CONTROL_REQUEST_BYTES: usize = 16 << 20;

trait Handler: Request<Response: Send> + Send {
    /// The versions that are advertised.
    const VERSIONS: RangeInclusive<i16>;

    /// Whether this request may start while those before it that also overlap are waiting for a sync. Such a handler
    /// calls [`Call::let_next_start`] once its writes are in order.
    const OVERLAPS: bool = false;

    const MAX_BYTES: usize = MAX_CONTROL_REQUEST_BYTES;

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
