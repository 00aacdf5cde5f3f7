//! A broker, with the client calls that tests make from their own process.

use std::sync::mpsc;

use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseRecord, DeliveryResult, ProducerContext, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};

use crate::application::{Settings, play_role_if_given};
use crate::process::{Kind, Launch, PATIENCE, Process};

/// No session of this length ends during a test, however loaded the machine is.
const LONG_SESSION_MS: &str = "300000";

pub struct Cluster {
    pub broker: Process,
}

impl Cluster {
    /// Every test starts with this.
    pub fn start() -> Self {
        play_role_if_given();
        Self { broker: Launch::new(Kind::under_test()).settings(&[("group.min.session.timeout.ms", "1000")]).start() }
    }

    /// Settings for any kind of client, with short pauses.
    pub fn settings(&self, overrides: &[(&str, &str)]) -> Settings {
        let defaults = [
            ("bootstrap.servers", self.broker.address()),
            ("allow.auto.create.topics", "false"),
            // Starting over from the bootstrap address can hang librdkafka in a transaction, against Kafka too.
            ("metadata.recovery.strategy", "none"),
            ("reconnect.backoff.ms", "10"),
            ("reconnect.backoff.max.ms", "100"),
            ("retry.backoff.ms", "10"),
            ("fetch.error.backoff.ms", "10"),
            ("fetch.wait.max.ms", "100"),
            ("linger.ms", "0"),
            ("group.id", "billing"),
            ("auto.offset.reset", "earliest"),
            ("enable.auto.commit", "false"),
            ("heartbeat.interval.ms", "200"),
            ("session.timeout.ms", LONG_SESSION_MS),
        ];
        defaults.iter().chain(overrides).map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }

    pub fn config(&self, overrides: &[(&str, &str)]) -> ClientConfig {
        self.settings(overrides).into_iter().collect()
    }

    fn administer<T>(&self, call: impl AsyncFnOnce(&AdminClient<DefaultClientContext>, &AdminOptions) -> T) -> T {
        let options = AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(call(&self.config(&[]).create().unwrap(), &options))
    }

    pub fn create_topic(&self, name: &str, partition_count: i32) {
        let topic = NewTopic::new(name, partition_count, TopicReplication::Fixed(1));
        let results = self.administer(async |admin, options| admin.create_topics([&topic], options).await);
        assert_eq!(results.unwrap(), [Ok(name.to_owned())]);
    }

    pub fn grow_topic(&self, name: &str, partition_count: usize) {
        let growth = NewPartitions::new(name, partition_count);
        let results = self.administer(async |admin, options| admin.create_partitions([&growth], options).await);
        assert_eq!(results.unwrap(), [Ok(name.to_owned())]);
    }

    pub fn delete_topic(&self, name: &str) {
        let results = self.administer(async |admin, options| admin.delete_topics(&[name], options).await);
        assert_eq!(results.unwrap(), [Ok(name.to_owned())]);
    }

    pub fn producer(&self, overrides: &[(&str, &str)]) -> Producer {
        let (sender, deliveries) = mpsc::channel();
        let mut config = self.config(overrides);
        let client = config.set("enable.idempotence", "true").create_with_context(Deliveries(sender)).unwrap();
        Producer { client, deliveries }
    }

    /// Every committed record of a topic.
    pub fn read_all(&self, topic: &str, partition_count: i32) -> Vec<OwnedMessage> {
        let consumer: BaseConsumer = self.config(&[("enable.partition.eof", "true")]).create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(topic, 0, partition_count - 1);
        partitions.set_all_offsets(Offset::Beginning).unwrap();
        consumer.assign(&partitions).unwrap();
        let mut unfinished = Vec::from_iter(0..partition_count);
        let mut records = Vec::new();
        while !unfinished.is_empty() {
            match consumer.poll(PATIENCE).expect("the partitions have ends") {
                Ok(message) => records.push(message.detach()),
                Err(KafkaError::PartitionEOF(partition)) => unfinished.retain(|other| *other != partition),
                Err(error) => panic!("cannot read {topic}: {error}"),
            }
        }
        records
    }

    /// Waits for a line of Ottla's log that holds all of `parts`. Kafka words its log differently.
    #[track_caller]
    pub fn expect_log(&self, parts: &[&str]) {
        if self.broker.kind() == Kind::Ottla {
            self.broker.wait_for_log(parts);
        }
    }
}

pub fn value(message: &OwnedMessage) -> String {
    message.payload_view::<str>().unwrap().unwrap().to_owned()
}

struct Deliveries(mpsc::Sender<Result<(i32, i64), KafkaError>>);

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let place = result.as_ref().map(|message| (message.partition(), message.offset()));
        _ = self.0.send(place.map_err(|(error, _)| error.clone()));
    }
}

pub struct Producer {
    client: ThreadedProducer<Deliveries>,
    deliveries: mpsc::Receiver<Result<(i32, i64), KafkaError>>,
}

impl Producer {
    /// Waits until all are acknowledged, and gives their partitions and offsets.
    pub fn send<'a>(&self, records: impl IntoIterator<Item = BaseRecord<'a, str, str>>) -> Vec<(i32, i64)> {
        let count = records.into_iter().map(|record| self.client.send(record).unwrap()).count();
        (0..count).map(|_| self.deliveries.recv_timeout(PATIENCE).unwrap().unwrap()).collect()
    }

    /// Sends each text as the key and the value of a record.
    pub fn send_keyed(&self, topic: &str, texts: &[String]) {
        self.send(texts.iter().map(|text| BaseRecord::to(topic).key(text.as_str()).payload(text.as_str())));
    }
}
