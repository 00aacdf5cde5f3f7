//! How a command reaches the broker's HTTP API, for what Kafka's protocol cannot ask.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, StatusCode};

use super::connect::Connect;
use super::output::printable;
use crate::client::Login;
use crate::config::{Endpoint, HTTP_PORT_KEY};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAPPED_PORT_ADVICE: &str =
    "If the broker runs in a container, publish its HTTP port and name it with --http HOST:PORT or OTTLA_HTTP.";

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct HttpAddress {
    /// The broker's HTTP address, if its port is mapped to another [default: asked of the broker]
    // A global argument shares its id with the top level, which has an --http of its own.
    #[arg(id = "http_address", long = "http", global = true, value_name = "[USER:PASSWORD@]HOST:PORT")]
    #[arg(env = "OTTLA_HTTP", hide_env_values = true)]
    http: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ApiFailure {
    #[error("cannot reach the broker's HTTP API at {0}: {1}\n  {MAPPED_PORT_ADVICE}")]
    Unreachable(Endpoint, String),
    #[error("{0}")]
    Missing(String),
}

pub struct Api {
    agent: Agent,
    address: Endpoint,
    /// `user:password`.
    login: Option<String>,
}

impl HttpAddress {
    pub fn open(&self, connect: &Connect) -> Result<Api> {
        let options = connect.options()?;
        let mut api = match self.http.as_deref().filter(|given| !given.is_empty()) {
            Some(given) => Api::given(given)?,
            None => Api::find(connect)?,
        };
        // A password that TLS protects is not sent across a network in the clear unless that was asked for.
        let is_safe = options.tls.is_none() || ["localhost", "127.0.0.1", "::1"].contains(&api.address.host.as_str());
        if let Some(Login::Plain { user, password } | Login::Scram { user, password, .. }) =
            options.login.filter(|_| is_safe)
        {
            api.login.get_or_insert(format!("{user}:{password}"));
        }
        Ok(api)
    }
}

impl Api {
    fn given(given: &str) -> Result<Self> {
        let given = given.trim().trim_start_matches("http://").trim_end_matches('/');
        let (login, address) = given.rsplit_once('@').map_or((None, given), |(login, rest)| (Some(login), rest));
        let address = address.parse().map_err(|_| anyhow!("--http takes HOST:PORT, such as localhost:8092"))?;
        Ok(Self { login: login.map(String::from), ..Self::at(address) })
    }

    fn at(address: Endpoint) -> Self {
        // The Kafka connection goes through no proxy either.
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        Self { agent: config.timeout_connect(Some(CONNECT_TIMEOUT)).build().into(), address, login: None }
    }

    fn find(connect: &Connect) -> Result<Self> {
        let mut client = connect.client()?;
        let (broker, port) = client.hidden_config(HTTP_PORT_KEY)?;
        let Some(port) = port else { bail!("this command needs Ottla, and the broker at {broker} is another kind") };
        let Ok(port) = port.parse() else {
            bail!("this command needs HTTP, which is off on the broker at {broker}\n  Start it without --http off.")
        };
        let api = Self::at(Endpoint { port, ..broker });
        // Behind a port mapping, the same port on this machine may well belong to another broker.
        if api.get::<Value>("/healthz")?["cluster_id"].as_str() != client.cluster_id()?.as_deref() {
            bail!(ApiFailure::Unreachable(api.address, "another broker answers there".into()));
        }
        Ok(api)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, Vec::new())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.call(Method::POST, path, serde_json::to_vec(body)?)
    }

    pub fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::DELETE, path, Vec::new())
    }

    fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> Result<T> {
        let unreachable = |cause: String| ApiFailure::Unreachable(self.address.clone(), cause);
        let mut request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        if let Some(login) = &self.login {
            request = request.header("authorization", format!("Basic {}", BASE64_STANDARD.encode(login)));
        }
        let response = self.agent.run(request.body(body)?).map_err(|cause| unreachable(cause.to_string()))?;
        let status = response.status();
        let reply = std::io::BufReader::new(response.into_body().into_reader());
        let foreign = |_| unreachable("something other than Ottla answers there".into());
        if status.is_success() {
            return Ok(serde_json::from_reader(reply).map_err(foreign)?);
        }
        let reply: Value = serde_json::from_reader(reply).map_err(foreign)?;
        let lines: Vec<_> = reply["error"].as_str().unwrap_or(status.as_str()).lines().map(printable).collect();
        let message = lines.join("\n");
        Err(match status {
            StatusCode::NOT_FOUND => ApiFailure::Missing(message).into(),
            StatusCode::UNAUTHORIZED => {
                anyhow!("{message}\n  Give them with OTTLA_HTTP=USER:PASSWORD@{}", self.address)
            }
            _ => anyhow!(message),
        })
    }
}

/// Makes any name one segment of a path.
pub fn segment(name: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC)
}
