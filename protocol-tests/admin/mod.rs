//! Topics, configs and the cluster, as an admin client or a UI sees them.

mod cluster;
mod configs;
mod topics;

use crate::support::*;

// Where DescribeConfigs says that a value comes from.
const TOPIC_SOURCE: i8 = 1;
const NODE_SOURCE: i8 = 2;
const CLUSTER_SOURCE: i8 = 3;
const START_UP_SOURCE: i8 = 4;
const DEFAULT_SOURCE: i8 = 5;
const GROUP_SOURCE: i8 = 8;

#[track_caller]
fn value_and_source(client: &mut Client, resource: &Resource, key: &str) -> (String, i8) {
    let config = client.config(resource, key).expect("the key is described");
    (config.value.expect("the key has a value").to_string(), config.config_source)
}
