//! Ottla, a Kafka wire-compatible broker for local development and CI.

#![allow(dead_code, unused_imports)]

mod api;
mod batch;
mod broker;
mod cli;
mod client;
mod config;
mod disk;
mod group;
mod http;
mod log;
mod model;
mod net;
mod partition;
mod security;
mod server;
mod share;
#[cfg(test)]
mod simulation;
mod topic;
mod transaction;

#[doc(hidden)]
pub use cli::main;
