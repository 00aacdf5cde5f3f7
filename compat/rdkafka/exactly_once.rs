//! A consume-transform-produce loop under kills. `OTTLA_TEST_SEED` picks other moments for them.

use std::time::Instant;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};

use crate::application::{Application, Role};
use crate::cluster::{Cluster, value};
use crate::history::{Event, History};
use crate::process::PATIENCE;

const NAME: &str = "shouter";
const PARTITION_COUNT: i32 = 3;
const KILL_COUNT: usize = 8;
/// Enough for more steps than any wait between two kills.
const RECORDS_PER_KILL: usize = 30;
const MAX_STEPS_BETWEEN_KILLS: usize = 12;

struct Supervisor {
    role: Role,
    application: Option<Application>,
    history: History,
}

impl Supervisor {
    fn restart(&mut self) {
        self.application = None;
        self.application = Some(Application::start(&self.role, &self.history.pipe));
    }

    /// Waits for a step of a transaction. An application that gives up is started again.
    fn step(&mut self) {
        loop {
            let mark = self.history.mark();
            self.history.wait_until("the application does something", |history| history.mark() > mark);
            match self.history.events[mark].1 {
                Event::Progressed => return,
                _ => self.restart(),
            }
        }
    }
}

#[test]
fn every_input_appears_once_though_the_application_and_the_broker_are_killed() {
    let mut cluster = Cluster::start();
    let mut random = fastrand::Rng::with_seed(std::env::var("OTTLA_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()));
    cluster.create_topic("input", PARTITION_COUNT);
    cluster.create_topic("output", PARTITION_COUNT);
    let settings = cluster.settings(&[("client.id", NAME), ("group.instance.id", NAME)]);
    let role = Role::Transformer { settings, input: "input".to_owned(), output: "output".to_owned() };
    let mut supervisor = Supervisor { role, application: None, history: History::new() };
    supervisor.restart();

    let inputs = Vec::from_iter((0..KILL_COUNT * RECORDS_PER_KILL).map(|number| format!("record-{number:03}")));
    for (round, inputs) in inputs.chunks(RECORDS_PER_KILL).enumerate() {
        cluster.producer(&[]).send_keyed("input", inputs);
        (0..random.usize(1..=MAX_STEPS_BETWEEN_KILLS)).for_each(|_| supervisor.step());
        match round % 2 {
            0 => supervisor.restart(),
            _ => cluster.broker.restart(),
        }
    }

    // With read_committed, this waits for offsets that are pending in a transaction.
    let observer: BaseConsumer = cluster.config(&[]).create().unwrap();
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range("input", 0, PARTITION_COUNT - 1);
    let committed_count = || {
        // Kafka's coordinator is not there for a while after a restart.
        let deadline = Instant::now() + PATIENCE;
        let mut answers = std::iter::repeat_with(|| observer.committed_offsets(partitions.clone(), PATIENCE));
        let answer = answers.find(|answer| answer.is_ok() || Instant::now() > deadline).unwrap();
        let offsets = answer.unwrap().to_topic_map();
        offsets.into_values().map(|offset| if let Offset::Offset(count) = offset { count } else { 0 }).sum::<i64>()
    };
    while committed_count() < inputs.len() as i64 {
        supervisor.step();
    }

    let mut outputs = Vec::from_iter(cluster.read_all("output", PARTITION_COUNT).iter().map(value));
    outputs.sort();
    assert_eq!(outputs, Vec::from_iter(inputs.iter().map(|input| input.to_uppercase())));
}
