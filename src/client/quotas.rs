//! Client quotas.

use std::collections::BTreeMap;

use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};

use super::error::{check, only};
use super::{Client, Result, text};
use crate::security::{EntityKind, Wanted};

/// A user, client id or address. Without a name it is the default.
pub type QuotaPart = (EntityKind, Option<String>);

impl Client {
    /// The limits of every entity that has exactly these parts.
    pub fn quotas(
        &mut self,
        filter: &[(EntityKind, Wanted)],
    ) -> Result<BTreeMap<Vec<QuotaPart>, BTreeMap<String, f64>>> {
        let components = filter.iter().map(|(kind, wanted)| {
            let (match_type, name) = match wanted {
                Wanted::Named(name) => (0, Some(text(name))),
                Wanted::Default => (1, None),
                Wanted::Any => (2, None),
            };
            ComponentData::default().with_entity_type(text(kind.name())).with_match_type(match_type).with_match(name)
        });
        let request = DescribeClientQuotasRequest::default().with_components(components.collect()).with_strict(true);
        let reply = self.retry(|client| client.call_any(&request))?;
        check(reply.error_code, &reply.error_message, "describe quotas")?;
        let entries = reply.entries.into_iter().flatten().map(|entry| {
            let parts = entry.entity.iter().filter_map(|part| {
                Some((part.entity_type.parse().ok()?, part.entity_name.as_deref().map(String::from)))
            });
            let mut parts: Vec<QuotaPart> = parts.collect();
            parts.sort();
            (parts, entry.values.iter().map(|limit| (limit.key.to_string(), limit.value)).collect())
        });
        Ok(entries.collect())
    }

    /// A limit of `None` is removed.
    pub fn alter_quotas(&mut self, entity: &[QuotaPart], limits: &[(&str, Option<f64>)]) -> Result<()> {
        let parts = entity.iter().map(|(kind, name)| {
            EntityData::default().with_entity_type(text(kind.name())).with_entity_name(name.as_deref().map(text))
        });
        let edits = limits.iter().map(|(key, limit)| {
            OpData::default().with_key(text(key)).with_value(limit.unwrap_or_default()).with_remove(limit.is_none())
        });
        let entry = EntryData::default().with_entity(parts.collect()).with_ops(edits.collect());
        let request = AlterClientQuotasRequest::default().with_entries(vec![entry]);
        self.retry(|client| {
            let result = only(client.call_any(&request)?.entries, "AlterClientQuotas")?;
            check(result.error_code, &result.error_message, "change the quotas")
        })
    }
}
