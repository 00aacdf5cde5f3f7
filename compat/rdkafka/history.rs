//! What the applications of one test have done. They all write to one pipe, which puts their events in one order.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::process::PATIENCE;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partition {
    pub topic: String,
    pub index: i32,
}

impl Partition {
    pub fn new(topic: &str, index: i32) -> Self {
        Self { topic: topic.to_owned(), index }
    }
}

pub type Partitions = BTreeSet<Partition>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Assigned(Partitions),
    Revoked(Partitions),
    Consumed(Partition, i64),
    Committed(Partition, i64),
    /// One more step of a transaction is done.
    Progressed,
    Stalled,
    Error(String),
    Closed,
    Failed(String),
}

/// Called in an application. One short write to a pipe is never mixed with another.
pub fn report(name: &str, event: Event) {
    let line = serde_json::to_string(&(name, event)).unwrap() + "\n";
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub struct History {
    pub pipe: PipeWriter,
    lines: Receiver<String>,
    pub events: Vec<(String, Event)>,
}

impl History {
    pub fn new() -> Self {
        let (reader, pipe) = std::io::pipe().unwrap();
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || BufReader::new(reader).lines().try_for_each(|line| sender.send(line.ok()?).ok()));
        Self { pipe, lines, events: Vec::new() }
    }

    /// Takes in events, one at a time, until the condition holds.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition(self) {
            let time_left = deadline.checked_duration_since(Instant::now());
            let Some(line) = time_left.and_then(|time_left| self.lines.recv_timeout(time_left).ok()) else {
                let notable = |(_, event): &&(_, Event)| !matches!(event, Event::Consumed(..) | Event::Committed(..));
                panic!("waited in vain until {what}, after {:?}", Vec::from_iter(self.events.iter().filter(notable)));
            };
            match serde_json::from_str(&line) {
                Ok(event) => self.events.push(event),
                Err(_) => eprintln!("an application says: {line}"),
            }
        }
    }

    /// The position of the next event.
    pub fn mark(&self) -> usize {
        self.events.len()
    }

    pub fn since<'a>(&'a self, mark: usize, name: &'a str) -> impl Iterator<Item = &'a Event> {
        self.events[mark..].iter().filter(move |(author, _)| author == name).map(|(_, event)| event)
    }

    pub fn owned(&self, name: &str) -> Partitions {
        self.since(0, name).fold(Partitions::new(), |owned, event| match event {
            Event::Assigned(partitions) => &owned | partitions,
            Event::Revoked(partitions) => &owned - partitions,
            _ => owned,
        })
    }

    pub fn revoked_since(&self, mark: usize, name: &str) -> Partitions {
        self.since(mark, name).fold(Partitions::new(), |revoked, event| match event {
            Event::Revoked(partitions) => &revoked | partitions,
            _ => revoked,
        })
    }

    pub fn consumed_since(&self, mark: usize, name: &str) -> Partitions {
        let partitions = self.since(mark, name).filter_map(|event| match event {
            Event::Consumed(partition, _) => Some(partition.clone()),
            _ => None,
        });
        partitions.collect()
    }

    /// How far each partition has been consumed. Panics if a record was skipped, or came again after its commit.
    pub fn checked_progress(&self) -> BTreeMap<Partition, i64> {
        let mut consumed = BTreeMap::new();
        let mut committed = BTreeMap::new();
        for (name, event) in &self.events {
            match event {
                Event::Committed(partition, offset) => _ = committed.insert(partition, *offset),
                Event::Consumed(partition, offset) => {
                    let end = consumed.entry(partition.clone()).or_insert(0);
                    assert!(offset <= end, "{name} skipped from {end} to {offset} in {partition:?}");
                    let floor = committed.get(partition).unwrap_or(&0);
                    assert!(offset >= floor, "{name} got {offset} of {partition:?} after {floor} was committed");
                    *end = (*end).max(offset + 1);
                }
                _ => {}
            }
        }
        consumed
    }
}
