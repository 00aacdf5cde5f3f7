//! Client applications, each in a process of its own so that a test can kill or freeze it.
//!
//! The process is this test program again: its first test finds [`ROLE`] set, and plays that role instead.

use std::collections::{BTreeMap, HashMap};
use std::io::{PipeWriter, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance, RebalanceProtocol};
use rdkafka::error::KafkaResult;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::history::{Event, Partition, report};
use crate::process::PATIENCE;

const ROLE: &str = "OTTLA_TEST_ROLE";
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Members commit only now and then, so that a crash leaves something to repeat.
const RECORDS_PER_COMMIT: i64 = 5;

pub type Settings = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub enum Role {
    /// Consumes in a group, and obeys [`Order`]s.
    Member { settings: Settings, topic: String },
    /// Copies records in transactions, turning their values to upper case.
    Transformer { settings: Settings, input: String, output: String },
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Subscribe(Vec<String>),
    /// Stops polling until the next order, as an application that is stuck on a record does.
    Stall,
    Resume,
    Close,
}

/// A running application. Dropping it sends SIGKILL.
pub struct Application(Child);

impl Application {
    pub fn start(role: &Role, events: &PipeWriter) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--test-threads=1", "--nocapture"]).env(ROLE, serde_json::to_string(role).unwrap());
        Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(events.try_clone().unwrap()).spawn().unwrap())
    }

    pub fn order(&self, order: Order) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{}", serde_json::to_string(&order).unwrap()).unwrap();
    }

    pub fn freeze(&self) {
        kill_process(Pid::from_child(&self.0), Signal::STOP).unwrap();
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Returns only if this process is not an application.
pub fn play_role_if_given() {
    let Ok(role) = std::env::var(ROLE) else { return };
    let (sender, orders) = mpsc::channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            sender.send(serde_json::from_str(&line).unwrap()).unwrap();
        }
        // The test has ended without killing this process.
        std::process::exit(1);
    });
    let (name, outcome) = match serde_json::from_str(&role).unwrap() {
        Role::Member { settings, topic } => (settings["client.id"].clone(), consume(&settings, &topic, &orders)),
        Role::Transformer { settings, input, output } => {
            (settings["client.id"].clone(), transform(&settings, &input, &output))
        }
    };
    report(&name, outcome.map_or_else(|error| Event::Failed(error.to_string()), |()| Event::Closed));
    std::process::exit(0);
}

fn config(settings: &Settings) -> ClientConfig {
    settings.clone().into_iter().collect()
}

/// Reports what a member does, under its name.
struct Reporter {
    name: String,
    /// What to commit. The consumer's own position also counts the records that it discards while closing.
    next_offsets: Mutex<HashMap<(String, i32), Offset>>,
}

impl ClientContext for Reporter {}

impl ConsumerContext for Reporter {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let partitions = |list: &TopicPartitionList| {
            list.elements().iter().map(|element| Partition::new(element.topic(), element.partition())).collect()
        };
        match rebalance {
            Rebalance::Assign(list) => report(&self.name, Event::Assigned(partitions(list))),
            Rebalance::Revoke(list) => {
                self.commit(consumer);
                report(&self.name, Event::Revoked(partitions(list)));
            }
            Rebalance::Error(error) => report(&self.name, Event::Error(error.to_string())),
        }
    }
}

impl Reporter {
    /// A rebalance may refuse a commit, and then the records may repeat.
    fn commit(&self, consumer: &BaseConsumer<Self>) {
        let offsets = std::mem::take(&mut *self.next_offsets.lock());
        let list = TopicPartitionList::from_topic_map(&offsets).unwrap();
        if !consumer.assignment_lost() && consumer.commit(&list, CommitMode::Sync).is_ok() {
            for ((topic, partition), offset) in offsets {
                report(&self.name, Event::Committed(Partition::new(&topic, partition), offset.to_raw().unwrap()));
            }
        }
    }
}

fn consume(settings: &Settings, topic: &str, orders: &Receiver<Order>) -> KafkaResult<()> {
    let name = &settings["client.id"];
    let reporter = Reporter { name: name.clone(), next_offsets: Mutex::default() };
    let consumer: BaseConsumer<_> = config(settings).create_with_context(reporter)?;
    consumer.subscribe(&[topic])?;
    let mut stalled = false;
    loop {
        let order = if stalled { orders.recv().ok() } else { orders.try_recv().ok() };
        stalled = matches!(order, Some(Order::Stall));
        match order {
            Some(Order::Subscribe(topics)) => consumer.subscribe(&Vec::from_iter(topics.iter().map(String::as_str)))?,
            Some(Order::Stall) => report(name, Event::Stalled),
            Some(Order::Close) => return Ok(()),
            Some(Order::Resume) | None => poll(&consumer),
        }
    }
}

fn poll(consumer: &BaseConsumer<Reporter>) {
    let reporter = consumer.context();
    match consumer.poll(POLL_INTERVAL) {
        None => {}
        Some(Err(error)) => {
            let fatal = consumer.client().fatal_error();
            report(&reporter.name, Event::Error(fatal.map_or(error.to_string(), |(code, _)| code.to_string())));
        }
        Some(Ok(message)) => {
            let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
            report(&reporter.name, Event::Consumed(Partition::new(topic, partition), offset));
            reporter.next_offsets.lock().insert((topic.to_owned(), partition), Offset::Offset(offset + 1));
            // A cooperative member consumes while it rejoins, and a commit queued behind its join would be stale.
            let eager = matches!(consumer.rebalance_protocol(), RebalanceProtocol::Eager);
            if eager && offset % RECORDS_PER_COMMIT == 0 {
                reporter.commit(consumer);
            }
        }
    }
}

/// Ends at the first error of a transaction, and leaves the clearing up to its successor.
fn transform(settings: &Settings, input: &str, output: &str) -> KafkaResult<()> {
    let name = &settings["client.id"];
    let producer: ThreadedProducer<DefaultProducerContext> = config(settings).set("transactional.id", name).create()?;
    producer.init_transactions(PATIENCE)?;
    let consumer: BaseConsumer = config(settings).create()?;
    consumer.subscribe(&[input])?;
    loop {
        let Some(Ok(first)) = consumer.poll(POLL_INTERVAL) else { continue };
        let more = std::iter::from_fn(|| consumer.poll(Duration::ZERO)?.ok());
        let mut next_offsets = HashMap::new();
        producer.begin_transaction()?;
        for message in std::iter::once(first).chain(more).take(RECORDS_PER_COMMIT as usize) {
            let value = message.payload().unwrap().to_ascii_uppercase();
            producer.send(BaseRecord::to(output).key(&value).payload(&value)).map_err(|(error, _)| error)?;
            next_offsets.insert((input.to_owned(), message.partition()), Offset::Offset(message.offset() + 1));
        }
        report(name, Event::Progressed);
        let offsets = TopicPartitionList::from_topic_map(&next_offsets)?;
        producer.send_offsets_to_transaction(&offsets, &consumer.group_metadata().unwrap(), PATIENCE)?;
        report(name, Event::Progressed);
        producer.commit_transaction(PATIENCE)?;
        report(name, Event::Progressed);
    }
}
