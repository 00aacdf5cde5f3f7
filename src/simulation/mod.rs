//! Clients work against the real broker over a disk that fails, fills up and loses power at any operation.
//!
//! A client sends a request again until it succeeds, as real ones do. So once the disk is sound and all have settled,
//! the model says exactly what the broker must serve.
//!
//! ```text
//! OTTLA_CRASHES=100000 cargo test --release --lib simulation::crashes
//! OTTLA_SEED=17 cargo test --lib simulation::crashes
//! ```
//!
//! A seed fixes the requests and the faults, and shows the broker's log.
//! The broker's threads are real, so a failure can take a few runs to recur.

mod admin;
mod audit;
mod controls;
mod crashes;
mod faults;
mod model;
mod node;
mod producer;
mod restore;
mod sharer;
mod transactor;

use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::StrBytes;

use self::model::*;
use self::node::Node;
use crate::disk::Lossy;

const TRANSACTIONAL_IDS: [&str; 2] = ["first-protocol", "second-protocol"];

trait Client {
    /// Chooses what to do next. Nothing of this client's is in doubt.
    fn plan(&mut self, model: &mut Model, random: &mut Rng);

    /// Sends what is planned or in doubt, and returns whether all of it is settled.
    fn carry_out(&mut self, node: &Node, model: &mut Model) -> bool;

    fn audit_before_retry(&self, _node: &Node, _model: &Model) {}
}

/// All the clients, and what they have been promised.
struct World {
    random: Rng,
    model: Model,
    /// Each with whether it is settled.
    clients: Vec<(Box<dyn Client>, bool)>,
}

impl World {
    fn new(seed: u64) -> Self {
        let clients: [Box<dyn Client>; _] = [
            Box::new(admin::Admin::default()),
            Box::new(producer::IdempotentProducer::default()),
            Box::new(producer::IdempotentProducer::default()),
            Box::new(transactor::Transactor::new(TRANSACTIONAL_IDS[0], false)),
            Box::new(transactor::Transactor::new(TRANSACTIONAL_IDS[1], true)),
            Box::new(sharer::Sharer::default()),
        ];
        Self { random: Rng::with_seed(seed), model: Model::default(), clients: clients.map(|it| (it, false)).into() }
    }

    fn step(&mut self, node: &Node) {
        // The admin has the most kinds of work, and gets more turns.
        let number = self.random.usize(..self.clients.len() + 1) % self.clients.len();
        let (client, is_settled) = &mut self.clients[number];
        if *is_settled {
            client.plan(&mut self.model, &mut self.random);
        }
        *is_settled = client.carry_out(node, &mut self.model);
    }

    /// The disk must be sound.
    fn audit(&mut self, node: &Node) {
        for (client, is_settled) in &mut self.clients {
            client.audit_before_retry(node, &self.model);
            *is_settled = *is_settled || client.carry_out(node, &mut self.model);
            assert!(*is_settled, "a client cannot finish on a sound disk");
        }
        audit::audit(node, &mut self.model);
    }
}

/// Whether a request got a reply without an error. Only a disk that has failed excuses anything else.
#[track_caller]
fn succeeded(node: &Node, error_code: Option<i16>, request: impl Debug) -> bool {
    let outcome = error_code.map(ResponseError::try_from_code);
    assert!(outcome == Some(None) || node.disk_has_failed(), "{request:?} got {outcome:?} on a sound disk");
    outcome == Some(None)
}

fn text<T: From<StrBytes>>(value: &str) -> T {
    StrBytes::from_string(value.to_owned()).into()
}
