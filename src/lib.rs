//! Ottla, a Kafka wire-compatible broker for local development and CI.

mod batch;
mod config;
mod model;
mod topic;
mod transaction;
