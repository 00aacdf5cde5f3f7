//! Measurements at a usual size and at ten times that. They need Linux, 11 GB of disk and some minutes:
//!
//! ```text
//! cargo test --release --test protocol scale:: -- --ignored --nocapture --test-threads 1 --skip churn
//! ```

mod churn;
mod groups;
mod records;

use std::time::Instant;

use crate::support::*;

/// Requests that a client keeps in flight.
const WINDOW: usize = 100;

fn from_proc(broker: &mut Broker, file: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{file}", broker.process().pid())).unwrap()
}

/// `field` is `VmRSS` for now, or `VmHWM` for the peak.
fn memory_mb(broker: &mut Broker, field: &str) -> f64 {
    let status = from_proc(broker, "status");
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Prints how long `work` took, and the most memory that the broker has had since it started.
fn measure<T>(broker: &mut Broker, what: &str, work: impl FnOnce(&mut Broker) -> T) -> T {
    let start = Instant::now();
    let value = work(broker);
    let seconds = start.elapsed().as_secs_f64();
    println!("{what:<62} {seconds:>8.3} s {:>7.1} MB", memory_mb(broker, "VmHWM"));
    value
}

/// Sends `count` requests, a window at a time, and shows `check` each reply.
fn pipeline<R: kafka_protocol::protocol::Request>(
    client: &mut Client,
    (version, count): (i16, usize),
    mut request: impl FnMut(usize) -> R,
    mut check: impl FnMut(R::Response),
) {
    for first in (0..count).step_by(WINDOW) {
        let window = first..count.min(first + WINDOW);
        window.clone().for_each(|number| client.send(version, &request(number)));
        window.for_each(|_| check(client.receive::<R>()));
    }
}

fn all_written(reply: ProduceResponse) {
    assert!(reply.responses[0].partition_responses.iter().all(|partition| partition.error_code == 0));
}
