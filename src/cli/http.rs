//! How a command reaches the broker's HTTP API, for what Kafka's protocol cannot ask.

use std::net::IpAddr;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, StatusCode};

use super::connect::Connect;
use super::output::{Output, printable};
use crate::client::{Client, Login, Options, http_agent};
use crate::config::{Endpoint, HTTP_PORT_KEY};

const MAPPED_PORT_ADVICE: &str =
    "If the broker runs in a container, publish its HTTP port and name it with --http HOST:PORT or OTTLA_HTTP.";

/// The options of a command that may need HTTP.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Target {
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub connect: Connect,
    /// The broker's HTTP address, if its port is mapped to another [default: asked of the broker]
    // A global argument shares its id with the top level, which has an --http of its own.
    #[arg(id = "http_address", long = "http", global = true, value_name = "HOST:PORT")]
    #[arg(env = "OTTLA_HTTP", hide_env_values = true, help_heading = "Connection")]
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
    authorization: Option<String>,
}

impl Target {
    pub fn api(&self) -> Result<Api> {
        let options = self.connect.options()?;
        match self.http.as_deref().map(str::trim).filter(|given| !given.is_empty()) {
            Some(given) => Api::given(given, options),
            None => Api::find(options),
        }
    }
}

impl Api {
    fn given(given: &str, options: Options) -> Result<Self> {
        let (scheme, address) = given.split_once("://").unwrap_or(("", given));
        if scheme.eq_ignore_ascii_case("https") && options.tls.is_none() {
            bail!("an https:// address needs TLS settings\n  Give security.protocol and a trust store with -X or -F.");
        }
        let address = address.trim_end_matches('/').parse().ok().filter(|_| !address.contains('@'));
        Self::at(address.context("--http takes HOST:PORT, such as localhost:8092")?, options)
    }

    fn at(address: Endpoint, options: Options) -> Result<Self> {
        // HTTP sends the password itself. PLAIN without TLS does so anyway, but SCRAM is chosen so that it never travels.
        if matches!(options.login, Some(Login::Scram { .. })) && options.tls.is_none() && !is_loopback(&address.host) {
            bail!(
                "this command uses HTTP, which would send the SCRAM password to {address} in the clear\n  \
                 Use a SASL_SSL listener, run the command on the broker's machine, or give --http a tunnel on localhost."
            );
        }
        let authorization = options.login.as_ref().map(Login::authorization);
        Ok(Self { agent: http_agent(address.clone(), options), address, authorization })
    }

    fn find(options: Options) -> Result<Self> {
        let mut client = Client::connect(options.clone())?;
        let (broker, port) = client.hidden_config(HTTP_PORT_KEY)?;
        let Some(port) = port else { bail!("this command needs Ottla, and the broker at {broker} is another kind") };
        let Ok(port) = port.parse() else {
            bail!("this command needs HTTP, which is off on the broker at {broker}\n  Start it without --http off.")
        };
        let mut api = Self::at(Endpoint { port, ..broker }, options)?;
        let authorization = api.authorization.take();
        // Behind a port mapping, the same port on this machine may well belong to another broker, which gets no password.
        if api.get::<Value>("/healthz")?["cluster_id"].as_str() != client.cluster_id()?.as_deref() {
            bail!(ApiFailure::Unreachable(api.address, "another broker answers there".into()));
        }
        Ok(Self { authorization, ..api })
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
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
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
                anyhow!("{message}\n  Name a SASL listener with -b, and give its client settings with -X or -F.")
            }
            _ => anyhow!(message),
        })
    }
}

/// By its spelling alone, since what a name resolves to can change before the connection is made.
fn is_loopback(host: &str) -> bool {
    host.is_empty()
        || host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}

/// Makes any name one segment of a path.
pub fn segment(name: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is sent until a request is made.
    #[test]
    fn a_scram_password_leaves_the_machine_only_over_tls() {
        let is_allowed = |address, protocol: &str, mechanism: &str| {
            let properties = [
                ("security.protocol", protocol),
                ("sasl.mechanism", mechanism),
                ("sasl.username", "ann"),
                ("sasl.password", "secret"),
            ];
            let options =
                Options::new(Vec::new()).with(&properties.map(|(key, value)| (key.into(), value.into())).into());
            Api::given(address, options.unwrap()).is_ok()
        };
        for remote in ["192.0.2.1:8092", "broker.invalid:8092", "localhost.invalid:8092"] {
            assert!(!is_allowed(remote, "SASL_PLAINTEXT", "SCRAM-SHA-256"), "{remote}");
            assert!(is_allowed(remote, "SASL_PLAINTEXT", "PLAIN"), "{remote}");
        }
        assert!(is_allowed("192.0.2.1:8092", "SASL_SSL", "SCRAM-SHA-512"));
        for local in ["localhost:8092", "127.0.0.2:8092", "[::1]:8092"] {
            assert!(is_allowed(local, "SASL_PLAINTEXT", "SCRAM-SHA-256"), "{local}");
        }
    }
}
