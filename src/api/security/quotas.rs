use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    AlterClientQuotasRequest, AlterClientQuotasResponse, DescribeClientQuotasRequest, DescribeClientQuotasResponse,
    alter_client_quotas_request as asked, alter_client_quotas_response as altered,
    describe_client_quotas_response as described,
};

use crate::api::{ApiError, Call, Handler, Status, distinct, finish, named_once, text};
use crate::security::{Entity, EntityKind, Operation, Quota, QuotaError, QuotaFilter, Resource, Wanted};

impl Handler for DescribeClientQuotasRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> DescribeClientQuotasResponse {
        let admitted = call.admit(Operation::DescribeConfigs, Resource::CLUSTER);
        let found = admitted.and_then(|()| Ok(call.broker.quotas(&filter(&self)?)));
        DescribeClientQuotasResponse::default()
            .with_error_code(found.code())
            .with_error_message(found.message())
            .with_entries(found.ok().map(|found| found.iter().map(|(entity, limits)| entry(entity, limits)).collect()))
    }
}

impl Handler for AlterClientQuotasRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> AlterClientQuotasResponse {
        let admitted = call.admit(Operation::AlterConfigs, Resource::CLUSTER);
        let whom = |entry: &&asked::EntryData| {
            let parts = entry.entity.iter().map(|part| (part.entity_type.clone(), part.entity_name.clone()));
            parts.collect::<BTreeMap<_, _>>()
        };
        let mut changes = Vec::new();
        for (entry, repeated) in distinct(&self.entries, whom) {
            let entity =
                admitted.clone().and_then(|()| named_once(repeated, "entity")).and_then(|()| Ok(entity(entry)?));
            let edits =
                entry.ops.iter().map(|edit| (edit.key.as_str(), (!edit.remove).then_some(edit.value))).collect();
            changes.push((entry, entity.map(|entity| call.broker.alter_quotas(entity, edits, self.validate_only))));
        }
        let mut response = AlterClientQuotasResponse::default();
        for (entry, started) in changes {
            let outcome = finish(started).await;
            let parts = entry.entity.iter().cloned().map(|part| {
                altered::EntityData::default().with_entity_type(part.entity_type).with_entity_name(part.entity_name)
            });
            let result = altered::EntryData::default().with_entity(parts.collect()).with_error_code(outcome.code());
            response.entries.push(result.with_error_message(outcome.message()));
        }
        response
    }
}

fn entity(entry: &asked::EntryData) -> Result<Entity, QuotaError> {
    let part =
        |part: &asked::EntityData| Ok((part.entity_type.parse()?, part.entity_name.as_deref().map(String::from)));
    Entity::new(entry.entity.iter().map(part).collect::<Result<_, QuotaError>>()?)
}

fn filter(request: &DescribeClientQuotasRequest) -> Result<QuotaFilter, ApiError> {
    let mut parts = BTreeMap::new();
    for component in &request.components {
        let kind = component.entity_type.parse();
        let kind = kind.map_err(|error: QuotaError| ApiError::new(ResponseError::UnsupportedVersion, error))?;
        let wanted = match (component.match_type, &component._match) {
            (0, Some(name)) => Wanted::Named(name.to_string()),
            (1, None) => Wanted::Default,
            (2, None) => Wanted::Any,
            _ => return Err(ApiError::invalid("match type 0 takes a name, and types 1 and 2 take none")),
        };
        named_once(parts.insert(kind, wanted).is_some(), "entity type")?;
    }
    if parts.len() > 1 && parts.contains_key(&EntityKind::Ip) {
        return Err(QuotaError::Shape.into());
    }
    Ok(QuotaFilter { parts, strict: request.strict })
}

fn entry(entity: &Entity, limits: &BTreeMap<Quota, f64>) -> described::EntryData {
    let parts = entity.parts().iter().map(|(kind, name)| {
        described::EntityData::default().with_entity_type(text(kind.name())).with_entity_name(name.as_ref().map(text))
    });
    let values = limits
        .iter()
        .map(|(quota, limit)| described::ValueData::default().with_key(text(quota.name())).with_value(*limit));
    described::EntryData::default().with_entity(parts.collect()).with_values(values.collect())
}
