//! The commands that speak Kafka's protocol, run as a user runs them.

mod dump;
mod groups;
mod records;
mod security;
mod seed;
mod tool_names;
mod topics;
mod usage;
mod wait;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::*;

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Gives `child` all of `input`, and waits for it to end.
    pub fn feed(mut child: Child, input: &[u8]) -> Self {
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // A command that fails stops reading.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, status: i32, parts: &[&str]) {
        assert!(self.status == status && parts.iter().all(|part| self.stderr.contains(part)), "{self:?}");
    }
}

pub fn spawn(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// `arguments` are split at spaces.
pub fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ottla"));
    command.args(arguments.split_whitespace());
    command
}

pub fn start(broker: &Broker, arguments: &str) -> Child {
    spawn(command(arguments).args(["-b", broker.address()]))
}

pub fn run(broker: &Broker, arguments: &str) -> Ran {
    pipe(broker, arguments, "")
}

pub fn pipe(broker: &Broker, arguments: &str, input: impl AsRef<[u8]>) -> Ran {
    Ran::feed(start(broker, arguments), input.as_ref())
}

/// A new topic, and its name as text.
pub fn topic(broker: &Broker, partition_count: i32, configs: &[(&str, &str)]) -> (Topic, String) {
    let topic = broker.client().create_topic_with(partition_count, configs);
    let name = topic.name.to_string();
    (topic, name)
}

pub fn name(prefix: &str) -> String {
    unique::<StrBytes>(prefix).to_string()
}

pub fn records(broker: &Broker, topic: &Topic, partition: i32) -> Vec<Record> {
    broker.client().read_log(topic, partition).into_iter().flat_map(|batch| batch.records).collect()
}
