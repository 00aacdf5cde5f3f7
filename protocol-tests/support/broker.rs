//! The broker of one test. Ottla starts afresh for each; Kafka is shared by all tests that ask for the same settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::differences::Difference;
use super::process::{Kind, Launch, Process};
use super::*;

/// Timers short enough for a test to wait them out. Add to these rather than use a set of your own: each distinct set
/// starts another Kafka.
const HASTY: &[(&str, &str)] = &[
    ("group.min.session.timeout.ms", "100"),
    ("group.consumer.min.session.timeout.ms", "100"),
    ("group.consumer.min.heartbeat.interval.ms", "10"),
    ("group.share.min.session.timeout.ms", "100"),
    ("group.share.min.heartbeat.interval.ms", "10"),
    ("group.share.min.record.lock.duration.ms", "1000"),
    ("group.streams.min.session.timeout.ms", "100"),
    ("group.streams.min.heartbeat.interval.ms", "10"),
    ("log.retention.check.interval.ms", "100"),
    ("log.cleaner.backoff.ms", "100"),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", "100"),
];

/// The broker of the tests that show a setting to take effect. As above, add to it.
pub const CUSTOMISED: &[(&str, &str)] = &[
    ("auto.create.topics.enable", "false"),
    ("num.partitions", "3"),
    ("log.retention.hours", "24"),
    ("group.max.size", "2"),
    ("group.initial.rebalance.delay.ms", "400"),
    ("max.incremental.fetch.session.cache.slots", "0"),
    ("socket.request.max.bytes", "65536"),
    ("producer.id.expiration.ms", "500"),
    ("producer.id.expiration.check.interval.ms", "100"),
];

/// These spare Kafka some waiting, and leave each coordinator one partition, so that one request shows it to be loaded.
const KAFKA_SETTINGS: &[(&str, &str)] = &[
    ("group.initial.rebalance.delay.ms", "0"),
    ("group.streams.initial.rebalance.delay.ms", "0"),
    ("group.consumer.assignment.interval.ms", "0"),
    ("group.share.assignment.interval.ms", "0"),
    ("group.streams.assignment.interval.ms", "0"),
    ("group.consumer.assignor.offload.enable", "false"),
    ("log.initial.task.delay.ms", "0"),
    ("offsets.topic.num.partitions", "1"),
    ("transaction.state.log.num.partitions", "1"),
    ("share.coordinator.state.topic.num.partitions", "1"),
];

pub struct Broker {
    kind: Kind,
    address: String,
    strict: bool,
    /// `None` for a shared Kafka.
    process: Option<Process>,
    recorder: Option<Recorder>,
}

/// Collects the frames that a broker's clients send, without their length prefix.
pub type Recorder = Arc<Mutex<Vec<Bytes>>>;

impl Broker {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn hasty() -> Self {
        Self::with(HASTY)
    }

    pub fn with(settings: &[(&str, &str)]) -> Self {
        match Kind::under_test() {
            Kind::Ottla => Self::restartable(settings),
            Kind::Kafka => Self::shared_kafka(settings),
        }
    }

    /// `ottla --strict`, or Kafka.
    pub fn strict() -> Self {
        match Kind::under_test() {
            Kind::Ottla => Self::strict_ottla(),
            Kind::Kafka => Self::start(),
        }
    }

    /// `ottla --strict` with the settings of the shared Kafka, whichever broker is under test.
    pub fn strict_ottla() -> Self {
        Self { strict: true, ..Self::own(launch(Kind::Ottla).flags(&["--strict"]).settings(KAFKA_SETTINGS)) }
    }

    /// Ottla without and with `--strict`, or Kafka. None of them makes a new group wait for long.
    pub fn in_each_mode() -> Vec<Self> {
        match Kind::under_test() {
            Kind::Ottla => vec![Self::start(), Self::strict()],
            Kind::Kafka => vec![Self::start()],
        }
    }

    /// As `in_each_mode`, with the delays that each has when nothing is set.
    pub fn in_each_mode_with_default_timing() -> Vec<Self> {
        match Kind::under_test() {
            Kind::Ottla => vec![Self::start(), Self::ottla(&["--strict"])],
            Kind::Kafka => {
                vec![Self::with(&[
                    ("group.initial.rebalance.delay.ms", "3000"),
                    ("group.streams.initial.rebalance.delay.ms", "3000"),
                ])]
            }
        }
    }

    /// A broker of the test's own. That costs many seconds on Kafka, so let one restart prove several things.
    pub fn restartable(settings: &[(&str, &str)]) -> Self {
        Self::own(launch(Kind::under_test()).settings(settings))
    }

    /// Ottla, whichever broker is under test.
    pub fn ottla(flags: &[&str]) -> Self {
        Self { strict: flags.contains(&"--strict"), ..Self::own(launch(Kind::Ottla).flags(flags)) }
    }

    /// An Ottla that something else has started, or one of its nodes.
    pub fn at(address: &str) -> Self {
        Self { kind: Kind::Ottla, address: address.into(), strict: false, process: None, recorder: None }
    }

    /// Kafka, whichever broker is under test.
    pub fn shared_kafka(settings: &[(&str, &str)]) -> Self {
        static RUNNING: Mutex<BTreeMap<String, Broker>> = Mutex::new(BTreeMap::new());
        let mut running = RUNNING.lock();
        let start = || Self::own(launch(Kind::Kafka).settings(settings).ephemeral());
        let address = running.entry(format!("{settings:?}")).or_insert_with(start).address.clone();
        Self { kind: Kind::Kafka, address, strict: false, process: None, recorder: None }
    }

    pub fn own(launch: Launch) -> Self {
        let process = launch.start();
        let (kind, address) = (process.kind(), process.address().to_owned());
        let broker = Self { kind, address, strict: false, process: Some(process), recorder: None };
        broker.wait_for_coordinators();
        broker
    }

    /// A new connection.
    pub fn client(&self) -> Client {
        Client::connect(&self.address, self.kind, self.recorder.clone())
    }

    pub fn client_of(&self, listener: &str) -> Client {
        Client::connect(self.process.as_ref().unwrap().listener(listener), self.kind, self.recorder.clone())
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    /// Whether this broker departs from Kafka in the given way.
    pub fn differs(&self, difference: &Difference) -> bool {
        self.kind == Kind::Ottla && (difference.under_strict || !self.strict)
    }

    /// On Ottla, waits for a log line that holds every one of `parts`. What Kafka logs is its own affair.
    #[track_caller]
    pub fn expect_log(&self, parts: &[&str]) {
        if self.kind == Kind::Ottla {
            self.process.as_ref().unwrap().wait_for_log(parts);
        }
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("this Kafka is shared: use Broker::restartable")
    }

    /// SIGKILL, then a start on the same folder and port. Connections do not survive it.
    pub fn restart(&mut self) {
        self.process().restart();
        self.wait_for_coordinators();
    }

    /// Records what the clients that connect from now on send.
    pub fn record(&mut self) -> Recorder {
        Arc::clone(self.recorder.insert(Recorder::default()))
    }

    fn wait_for_coordinators(&self) {
        if self.kind == Kind::Ottla {
            return;
        }
        let mut client = self.client();
        for key_type in [0, 1] {
            let find = FindCoordinatorRequest::default().with_key(text("ready")).with_key_type(key_type);
            wait_until("Kafka has a coordinator", || client.call(3, &find).error_code == 0);
        }
        let share = FindCoordinatorRequest::default().with_key_type(2);
        let share = share.with_coordinator_keys(vec![text("ready:AAAAAAAAAAAAAAAAAAAAAg:0")]);
        wait_until("Kafka has a share coordinator", || client.call(6, &share).coordinators[0].error_code == 0);
        let offsets = OffsetFetchRequest::default().with_group_id(text("ready"));
        wait_until("Kafka has loaded its groups", || client.call(7, &offsets).error_code == 0);
        let init = InitProducerIdRequest::default().with_transactional_id(Some(text("ready")));
        let init = init.with_transaction_timeout_ms(60_000);
        wait_until("Kafka has loaded its transactions", || client.call(4, &init).error_code == 0);
    }
}

pub fn launch(kind: Kind) -> Launch {
    Launch::new(kind).settings(if kind == Kind::Kafka { KAFKA_SETTINGS } else { &[] })
}
