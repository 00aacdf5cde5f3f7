//! Ottla, a Kafka wire-compatible broker for local development and CI.
//!
//! As a library, it gives each test a broker of its own, which starts in milliseconds and stops when it is dropped.
//!
//! ```
//! use std::time::Duration;
//!
//! use ottla::{Broker, Clock, Fault};
//!
//! let broker = Broker::builder().topic("orders", 6).start()?;
//! println!("point any Kafka client at {}", broker.bootstrap_servers());
//!
//! broker.add_fault(Fault::on("Produce").error("NOT_ENOUGH_REPLICAS").times(1))?;
//! broker.advance_clock(Clock::Retention, Duration::from_secs(8 * 24 * 3600))?;
//! # Ok::<(), ottla::Error>(())
//! ```

mod api;
mod batch;
mod broker;
mod cli;
mod client;
mod config;
mod disk;
mod embedded;
mod fault;
mod group;
mod http;
mod log;
mod model;
mod net;
mod observe;
mod partition;
mod platform;
mod security;
mod server;
mod share;
#[cfg(test)]
mod simulation;
mod topic;
mod transaction;

pub use broker::Clock;
#[doc(hidden)]
pub use cli::main;
pub use embedded::{Broker, Builder, Error};
pub use fault::{Fault, FaultStatus, Loss};
