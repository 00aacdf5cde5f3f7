//! What the broker notices about its clients: counts for the metrics, and the doctor's findings.

pub mod doctor;
mod errors;
mod histogram;
mod throughput;

pub use errors::RecentErrors;
pub use histogram::Histogram;
pub use throughput::{Throughput, Traffic, TrafficCounters};
