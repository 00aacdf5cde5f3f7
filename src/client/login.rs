//! A client's side of SASL.

use anyhow::{Context, bail};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use serde_json::{Value, json};

use super::connection::Connection;
use super::options::property;
use super::{ClientError, Properties, Result, now_ms, text};
use crate::model::Quoted;
use crate::security::jaas;
use crate::security::scram::{ClientExchange, Hash};

const TOKEN_LIFETIME_S: i64 = 3600;

#[derive(Clone)]
pub enum Login {
    Plain {
        user: String,
        password: String,
    },
    Scram {
        hash: Hash,
        user: String,
        password: String,
    },
    /// Kafka's unsecured development token, with these claims.
    Bearer(serde_json::Map<String, Value>),
}

impl Login {
    pub fn read(properties: &Properties) -> anyhow::Result<Self> {
        let get = |name| property(properties, name);
        let modules = get("sasl.jaas.config").map(jaas::parse).transpose().context("sasl.jaas.config is not valid")?;
        let options = modules.into_iter().flatten().next().map(|module| module.options).unwrap_or_default();
        let credential = |name, option: &str| {
            let value = get(name).or(options.get(option).map(String::as_str));
            value.map(String::from).with_context(|| format!("SASL needs {name}, or {option} in sasl.jaas.config"))
        };
        let mechanism = get("sasl.mechanism").unwrap_or_default().to_ascii_uppercase();
        if mechanism == "OAUTHBEARER" {
            return Self::bearer(&options, get("sasl.oauthbearer.config").unwrap_or_default());
        }
        let hash = Hash::ALL.into_iter().find(|hash| hash.mechanism() == mechanism);
        if hash.is_none() && mechanism != "PLAIN" {
            bail!("sasl.mechanism is {}; use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER", Quoted(&mechanism));
        }
        let (user, password) = (credential("sasl.username", "username")?, credential("sasl.password", "password")?);
        Ok(match hash {
            Some(hash) => Self::Scram { hash, user, password },
            None => Self::Plain { user, password },
        })
    }

    fn bearer(java: &Properties, librdkafka: &str) -> anyhow::Result<Self> {
        let mut claims = serde_json::Map::new();
        for (option, value) in java {
            if let Some(claim) = option.strip_prefix("unsecuredLoginStringClaim_") {
                claims.insert(claim.into(), json!(value));
            } else if let Some(claim) = option.strip_prefix("unsecuredLoginListClaim_") {
                // The first character is the separator.
                let items = value.chars().next().map(|separator| value.split(separator).skip(1).collect::<Vec<_>>());
                claims.insert(claim.into(), json!(items.unwrap_or_default()));
            }
        }
        for (option, value) in librdkafka.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            match option {
                "principal" => _ = claims.insert("sub".into(), json!(value)),
                "scope" => _ = claims.insert("scope".into(), json!(value.split(',').collect::<Vec<_>>())),
                _ => {}
            }
        }
        if claims.is_empty() {
            bail!("OAUTHBEARER makes only unsecured tokens here, and needs sasl.oauthbearer.config=principal=NAME");
        }
        Ok(Self::Bearer(claims))
    }

    /// The same login as the value of HTTP's `Authorization` header.
    pub fn authorization(&self) -> String {
        match self {
            Self::Plain { user, password } | Self::Scram { user, password, .. } => {
                format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
            }
            Self::Bearer(claims) => bearer_header(claims),
        }
    }

    pub(super) fn perform(&self, connection: &mut Connection) -> Result<()> {
        let mechanism = match self {
            Self::Plain { .. } => "PLAIN",
            Self::Scram { hash, .. } => hash.mechanism(),
            Self::Bearer(_) => "OAUTHBEARER",
        };
        let reply = connection.call(&SaslHandshakeRequest::default().with_mechanism(text(mechanism)))?;
        if reply.error_code != 0 {
            let offered = reply.mechanisms.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(denied(format!("the listener does not take {mechanism}; its mechanisms are [{offered}]")));
        }
        let mut say = |message: String| {
            let reply = connection.call(&SaslAuthenticateRequest::default().with_auth_bytes(message.into()))?;
            match reply.error_code {
                0 => Ok(String::from_utf8_lossy(&reply.auth_bytes).into_owned()),
                _ => Err(denied(reply.error_message.unwrap_or_default().as_str())),
            }
        };
        match self {
            Self::Plain { user, password } => say(format!("\0{user}\0{password}")).map(drop),
            Self::Scram { hash, user, password } => {
                let mut exchange = ClientExchange::new(*hash, user, password);
                let proof = exchange.last(&say(exchange.first())?).map_err(denied)?;
                exchange.verify(&say(proof)?).map_err(denied)
            }
            Self::Bearer(claims) => {
                // A broker that refuses a token first explains why, in a reply without an error code.
                let objection = say(format!("n,,\x01auth={}\x01\x01", bearer_header(claims)))?;
                if objection.is_empty() { Ok(()) } else { Err(denied(objection)) }
            }
        }
    }
}

fn bearer_header(claims: &serde_json::Map<String, Value>) -> String {
    let (mut claims, now_s) = (claims.clone(), now_ms() / 1000);
    claims.extend([("iat".into(), json!(now_s)), ("exp".into(), json!(now_s + TOKEN_LIFETIME_S))]);
    let [header, claims] =
        [json!({ "alg": "none" }), claims.into()].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("Bearer {header}.{claims}.")
}

fn denied(cause: impl ToString) -> ClientError {
    ClientError::Login(cause.to_string().replace(char::is_control, " "))
}
