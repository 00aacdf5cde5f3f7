use std::time::Duration;

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use serde_json::Value;

use super::Session;
use crate::cli::output::{counted, join, table};
use crate::cli::values::{duration, one_of};
use crate::fault::{Fault, FaultStatus, Loss};
use crate::model::Quoted;

#[derive(Subcommand)]
pub enum Action {
    /// Add a fault
    Add(Add),
    /// List the faults, with how many requests each has struck
    List,
    /// Remove one fault, or all
    Clear {
        /// The fault's number [default: all]
        id: Option<u64>,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("effect").required(true).multiple(true))]
pub struct Add {
    /// Kafka's name for the API, such as Produce or OffsetCommit
    #[arg(long)]
    api: String,
    /// Only requests that name this topic; an error fails that topic alone
    #[arg(long)]
    topic: Option<String>,
    /// Only requests that name this group
    #[arg(long)]
    group: Option<String>,
    /// Only this client's requests
    #[arg(long)]
    client_id: Option<String>,
    /// Answer with this error, such as NOT_ENOUGH_REPLICAS, without carrying the request out
    #[arg(long, group = "effect", conflicts_with = "drop", allow_negative_numbers = true)]
    error: Option<String>,
    /// Hold the reply for this long, such as 2s
    #[arg(long, group = "effect", value_name = "DURATION", value_parser = duration)]
    delay: Option<Duration>,
    /// Close the connection, and so lose the request or its response
    #[arg(long, group = "effect", value_name = "WHAT", value_parser = one_of([("request", Loss::Request), ("response", Loss::Response)]))]
    drop: Option<Loss>,
    /// Strike this many requests at most [default: no limit]
    #[arg(long, value_name = "N")]
    times: Option<u64>,
    /// The chance, from 0 to 1, that a matching request is struck
    #[arg(long, value_name = "P", value_parser = probability)]
    probability: Option<f64>,
    /// The same seed strikes the same requests
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// JSON would turn a number that is not finite into "no probability".
fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|chance| (0.0..=1.0).contains(chance)).ok_or("use a number from 0 to 1")
}

impl Action {
    pub fn run(self, Session { api, output }: &Session) -> Result<()> {
        match self {
            Self::Add(Add { api: name, topic, group, client_id, error, delay, drop, times, probability, seed }) => {
                let fault =
                    Fault { api: name, topic, group, client_id, error, delay_ms: None, drop, times, probability, seed };
                let added: FaultStatus = api.post("/api/faults", &delay.into_iter().fold(fault, Fault::delay))?;
                output.print(&added, || format!("added fault {}", added.id))
            }
            Self::List => {
                let faults: Vec<FaultStatus> = api.get("/api/faults")?;
                let listed = || table(["ID", "API", "ONLY", "EFFECT", "HITS"], faults.iter().map(row));
                output.print(&faults, || if faults.is_empty() { "no faults".into() } else { listed() })
            }
            Self::Clear { id } => {
                let reply: Value = api.delete(&id.map_or("/api/faults".into(), |id| format!("/api/faults/{id}")))?;
                output.print(&reply, || format!("cleared {}", counted(&reply["cleared"], "fault")))
            }
        }
    }
}

fn row(FaultStatus { id, fault, hits }: &FaultStatus) -> [String; 5] {
    let filters = [("topic", &fault.topic), ("group", &fault.group), ("client", &fault.client_id)];
    let filters = filters.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", Quoted(name.as_ref()?))));
    let effects = [
        fault.error.clone(),
        fault.delay_ms.map(|delay_ms| format!("delay {delay_ms} ms")),
        fault.drop.map(|loss| format!("drop {loss}")),
        fault.probability.map(|chance| format!("probability {chance}")),
    ];
    let hits = fault.times.map_or(hits.to_string(), |times| format!("{hits} of {times}"));
    [id.to_string(), fault.api.clone(), join(filters, ", "), join(effects.into_iter().flatten(), ", "), hits]
}
