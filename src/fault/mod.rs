//! Faults that tests ask for: which requests they strike, and what they do to them.

mod strike;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use self::strike::Strikes;
use crate::model::Quoted;

/// Each request is held against every fault.
const MAX_FAULTS: usize = 1_000;
/// No client waits longer for a reply.
const MAX_DELAY_MS: u64 = 3_600_000;

/// A failure to inject into requests.
///
/// ```
/// let fault = ottla::Fault::on("Produce").topic("orders").error("NOT_ENOUGH_REPLICAS").times(2);
/// assert_eq!(fault.times, Some(2));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fault {
    /// Kafka's name for the API, such as `Produce`.
    pub api: String,
    /// Strike only requests that name this topic. An error fails that topic alone.
    pub topic: Option<String>,
    /// Strike only requests that name this group.
    pub group: Option<String>,
    /// Strike only this client's requests.
    pub client_id: Option<String>,
    /// Answer with this error, such as `NOT_ENOUGH_REPLICAS`, without carrying the request out.
    pub error: Option<String>,
    /// Hold the reply for this long.
    pub delay_ms: Option<u64>,
    /// Close the connection, and so lose the request or its response.
    pub drop: Option<Loss>,
    /// Strike this many requests at most.
    pub times: Option<u64>,
    /// The chance, from 0 to 1, that a matching request is struck.
    pub probability: Option<f64>,
    /// The same seed strikes the same requests of the same sequence.
    #[serde(default)]
    pub seed: u64,
}

/// What a closed connection loses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// The request is not carried out.
    Request,
    /// The request is carried out, and the client never hears.
    Response,
}

impl std::fmt::Display for Loss {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(if *self == Self::Request { "request" } else { "response" })
    }
}

/// A fault that has been added.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FaultStatus {
    /// Numbers the broker's faults from 1.
    pub id: u64,
    /// With its API and error in their usual spelling.
    #[serde(flatten)]
    pub fault: Fault,
    /// How many requests it has struck.
    pub hits: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultError {
    #[error("Kafka has no {noun} {}. Did you mean {nearest}?", Quoted(name))]
    Unknown { noun: &'static str, name: String, nearest: String },
    #[error("{0}")]
    Invalid(&'static str),
    #[error("there are {MAX_FAULTS} faults already; clear some")]
    TooMany,
}

impl Fault {
    /// A fault for every request of an API. It needs an error, a delay or a loss.
    pub fn on(api: &str) -> Self {
        Self { api: api.into(), ..Self::default() }
    }

    /// Strikes only requests that name this topic.
    pub fn topic(self, topic: &str) -> Self {
        Self { topic: Some(topic.into()), ..self }
    }

    /// Strikes only requests that name this group.
    pub fn group(self, group: &str) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Strikes only this client's requests.
    pub fn client_id(self, client_id: &str) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }

    /// Answers with this error.
    pub fn error(self, error: &str) -> Self {
        Self { error: Some(error.into()), ..self }
    }

    /// Holds the reply.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay_ms: Some(delay.as_millis().try_into().unwrap_or(u64::MAX)), ..self }
    }

    /// Closes the connection.
    pub fn drop(self, loss: Loss) -> Self {
        Self { drop: Some(loss), ..self }
    }

    /// Strikes this many requests at most.
    pub fn times(self, times: u64) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Strikes each matching request with this chance, drawn from `seed`.
    pub fn probability(self, probability: f64, seed: u64) -> Self {
        Self { probability: Some(probability), seed, ..self }
    }

    fn check(&self) -> Result<(), FaultError> {
        Err(FaultError::Invalid(match self {
            Self { error: None, delay_ms: None, drop: None, .. } => {
                "a fault needs an error, a delay or something to drop"
            }
            Self { error: Some(_), drop: Some(_), .. } => "a fault cannot both answer with an error and drop",
            Self { times: Some(0), .. } => {
                "a fault that strikes 0 times does nothing; leave the count out for no limit"
            }
            Self { delay_ms: Some(delay_ms), .. } if *delay_ms > MAX_DELAY_MS => "a delay can be an hour at most",
            Self { probability: Some(chance), .. } if !(0.0..=1.0).contains(chance) => "a probability is from 0 to 1",
            _ => return Ok(()),
        }))
    }
}

/// The faults in force, oldest first.
#[derive(Default)]
pub struct Faults {
    added: u64,
    active: Vec<Arc<Active>>,
}

struct Active {
    id: u64,
    fault: Fault,
    api: i16,
    error: Option<ResponseError>,
    /// The hits so far, and the source of chance.
    tally: Mutex<(u64, fastrand::Rng)>,
}

impl Faults {
    pub fn add(&mut self, mut fault: Fault) -> Result<FaultStatus, FaultError> {
        fault.check()?;
        if self.active.len() >= MAX_FAULTS {
            return Err(FaultError::TooMany);
        }
        let api;
        (fault.api, api) =
            find("API", &fault.api, ApiKey::iter().map(|key| (format!("{key:?}"), key as i16, key as i16)))?;
        let errors = (-1..i16::from(u8::MAX)).filter_map(ResponseError::try_from_code);
        let errors = errors.filter(|error| !matches!(error, ResponseError::Unknown(_)));
        let errors =
            errors.map(|error| (heck::AsShoutySnakeCase(format!("{error:?}")).to_string(), error.code(), error));
        let error;
        (fault.error, error) = fault.error.as_ref().map(|name| find("error", name, errors)).transpose()?.unzip();

        self.added += 1;
        let tally = Mutex::new((0, fastrand::Rng::with_seed(fault.seed)));
        let active = Arc::new(Active { id: self.added, fault, api, error, tally });
        self.active.push(Arc::clone(&active));
        Ok(active.status())
    }

    pub fn list(&self) -> Vec<FaultStatus> {
        self.active.iter().map(|active| active.status()).collect()
    }

    /// Removes one fault, or all, and counts those removed.
    pub fn clear(&mut self, id: Option<u64>) -> usize {
        self.active.extract_if(.., |active| id.is_none_or(|id| id == active.id)).count()
    }

    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }
}

impl Active {
    fn status(&self) -> FaultStatus {
        FaultStatus { id: self.id, fault: self.fault.clone(), hits: self.tally.lock().0 }
    }

    /// Decides whether a request that matches is struck, and counts it if so.
    fn strikes(&self) -> bool {
        let (hits, random) = &mut *self.tally.lock();
        let strikes = self.fault.times.is_none_or(|times| *hits < times)
            && self.fault.probability.is_none_or(|chance| random.f64() < chance);
        *hits += u64::from(strikes);
        strikes
    }
}

/// Finds one of `known` by its number, or by its name in any case and with any separators.
fn find<T>(
    noun: &'static str,
    name: &str,
    known: impl Iterator<Item = (String, i16, T)>,
) -> Result<(String, T), FaultError> {
    let plain =
        |text: &str| String::from_iter(text.chars().filter(char::is_ascii_alphanumeric).take(100)).to_lowercase();
    let distance = |(known, number, _): &(String, i16, T)| {
        if name.parse() == Ok(*number) { 0 } else { strsim::levenshtein(&plain(known), &plain(name)) }
    };
    let nearest = known.min_by_key(distance).expect("Kafka has APIs and errors");
    if distance(&nearest) == 0 {
        Ok((nearest.0, nearest.2))
    } else {
        Err(FaultError::Unknown { noun, name: name.into(), nearest: nearest.0 })
    }
}
