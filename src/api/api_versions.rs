use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::{ApiVersion, FinalizedFeatureKey, SupportedFeatureKey};
use kafka_protocol::messages::{ApiVersionsRequest, ApiVersionsResponse};
use kafka_protocol::protocol::Request;

use super::registry::{APIS, FEATURES};
use super::{Call, Handler};

impl Handler for ApiVersionsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;
    const BEFORE_LOGIN: bool = true;

    async fn handle(self, call: &Call<'_>) -> ApiVersionsResponse {
        let mut response = ApiVersionsResponse::default();
        if let Err(error) = call.admit_request() {
            return response.with_error_code(error.code());
        }
        if call.version >= 3 {
            let (name, version) = (&self.client_software_name, &self.client_software_version);
            if !is_software_label(name) || !is_software_label(version) {
                return response.with_error_code(ResponseError::InvalidRequest.code());
            }
            call.connection.software.get_or_init(|| (name.to_string(), version.to_string()));
        }

        response.api_keys = APIS.iter().map(|api| advertise(api.key, &api.versions)).collect();
        response.api_keys.sort_unstable_by_key(|api| api.api_key);
        response.finalized_features_epoch = 0;
        for (name, levels) in FEATURES {
            let level = *levels.end();
            let finalized = FinalizedFeatureKey::default().with_name((*name).into());
            response.finalized_features.push(finalized.with_min_version_level(level).with_max_version_level(level));
            // Older Java clients throw on a minimum of 0.
            if call.version >= 4 || *levels.start() > 0 {
                let supported = SupportedFeatureKey::default().with_name((*name).into());
                response.supported_features.push(supported.with_min_version(*levels.start()).with_max_version(level));
            }
        }
        response
    }
}

/// The answer, in the v0 layout, to a version that is not served.
pub fn too_new() -> ApiVersionsResponse {
    ApiVersionsResponse::default()
        .with_error_code(ResponseError::UnsupportedVersion.code())
        .with_api_keys(vec![advertise(ApiVersionsRequest::KEY, &<ApiVersionsRequest as Handler>::VERSIONS)])
}

fn advertise(key: i16, versions: &RangeInclusive<i16>) -> ApiVersion {
    ApiVersion::default().with_api_key(key).with_min_version(*versions.start()).with_max_version(*versions.end())
}

/// Letters and digits, with dots and hyphens between them.
fn is_software_label(label: &str) -> bool {
    let alphanumeric = |character: char| character.is_ascii_alphanumeric();
    label.starts_with(alphanumeric)
        && label.ends_with(alphanumeric)
        && label.chars().all(|character| alphanumeric(character) || ".-".contains(character))
}
