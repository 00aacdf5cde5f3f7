//! The HTTP port and the commands that use it. Kafka has neither, so these always run on Ottla.

mod doctor;
mod explain;
mod guard;
mod metrics;
mod records;
mod topics;

use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::*;

/// A broker of the test's own, and its HTTP address.
struct Site {
    broker: Broker,
    address: String,
}

impl Site {
    fn start(flags: &[&str]) -> Self {
        Self::of(Broker::ottla(flags))
    }

    fn of(mut broker: Broker) -> Self {
        let address = broker.process().console().trim_start_matches("http://").into();
        Self { broker, address }
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let request = ureq::http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build());
        let response = agent.run(request.body(body).unwrap()).unwrap();
        (response.status().as_u16(), response.into_body().read_to_string().unwrap())
    }

    #[track_caller]
    fn call(&self, method: &str, path: &str, body: &str) -> Value {
        let (status, reply) = self.send(method, path, &[], body);
        assert_eq!(status, 200, "{reply}");
        serde_json::from_str(&reply).unwrap()
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call("GET", path, "")
    }

    #[track_caller]
    fn expect_refusal(&self, method: &str, path: &str, body: &str, status: u16, cause: &str) {
        let refusal = self.send(method, path, &[], body);
        assert!(refusal.0 == status && refusal.1.contains(cause), "{refusal:?}");
    }

    /// A classic consumer of `topic` in the group `billing`, which has not joined yet.
    fn member(&self, client_id: &str, topic: &Topic) -> Member {
        let mut member = Member::new(&self.broker, &text("billing")).subscribed_to(topic);
        member.client.client_id = Some(text(client_id));
        member
    }
}

fn ottla(broker: &Broker, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ottla"));
    command.env_remove("OTTLA_HTTP").args(arguments).args(["-b", broker.address()]).output().unwrap()
}

#[track_caller]
fn assert_holds(text: impl AsRef<[u8]>, parts: &[&str]) {
    let text = String::from_utf8_lossy(text.as_ref());
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

/// One field of each object in a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|object| object[field].clone()).collect()
}

fn with_version(version: i16, message: &impl kafka_protocol::protocol::Encodable) -> Bytes {
    let mut bytes = version.to_be_bytes().to_vec();
    message.encode(&mut bytes, version).unwrap();
    bytes.into()
}

/// Ends the joins that the members have sent, and has the first of them, who leads, give each its partitions.
fn assign<const N: usize>(topic: &Topic, mut members: [(&mut Member, &[i32]); N]) {
    members.iter_mut().for_each(|(member, _)| _ = member.receive_join());
    let assignments = members.each_ref().map(|(member, partitions)| {
        let assigned = consumer_protocol_assignment::TopicPartition::default().with_topic(topic.name.clone());
        let assigned = vec![assigned.with_partitions(partitions.to_vec())];
        (member.id(), with_version(0, &ConsumerProtocolAssignment::default().with_assigned_partitions(assigned)))
    });
    members.iter_mut().for_each(|(member, _)| _ = member.sync(&assignments).unwrap());
}

/// A member that is alone in its group.
fn sole_member(site: &Site, client_id: &str, topic: &Topic, partitions: &[i32]) -> Member {
    let mut member = site.member(client_id, topic);
    member.send_join();
    assign(topic, [(&mut member, partitions)]);
    member
}
