//! Clients that are broken or greedy. Each must be refused or slowed, while others are served and memory stays bounded.
//!
//! These start Ottla whichever broker is under test.

mod connections;
mod frames;
mod memory;

use crate::support::*;

const MAX_RESIDENT_BYTES: u64 = 300 << 20;

/// A well-behaved client, which must be served whatever the others do.
struct Witness {
    client: Client,
    topic: Topic,
}

impl Witness {
    fn new(broker: &Broker) -> Self {
        let mut client = broker.client();
        Self { topic: client.create_topic(1), client }
    }

    /// Writes and reads a batch of the largest usual size.
    #[track_caller]
    fn is_served(&mut self) {
        let offset = self.client.produce(&self.topic, 0, &Batch::of([vec![b'w'; 1_000_000]])).unwrap();
        assert!(self.client.fetch(&self.topic, 0, offset).records.unwrap().len() > 1_000_000);
    }
}

/// Only Linux says what a process's peak was.
#[track_caller]
fn expect_bounded_memory(broker: &mut Broker) {
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{}/status", broker.process().pid())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()).unwrap();
        let peak_bytes = peak.parse::<u64>().unwrap() << 10;
        println!("the broker's peak was {} MB", peak_bytes >> 20);
        assert!(peak_bytes < MAX_RESIDENT_BYTES);
    }
}
