//! The versions of each API that this client speaks.

use std::ops::RangeInclusive;

use kafka_protocol::messages::ApiKey;
use kafka_protocol::messages::api_versions_response::ApiVersion;

use super::{ClientError, Result};

/// The first version that carries the client's name. Kafka has served it since 2.4.
pub const API_VERSIONS: i16 = 3;

/// Each range has one shape of request, and names topics rather than giving their ids.
fn spoken(api: ApiKey) -> RangeInclusive<i16> {
    use ApiKey::*;
    match api {
        Produce => 7..=11,
        Fetch => 10..=12,
        ListOffsets => 2..=7,
        Metadata => 4..=12,
        OffsetCommit => 2..=8,
        OffsetFetch => 2..=7,
        FindCoordinator => 1..=3,
        DescribeGroups | ListGroups => 0..=5,
        JoinGroup => 4..=7,
        SyncGroup | Heartbeat => 2..=4,
        LeaveGroup => 1..=2,
        CreateTopics => 4..=7,
        DeleteTopics => 1..=5,
        InitProducerId => 0..=4,
        DescribeConfigs => 1..=4,
        CreatePartitions => 0..=3,
        DeleteGroups | SaslAuthenticate => 0..=2,
        SaslHandshake => 1..=1,
        _ => 0..=1,
    }
}

pub fn name(key: i16) -> String {
    ApiKey::try_from(key).map_or_else(|()| format!("API {key}"), |api| format!("{api:?}"))
}

/// The newest version that both sides speak.
pub fn negotiate(key: i16, served: &[ApiVersion]) -> Result<i16> {
    let versions = ApiKey::try_from(key).map_or(0..=0, spoken);
    let served = served.iter().find(|api| api.api_key == key);
    let newest = served.map(|api| (api.max_version.min(*versions.end()), api.min_version.max(*versions.start())));
    match newest {
        Some((newest, oldest)) if newest >= oldest => Ok(newest),
        _ => Err(ClientError::Unsupported { api: name(key), versions }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_shared_version_wins_and_none_is_an_error() {
        let fetch = |oldest, newest| {
            let served = ApiVersion::default().with_api_key(1).with_min_version(oldest).with_max_version(newest);
            negotiate(1, &[served]).map_err(|error| error.to_string())
        };
        assert_eq!(fetch(4, 18), Ok(12));
        assert_eq!(fetch(0, 11), Ok(11));
        assert_eq!(fetch(13, 18), Err("the broker does not serve Fetch in versions 10 to 12".into()));
        assert!(fetch(0, 9).is_err());
    }
}
