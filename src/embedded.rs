//! A broker inside a Rust test program.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use clap::Parser;
use tokio::runtime::Runtime;

use crate::broker::{Clock, ControlError, Controls};
use crate::cli::launch::{Launch, Launched};
use crate::fault::{Fault, FaultStatus};
use crate::server;

/// Why a broker could not start, or refused a control. Its message gives the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<ControlError> for Error {
    fn from(error: ControlError) -> Self {
        Self(error.to_string())
    }
}

/// A broker on free ports, with test controls. It stops when it is dropped, and leaves nothing behind.
///
/// It runs on threads of its own, so its methods work from plain and async tests alike. Each blocks until it is done.
/// Events go to [`tracing`](https://docs.rs/tracing), if the program has a subscriber.
pub struct Broker {
    /// Taken by the drop.
    launched: Option<Launched>,
    controls: Controls,
}

/// Describes a [`Broker`] that is yet to start.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    arguments: Vec<OsString>,
}

#[derive(Parser)]
#[command(name = "ottla::Builder", no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    launch: Launch,
}

impl Builder {
    /// Creates a topic at the start, and again after each reset.
    pub fn topic(self, name: &str, partitions: u32) -> Self {
        self.flag(format!("--topic={name}:{partitions}"))
    }

    /// Presents this many nodes, numbered from 1.
    pub fn brokers(self, count: u8) -> Self {
        self.flag(format!("--brokers={count}"))
    }

    /// Sets one of Kafka's broker properties.
    pub fn set(self, key: &str, value: impl std::fmt::Display) -> Self {
        self.flag(format!("--set={key}={value}"))
    }

    /// Fills the broker from a file that `ottla dump` wrote.
    pub fn load(self, dump: impl AsRef<Path>) -> Self {
        self.flag("--load").flag(dump.as_ref())
    }

    /// Adds any argument of `ottla run`, such as `--strict` or `--data-dir=state`.
    pub fn flag(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Returns once clients can connect.
    pub fn start(self) -> Result<Broker, Error> {
        let launch = Flags::try_parse_from(self.arguments).map_err(|error| Error(error.to_string()))?.launch;
        let launched = block_on(launch.for_a_test().start(None)).map_err(|error| Error(format!("{error:#}")))?;
        Ok(Broker { controls: launched.broker.controls()?, launched: Some(launched) })
    }
}

impl Broker {
    /// Starts one node with the default settings.
    pub fn start() -> Result<Self, Error> {
        Self::builder().start()
    }

    /// For a broker with topics, several nodes or settings.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The value for a client's `bootstrap.servers`.
    pub fn bootstrap_servers(&self) -> &str {
        &self.launched().ready.bootstrap_servers
    }

    /// Where the console and the JSON API are, unless `--http=off` was given.
    pub fn http_url(&self) -> Option<&str> {
        self.launched().ready.http.as_deref()
    }

    /// Makes matching requests fail, wait or get lost.
    pub fn add_fault(&self, fault: Fault) -> Result<FaultStatus, Error> {
        Ok(self.controls.add_fault(fault)?)
    }

    /// The faults in force, with how many requests each has struck.
    pub fn faults(&self) -> Vec<FaultStatus> {
        self.controls.faults()
    }

    /// Removes every fault.
    pub fn clear_faults(&self) {
        self.controls.clear_faults(None);
    }

    /// Closes a node's connections, and hands its partitions and groups to other nodes.
    pub fn stop_node(&self, node: i32) -> Result<(), Error> {
        self.control(async move |controls| controls.set_running(node, false).await)
    }

    /// Starts a stopped node. As on Kafka, it takes back partitions from other leaders only after an election.
    pub fn start_node(&self, node: i32) -> Result<(), Error> {
        self.control(async move |controls| controls.set_running(node, true).await)
    }

    /// Makes another replica the leader of a partition, in a new epoch.
    pub fn move_leader(&self, topic: &str, partition: i32, node: i32) -> Result<(), Error> {
        let topic = topic.to_owned();
        self.control(async move |controls| controls.move_leader(&topic, partition, node).await)
    }

    /// Makes another node the coordinator of a group or a transactional id.
    pub fn move_coordinator(&self, id: &str, node: i32) -> Result<(), Error> {
        Ok(self.controls.move_coordinator(id, node)?)
    }

    /// Starts a rebalance.
    pub fn rebalance(&self, group: &str) -> Result<(), Error> {
        let group = group.to_owned();
        self.control(async move |controls| controls.rebalance(&group).await)
    }

    /// Removes the members that have `member` as their member id, instance id or client id, and counts them.
    pub fn evict(&self, group: &str, member: &str) -> Result<usize, Error> {
        let (group, member) = (group.to_owned(), member.to_owned());
        self.control(async move |controls| controls.evict(&group, &member).await)
    }

    /// Lets time pass for one kind of deadline, and returns once the consequences have happened.
    pub fn advance_clock(&self, clock: Clock, duration: Duration) -> Result<(), Error> {
        self.control(async move |controls| controls.advance_clock(clock, duration).await)
    }

    /// Compacts a topic now.
    pub fn compact(&self, topic: &str) -> Result<(), Error> {
        let topic = topic.to_owned();
        self.control(async move |controls| controls.compact(&topic).await)
    }

    /// Deletes everything but the snapshots, makes the builder's topics again, and closes every connection.
    pub fn reset(&self) -> Result<(), Error> {
        self.control(async |controls| controls.reset().await)
    }

    /// Saves topics, records, configs and offsets under a name.
    pub fn save_snapshot(&self, name: &str) -> Result<(), Error> {
        let name = name.to_owned();
        self.control(async move |controls| controls.save_snapshot(&name).await)
    }

    /// Swaps the whole state for a snapshot's, and closes every connection.
    pub fn restore_snapshot(&self, name: &str) -> Result<(), Error> {
        let name = name.to_owned();
        self.control(async move |controls| controls.restore_snapshot(&name).await)
    }

    fn launched(&self) -> &Launched {
        self.launched.as_ref().expect("only the drop takes it")
    }

    fn control<R: Send + 'static, Work: Future<Output = Result<R, ControlError>> + Send + 'static>(
        &self,
        work: impl FnOnce(Controls) -> Work,
    ) -> Result<R, Error> {
        Ok(block_on(work(self.controls.clone()))?)
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.launched.take().map(|launched| block_on(launched.stop())) {
            tracing::error!("{error:#}");
        }
    }
}

/// Tokio's own `block_on` would panic inside an async test. All brokers share the threads, so hundreds can run at once.
fn block_on<R: Send + 'static>(work: impl Future<Output = R> + Send + 'static) -> R {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| server::runtime().expect("threads can be started"));
    let (sender, receiver) = mpsc::channel();
    RUNTIME.spawn(async move { sender.send(work.await).map_err(drop) });
    receiver.recv().expect("the broker does not panic")
}
