//! Scenarios played over a socket. They run against Ottla, and unchanged against Apache Kafka:
//!
//! ```text
//! cargo test --test protocol
//! OTTLA_TEST_BROKER=kafka cargo test --test protocol
//! ```
//!
//! A test that expects the two to differ names an entry of `support/differences.rs`.

mod support;

mod admin;
mod bad_input;
mod classic;
mod cli;
mod compaction;
mod compatibility;
mod connection;
mod consumer;
mod controls;
mod data_folder;
mod delete_records;
mod differential;
mod every_version;
mod fetch;
mod fetch_sessions;
mod fixture;
mod http;
mod idempotence;
mod list_offsets;
mod metadata;
mod partitioner;
mod produce;
mod retention;
mod scale;
mod security;
mod share;
mod streams;
mod transactions;
