//! One consumer group on a topic that is being written to throughout.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use rdkafka::producer::BaseRecord;

use crate::application::{Application, Order, Role};
use crate::cluster::Cluster;
use crate::history::{Event, History, Partition, Partitions};

pub const TOPIC: &str = "orders";
pub const PARTITION_COUNT: usize = 6;
/// Only for a member whose session is meant to end.
pub const SHORT_SESSION: (&str, &str) = ("session.timeout.ms", "3000");
const TRAFFIC_INTERVAL: Duration = Duration::from_millis(50);

pub struct Group {
    pub history: History,
    members: BTreeMap<String, Application>,
    /// The thread stops when the sender is dropped, and gives the number of records in each partition.
    traffic: (mpsc::Sender<()>, JoinHandle<i64>),
    pub cluster: Cluster,
}

impl Group {
    pub fn new() -> Self {
        let cluster = Cluster::start();
        cluster.create_topic(TOPIC, PARTITION_COUNT as i32);
        let producer = cluster.producer(&[]);
        let (running, stop) = mpsc::channel();
        let traffic = std::thread::spawn(move || {
            let mut rounds = 0;
            while stop.recv_timeout(TRAFFIC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                producer.send((0..PARTITION_COUNT as i32).map(|index| BaseRecord::to(TOPIC).partition(index)));
                rounds += 1;
            }
            rounds
        });
        Self { history: History::new(), members: BTreeMap::new(), traffic: (running, traffic), cluster }
    }

    /// A group whose leader is "ann", with "bob" as its other member. Both are consuming.
    pub fn of_two(ann: &[(&str, &str)], bob: &[(&str, &str)]) -> Self {
        let mut group = Self::new();
        group.join("ann", ann);
        group.settle(&["ann"]);
        group.join("bob", bob);
        group.settle(&["ann", "bob"]);
        group
    }

    /// Starts a member whose client id is `name`.
    pub fn join(&mut self, name: &str, settings: &[(&str, &str)]) {
        let settings = self.cluster.settings(&[&[("client.id", name)], settings].concat());
        let role = Role::Member { settings, topic: TOPIC.to_owned() };
        self.members.insert(name.to_owned(), Application::start(&role, &self.history.pipe));
    }

    pub fn member(&self, name: &str) -> &Application {
        &self.members[name]
    }

    pub fn kill(&mut self, name: &str) {
        self.members.remove(name).unwrap();
    }

    pub fn close(&mut self, name: &str) {
        self.order_and_await(name, Order::Close, &Event::Closed);
    }

    pub fn stall(&mut self, name: &str) {
        self.order_and_await(name, Order::Stall, &Event::Stalled);
    }

    fn order_and_await(&mut self, name: &str, order: Order, event: &Event) {
        self.member(name).order(order);
        self.history.wait_until(&format!("{name} is {event:?}"), |history| history.since(0, name).any(|e| e == event));
    }

    #[track_caller]
    pub fn expect_error(&mut self, name: &str, text: &str) {
        self.history.wait_until(&format!("{name} is told {text:?}"), |history| {
            history.since(0, name).any(|event| matches!(event, Event::Error(error) if error.contains(text)))
        });
    }

    /// Waits until these members share the topic evenly, and each has consumed from all of its partitions.
    #[track_caller]
    pub fn settle(&mut self, names: &[&str]) {
        self.wait_until_shared(names, PARTITION_COUNT);
        let mark = self.history.mark();
        self.history.wait_until("every partition is being consumed", |history| {
            names.iter().map(|name| history.consumed_since(mark, name).len()).sum::<usize>() >= PARTITION_COUNT
                && is_shared(history, names, PARTITION_COUNT)
        });
    }

    #[track_caller]
    pub fn wait_until_shared(&mut self, names: &[&str], partition_count: usize) {
        let what = format!("{names:?} share {partition_count} partitions");
        self.history.wait_until(&what, |history| is_shared(history, names, partition_count));
    }

    /// Ends the traffic, and checks that no record was lost and that only uncommitted ones were repeated.
    #[track_caller]
    pub fn finish(mut self) {
        let (running, traffic) = self.traffic;
        drop(running);
        let count = traffic.join().unwrap();
        let ends = BTreeMap::from_iter((0..PARTITION_COUNT as i32).map(|index| (Partition::new(TOPIC, index), count)));
        self.history.wait_until("every record is consumed", |history| history.checked_progress() == ends);
    }
}

fn is_shared(history: &History, names: &[&str], partition_count: usize) -> bool {
    let shares = Vec::from_iter(names.iter().map(|name| history.owned(name)));
    shares.iter().all(|share| share.len() == partition_count / names.len())
        && Partitions::from_iter(shares.into_iter().flatten()).len() == partition_count
}
