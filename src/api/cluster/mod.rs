//! The nodes, their folders, and where partitions are placed among them.

mod alter_partition_reassignments;
mod alter_replica_log_dirs;
mod describe_cluster;
mod describe_log_dirs;
mod elect_leaders;
mod list_partition_reassignments;

use std::path::Path;

use kafka_protocol::messages::BrokerId;

use super::{ApiError, Call};
use crate::topic::Move;

/// Every node serves the controller's requests, so clients are told of the first that is running.
pub(super) fn controller(call: &Call<'_>) -> BrokerId {
    BrokerId(call.broker.nodes().live().next().unwrap_or(-1))
}

/// The data folder, which is the one log folder of every node.
fn log_dir(call: &Call<'_>) -> String {
    let folder = call.broker.disk().locate(Path::new(""));
    std::path::absolute(&folder).unwrap_or(folder).components().as_path().display().to_string()
}

/// The outcome of each move.
async fn relocate(call: &Call<'_>, topic: &str, moves: &[(i32, Move)]) -> Vec<Result<(), ApiError>> {
    match call.broker.relocate(topic, moves).await {
        Ok(outcomes) => outcomes.into_iter().map(|outcome| Ok(outcome?)).collect(),
        Err(error) => vec![Err(error.into()); moves.len()],
    }
}
