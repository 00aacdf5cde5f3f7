//! How to reach a cluster, read from client properties under their Java or their librdkafka names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustls::ClientConfig;

use super::login::Login;
use crate::config::Endpoint;
use crate::model::Quoted;
use crate::security::{stores, tls};

pub type Properties = BTreeMap<String, String>;

/// The properties that have an effect. Names on one line mean the same.
pub const PROPERTIES: &[&[&str]] = &[
    &["bootstrap.servers", "metadata.broker.list"],
    &["client.id"],
    &["request.timeout.ms", "default.api.timeout.ms", "socket.timeout.ms"],
    &["security.protocol"],
    &["sasl.mechanism", "sasl.mechanisms"],
    &["sasl.jaas.config"],
    &["sasl.username"],
    &["sasl.password"],
    &["sasl.oauthbearer.config"],
    &["ssl.truststore.location", "ssl.ca.location"],
    &["ssl.truststore.certificates", "ssl.ca.pem"],
    &["ssl.truststore.password"],
    &["ssl.truststore.type"],
    &["ssl.keystore.location"],
    &["ssl.keystore.password"],
    &["ssl.keystore.type"],
    &["ssl.keystore.key", "ssl.key.pem"],
    &["ssl.keystore.certificate.chain", "ssl.certificate.pem"],
    &["ssl.key.location"],
    &["ssl.certificate.location"],
    &["ssl.key.password"],
    &["ssl.endpoint.identification.algorithm"],
    &["enable.ssl.certificate.verification"],
];

/// The value under any of the names on `name`'s line.
pub fn property<'a>(properties: &'a Properties, name: &str) -> Option<&'a str> {
    let names = PROPERTIES.iter().find(|names| names.contains(&name))?;
    names.iter().find_map(|name| properties.get(*name)).map(|value| value.trim())
}

#[derive(Clone)]
pub struct Options {
    pub bootstrap: Vec<Endpoint>,
    pub client_id: String,
    /// How long to wait for one reply, and to keep retrying one operation.
    pub timeout: Duration,
    pub tls: Option<Arc<ClientConfig>>,
    pub login: Option<Login>,
}

impl Options {
    /// For a listener without TLS or SASL.
    pub fn new(bootstrap: Vec<Endpoint>) -> Self {
        Self { bootstrap, client_id: "ottla".into(), timeout: Duration::from_secs(30), tls: None, login: None }
    }

    /// Passes over the properties that it does not know, since a file may also serve an application.
    pub fn with(mut self, properties: &Properties) -> Result<Self> {
        let get = |name| property(properties, name);
        self.client_id = get("client.id").map_or(self.client_id, String::from);
        if let Some(text) = get("request.timeout.ms") {
            let milliseconds = text.parse::<u32>().ok().filter(|timeout| *timeout > 0);
            self.timeout =
                Duration::from_millis(milliseconds.context("request.timeout.ms must be a whole number from 1")?.into());
        }
        let needs_protocol = |(key, value): &(&String, &String)| {
            ["sasl.", "ssl.", "enable.ssl."].iter().any(|prefix| key.starts_with(prefix)) && !value.trim().is_empty()
        };
        let (uses_sasl, uses_tls) = match get("security.protocol").map(str::to_ascii_uppercase).as_deref() {
            None if let Some((key, _)) = properties.iter().find(needs_protocol) => {
                let key = Quoted(key);
                bail!("settings such as {key} also need security.protocol: SSL, SASL_PLAINTEXT, SASL_SSL or PLAINTEXT")
            }
            None | Some("PLAINTEXT") => (false, false),
            Some("SSL") => (false, true),
            Some("SASL_PLAINTEXT") => (true, false),
            Some("SASL_SSL") => (true, true),
            Some(other) => {
                bail!("security.protocol is {}; use PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", Quoted(other))
            }
        };
        self.login = uses_sasl.then(|| Login::read(properties)).transpose()?;
        self.tls = uses_tls.then(|| read_tls(properties.clone())).transpose()?;
        Ok(self)
    }
}

fn read_tls(mut properties: Properties) -> Result<Arc<ClientConfig>> {
    // librdkafka keeps a key and its certificate in two files, where Java has them inline or in one.
    for (file, inline) in
        [("ssl.key.location", "ssl.keystore.key"), ("ssl.certificate.location", "ssl.keystore.certificate.chain")]
    {
        if let Some(path) = property(&properties, file) {
            let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {file} {}", Quoted(path)))?;
            properties.insert(inline.into(), text);
        }
    }
    let get = |name: &str| property(&properties, name);
    let is = |name, value: &str| get(name).is_some_and(|given| given.eq_ignore_ascii_case(value));
    let name_check = "ssl.endpoint.identification.algorithm";
    let checks = match () {
        () if is("enable.ssl.certificate.verification", "false") => tls::Checks::Nothing,
        () if is(name_check, "") || is(name_check, "none") => tls::Checks::Issuer,
        () => tls::Checks::IssuerAndName,
    };
    let trusted = stores::trusted(get)?.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
    Ok(Arc::new(tls::client_config(trusted, checks, stores::key_pair(get)?)?))
}
