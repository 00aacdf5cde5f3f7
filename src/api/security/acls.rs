use std::ops::RangeInclusive;

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::create_acls_response::AclCreationResult;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::delete_acls_response::{DeleteAclsFilterResult, DeleteAclsMatchingAcl};
use kafka_protocol::messages::describe_acls_response::{AclDescription, DescribeAclsResource};
use kafka_protocol::messages::{
    CreateAclsRequest, CreateAclsResponse, DeleteAclsRequest, DeleteAclsResponse, DescribeAclsRequest,
    DescribeAclsResponse,
};
use kafka_protocol::protocol::StrBytes;

use crate::api::{ApiError, Call, Handler, Status, finish, text};
use crate::security::{
    Acl, AclFilter, Entry, NameFilter, Operation, Pattern, PatternKind, Permission, Resource, ResourceKind,
};

const ANY: i8 = 1;
const MATCH: i8 = 2;
/// Each is held against every ACL, under the control lock.
const MAX_FILTERS: usize = 10_000;

impl Handler for DescribeAclsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=3;

    async fn handle(self, call: &Call<'_>) -> DescribeAclsResponse {
        let wanted = DeleteAclsFilter::default()
            .with_resource_type_filter(self.resource_type_filter)
            .with_resource_name_filter(self.resource_name_filter)
            .with_pattern_type_filter(self.pattern_type_filter)
            .with_principal_filter(self.principal_filter)
            .with_host_filter(self.host_filter)
            .with_operation(self.operation)
            .with_permission_type(self.permission_type);
        let acls = admit(call, Operation::Describe).and_then(|()| Ok(call.broker.acls(&filter(&wanted)?)));
        let response = DescribeAclsResponse::default().with_error_code(acls.code()).with_error_message(acls.message());
        let acls = acls.unwrap_or_default();
        response.with_resources(acls.chunk_by(|left, right| left.pattern == right.pattern).map(described).collect())
    }
}

impl Handler for CreateAclsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=3;

    async fn handle(self, call: &Call<'_>) -> CreateAclsResponse {
        let admitted = admit(call, Operation::Alter);
        let start = |creation| admitted.clone().and_then(|()| Ok(call.broker.create_acl(acl(creation)?)));
        let mut response = CreateAclsResponse::default();
        for started in self.creations.iter().map(start).collect::<Vec<_>>() {
            let outcome = finish(started).await;
            let result = AclCreationResult::default().with_error_code(outcome.code());
            response.results.push(result.with_error_message(outcome.message()));
        }
        response
    }
}

impl Handler for DeleteAclsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=3;

    async fn handle(self, call: &Call<'_>) -> DeleteAclsResponse {
        let deleted = async {
            admit(call, Operation::Alter)?;
            if self.filters.len() > MAX_FILTERS {
                return Err(ApiError::invalid(format_args!("a request may hold {MAX_FILTERS} filters")));
            }
            let filters: Vec<_> = self.filters.iter().map(filter).collect::<Result<_, _>>()?;
            Ok(call.broker.delete_acls(&filters).await?)
        };
        let deleted = deleted.await;
        let result =
            DeleteAclsFilterResult::default().with_error_code(deleted.code()).with_error_message(deleted.message());
        let deleted = deleted.unwrap_or_else(|_| vec![Vec::new(); self.filters.len()]);
        let results = deleted.iter().map(|acls| result.clone().with_matching_acls(acls.iter().map(matched).collect()));
        DeleteAclsResponse::default().with_filter_results(results.collect())
    }
}

fn admit(call: &Call<'_>, operation: Operation) -> Result<(), ApiError> {
    call.admit(operation, Resource::CLUSTER)?;
    Ok(call.broker.require_authorizer()?)
}

/// The one of `values` that has Kafka's number `code`.
macro_rules! decode {
    ($values:expr, $code:expr, $noun:literal) => {
        ($values.into_iter().find(|value| *value as i8 == $code))
            .ok_or_else(|| ApiError::invalid(format_args!("{} is not {} that an ACL can have", $code, $noun)))
    };
}

fn resource_kind(code: i8) -> Result<ResourceKind, ApiError> {
    decode!(ResourceKind::EVERY, code, "a resource type")
}

fn pattern_kind(code: i8) -> Result<PatternKind, ApiError> {
    decode!([PatternKind::Literal, PatternKind::Prefixed], code, "a pattern type")
}

fn operation(code: i8) -> Result<Operation, ApiError> {
    decode!(Operation::EVERY, code, "an operation")
}

fn permission(code: i8) -> Result<Permission, ApiError> {
    decode!([Permission::Allow, Permission::Deny], code, "a permission type")
}

fn acl(creation: &AclCreation) -> Result<Acl, ApiError> {
    Ok(Acl {
        pattern: Pattern {
            resource: resource_kind(creation.resource_type)?,
            kind: pattern_kind(creation.resource_pattern_type)?,
            name: creation.resource_name.to_string(),
        },
        entry: Entry {
            principal: creation.principal.to_string(),
            host: creation.host.to_string(),
            operation: operation(creation.operation)?,
            permission: permission(creation.permission_type)?,
        },
    })
}

fn filter(wanted: &DeleteAclsFilter) -> Result<AclFilter, ApiError> {
    fn unless_any<T>(code: i8, decode: fn(i8) -> Result<T, ApiError>) -> Result<Option<T>, ApiError> {
        (code != ANY).then(|| decode(code)).transpose()
    }
    let owned = |text: &Option<StrBytes>| text.as_deref().map(String::from);
    Ok(AclFilter {
        resource: unless_any(wanted.resource_type_filter, resource_kind)?,
        name: owned(&wanted.resource_name_filter),
        name_filter: match wanted.pattern_type_filter {
            ANY => NameFilter::Any,
            MATCH => NameFilter::Match,
            code => NameFilter::Only(pattern_kind(code)?),
        },
        principal: owned(&wanted.principal_filter),
        host: owned(&wanted.host_filter),
        operation: unless_any(wanted.operation, operation)?,
        permission: unless_any(wanted.permission_type, permission)?,
    })
}

fn described(of_one_pattern: &[Acl]) -> DescribeAclsResource {
    let entries = of_one_pattern.iter().map(|Acl { entry, .. }| {
        AclDescription::default()
            .with_principal(text(&entry.principal))
            .with_host(text(&entry.host))
            .with_operation(entry.operation as i8)
            .with_permission_type(entry.permission as i8)
    });
    let pattern = &of_one_pattern[0].pattern;
    DescribeAclsResource::default()
        .with_resource_type(pattern.resource as i8)
        .with_resource_name(text(&pattern.name))
        .with_pattern_type(pattern.kind as i8)
        .with_acls(entries.collect())
}

fn matched(Acl { pattern, entry }: &Acl) -> DeleteAclsMatchingAcl {
    DeleteAclsMatchingAcl::default()
        .with_error_message(None)
        .with_resource_type(pattern.resource as i8)
        .with_resource_name(text(&pattern.name))
        .with_pattern_type(pattern.kind as i8)
        .with_principal(text(&entry.principal))
        .with_host(text(&entry.host))
        .with_operation(entry.operation as i8)
        .with_permission_type(entry.permission as i8)
}
