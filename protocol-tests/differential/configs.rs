//! No records are written in these stories, so any value may be put in force on a topic or a group.

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;

use super::Step::*;
use super::*;

pub const STEPS: &[Step] =
    &[Read(describe), Read(validate), Read(validate), Read(validate), Administer(alter), Read(list)];

const VALUES: &[&str] = &[
    "",
    " ",
    "-2",
    "-1",
    "0",
    "1",
    " 2 ",
    "+3",
    "14",
    "0.5",
    "1.0",
    "1e3",
    "0x10",
    "100",
    "5000",
    "50000",
    "1048576",
    "2147483647",
    "2147483648",
    "9223372036854775807",
    "9223372036854775808",
    "true",
    " FALSE",
    "yes",
    "delete",
    "compact, delete",
    "compact,compact",
    "compact,",
    "Delete",
    "gzip",
    "producer",
    "LogAppendTime",
    "*",
    "0:1,1:1",
    "earliest",
    "by_duration:P1DT2H",
    "by_duration:-PT1S",
    "read_committed",
    "dlq.letters",
    "sticky",
];

const BROKER_KEYS: &[&str] = &[
    "log.retention.ms",
    "log.retention.hours",
    "log.segment.bytes",
    "log.cleanup.policy",
    "message.max.bytes",
    "compression.type",
    "num.partitions",
    "auto.create.topics.enable",
    "log.cleaner.backoff.ms",
    "producer.id.expiration.ms",
    "no.such.key",
];

/// Each key that either broker describes is compared by `describe`, so both sides choose among the same ones.
fn key(side: &mut Side, resource: &Resource) -> String {
    let example = match resource.kind {
        Resource::TOPIC => side.known_topic("a").resource(),
        Resource::GROUP => Resource::group(&text("never-configured")),
        _ => return side.pick(BROKER_KEYS).into(),
    };
    let configs = side.client.call(4, &describe_configs_request(&example)).results.remove(0).configs;
    let mut keys = Vec::from_iter(configs.iter().map(|config| config.name.to_string()));
    keys.sort();
    let usual = side.pick(&keys);
    side.mostly(usual, &["cleanup.policy".into(), "no.such.key".into(), String::new()])
}

fn own_resource(side: &mut Side) -> Resource {
    if side.one_in(3) { Resource::group(&side.group()) } else { side.topic().resource() }
}

fn resource(side: &mut Side) -> Resource {
    match side.random.usize(..10) {
        0 | 1 => Resource::broker(side.mostly("1", &["", "", "2", "x"])),
        2 if side.one_in(3) => Resource { kind: side.pick(&[0, 3, 64]), name: text("x") },
        _ => own_resource(side),
    }
}

fn describe(side: &mut Side) {
    let resources = side.some(|side| {
        let resource = resource(side);
        let has_keys = resource.kind == Resource::BROKER || side.random.bool();
        let keys = Vec::from_iter((0..side.pick(&[1, 1, 2])).map(|_| text(&key(side, &resource))));
        DescribeConfigsResource::default()
            .with_resource_type(resource.kind)
            .with_resource_name(resource.name)
            .with_configuration_keys(has_keys.then_some(keys))
    });
    let request = DescribeConfigsRequest::default().with_resources(resources).with_include_synonyms(side.random.bool());
    side.ask_and(.., &request, |_, reply| {
        // See `differences::NO_CLUSTER_DEFAULTS`.
        reply
            .results
            .iter_mut()
            .for_each(|result| result.configs.retain(|config| config.name != *"min.insync.replicas"));
    });
}

fn validate(side: &mut Side) {
    change(side, resource, true);
}

fn alter(side: &mut Side) {
    change(side, own_resource, false);
}

fn change(side: &mut Side, resource: fn(&mut Side) -> Resource, validate_only: bool) {
    let resources = side.some(|side| {
        let resource = resource(side);
        // See `differences::PADDED_GROUP_CONFIG`.
        let usable = |value: &'static str| if resource.kind == Resource::GROUP && value == " 2 " { "2" } else { value };
        (side.some(|side| (key(side, &resource), usable(side.pick(VALUES)))), resource)
    });
    // See `differences::NO_CLUSTER_DEFAULTS`.
    let resets_the_cluster =
        resources.iter().any(|(_, resource)| resource.kind == Resource::BROKER && resource.name.is_empty());
    if side.one_in(4) && !resets_the_cluster {
        let resources = resources.iter().flat_map(|(pairs, resource)| {
            let pairs = Vec::from_iter(pairs.iter().map(|(key, value)| (key.as_str(), *value)));
            replace_configs_request(resource, &pairs).resources
        });
        return side.ask(
            &AlterConfigsRequest::default().with_resources(resources.collect()).with_validate_only(validate_only),
        );
    }
    let mut request = IncrementalAlterConfigsRequest::default().with_validate_only(validate_only);
    for (pairs, resource) in &resources {
        let changes = Vec::from_iter(pairs.iter().map(|(key, value)| Alter::Set(key, value)));
        request.resources.extend(incremental_alter_request(resource, &changes).resources);
    }
    for config in request.resources.iter_mut().flat_map(|resource| &mut resource.configs) {
        config.config_operation = side.mostly(0, &[1, 2, 3]);
        config.value = config.value.take().filter(|_| !side.one_in(25));
    }
    side.ask(&request);
}

fn list(side: &mut Side) {
    let kinds =
        side.some(|side| side.mostly(Resource::TOPIC, &[Resource::GROUP, Resource::GROUP, Resource::BROKER, 0, 3]));
    side.ask_and(1.., &ListConfigResourcesRequest::default().with_resource_types(kinds), |side, reply| {
        reply
            .config_resources
            .retain(|listed| listed.resource_type == Resource::BROKER || side.is_own(&listed.resource_name));
    });
}
