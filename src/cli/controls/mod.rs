//! The test controls, which the broker serves over HTTP.

mod cluster;
mod fault;

use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::http::{Api, Target, segment};
use super::output::{Output, counted, join, printable};
use super::values::{duration, one_of};
use crate::broker::Clock;
use crate::model::Quoted;

#[derive(Subcommand)]
pub enum Control {
    /// Make requests fail, wait or get lost (test control)
    #[command(after_help = "Examples:
  ottla fault add --api Produce --topic orders --error NOT_ENOUGH_REPLICAS --times 3
  ottla fault add --api Produce --drop response --times 1
  ottla fault add --api Fetch --delay 2s --probability 0.1 --seed 7
  ottla fault list
  ottla fault clear")]
    Fault(Remote<fault::Action>),
    /// Stop and start nodes, and move leaders and coordinators (test control)
    #[command(after_help = "Examples:
  ottla cluster stop 2
  ottla cluster move-leader orders 0 --to 3
  ottla cluster move-coordinator billing --to 1")]
    Cluster(Remote<cluster::Action>),
    /// Let time pass at once (test control)
    #[command(after_help = "Examples:
  ottla clock advance retention 8d
  ottla clock advance sessions 1m")]
    Clock(Remote<ClockAction>),
    /// Compact a topic now (test control)
    #[command(after_help = "Example:\n  ottla compact balances")]
    Compact {
        /// The topic's name
        topic: String,
        #[command(flatten)]
        target: Target,
    },
    /// Save the broker's state under a name, and go back to it (test control)
    #[command(after_help = "Examples:
  ottla snapshot save seeded
  ottla snapshot restore seeded")]
    Snapshot(Remote<SnapshotAction>),
    /// Delete everything but the snapshots, and make the --topic topics again (test control)
    #[command(after_help = "Example:\n  ottla reset -b localhost:9093")]
    Reset(Target),
}

#[derive(Args)]
pub struct Remote<Action: Subcommand> {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
pub enum ClockAction {
    /// Bring one kind of deadline nearer, and wait for the consequences
    Advance {
        /// The age of records and offsets, the sessions and locks of members, or the timeouts of transactions
        #[arg(value_parser = one_of([("retention", Clock::Retention), ("sessions", Clock::Sessions), ("transactions", Clock::Transactions)]))]
        clock: Clock,
        /// Such as 45s or 8d
        #[arg(value_parser = duration)]
        duration: Duration,
    },
}

#[derive(Subcommand)]
pub enum SnapshotAction {
    /// Save topics, records, configs and offsets, in place of any snapshot of that name
    Save {
        /// The snapshot's name
        name: String,
    },
    /// Swap the whole state for a snapshot's, and close every connection
    Restore {
        /// The snapshot's name
        name: String,
    },
    /// List the snapshots
    List,
    /// Delete a snapshot
    Delete {
        /// The snapshot's name
        name: String,
    },
}

/// The controls that `ottla groups` offers.
#[derive(Subcommand)]
pub enum GroupControl {
    /// Start a rebalance (test control)
    Rebalance {
        /// The group's id
        group: String,
    },
    /// Remove a member, as if its session had expired (test control)
    Evict {
        /// The group's id
        group: String,
        /// Its member id, instance id or client id
        member: String,
    },
}

/// A broker's HTTP API, and how to print its answers.
pub struct Session {
    pub api: Api,
    pub output: Output,
}

impl Session {
    /// Carries out an operation, and prints its reply as JSON or else `done`.
    pub fn post(&self, path: &str, body: &Value, done: impl FnOnce(&Value) -> String) -> Result<()> {
        let reply = self.api.post(path, body)?;
        self.output.print(&reply, || done(&reply))
    }
}

impl Target {
    fn open(&self) -> Result<Session> {
        Ok(Session { api: self.api()?, output: self.output })
    }
}

impl Control {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Fault(Remote { action, target }) => action.run(&target.open()?),
            Self::Cluster(Remote { action, target }) => action.run(&target.open()?),
            Self::Snapshot(Remote { action, target }) => action.run(&target.open()?),
            Self::Clock(Remote { action: ClockAction::Advance { clock, duration }, target }) => {
                let body = json!({ "clock": clock, "duration_ms": u64::try_from(duration.as_millis())? });
                target.open()?.post("/api/clock/advance", &body, |_| "advanced the clock".into())
            }
            Self::Compact { topic, target } => {
                let path = format!("/api/topics/{}/compact", segment(&topic));
                target.open()?.post(&path, &json!({}), |_| format!("compacted topic {}", Quoted(&topic)))
            }
            Self::Reset(target) => target.open()?.post("/api/reset", &json!({}), |_| "reset the broker".into()),
        }
    }
}

impl SnapshotAction {
    fn run(self, session: &Session) -> Result<()> {
        let path = |name: &str| format!("/api/snapshots/{}", segment(name));
        match self {
            Self::Save { name } => {
                session.post(&(path(&name) + "/save"), &json!({}), |_| format!("saved snapshot {}", Quoted(&name)))
            }
            Self::Restore { name } => session
                .post(&(path(&name) + "/restore"), &json!({}), |_| format!("restored snapshot {}", Quoted(&name))),
            Self::Delete { name } => session
                .output
                .print(&session.api.delete::<Value>(&path(&name))?, || format!("deleted snapshot {}", Quoted(&name))),
            Self::List => {
                let names: Vec<String> = session.api.get("/api/snapshots")?;
                let listed = || {
                    if names.is_empty() {
                        "no snapshots".into()
                    } else {
                        join(names.iter().map(|name| printable(name)), "\n")
                    }
                };
                session.output.print(&names, listed)
            }
        }
    }
}

impl GroupControl {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Rebalance { group } => {
                let path = format!("/api/groups/{}/rebalance", segment(&group));
                session.post(&path, &json!({}), |_| format!("group {} is rebalancing", Quoted(&group)))
            }
            Self::Evict { group, member } => {
                let path = format!("/api/groups/{}/evict", segment(&group));
                session.post(&path, &json!({ "member": member }), |reply| {
                    format!("evicted {}", counted(&reply["evicted"], "member"))
                })
            }
        }
    }
}
