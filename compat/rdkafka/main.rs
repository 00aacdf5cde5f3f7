//! Stock librdkafka clients against a broker process. `OTTLA_TEST_BROKER=kafka` runs the same stories on Apache Kafka.

mod application;
mod assignors;
#[allow(dead_code, reason = "the protocol tests use the rest")]
#[path = "../../protocol-tests/support/batch.rs"]
mod batch;
mod cluster;
mod exactly_once;
mod group;
mod history;
mod partitioner;
#[path = "../../protocol-tests/support/process.rs"]
mod process;
mod rebalance_causes;
#[path = "../recipes/recipe.rs"]
mod recipe;
mod records;
mod static_members;

// `batch` takes these from its parent.
use bytes::Bytes;

fn now_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}
