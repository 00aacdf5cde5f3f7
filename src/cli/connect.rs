//! The options by which every command finds its broker, and proves who is calling.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::values::key_value;
use crate::client::{Client, Options, PROPERTIES, Properties, property};
use crate::config::{Endpoint, read_properties};
use crate::model::Quoted;

const DEFAULT_ADDRESS: &str = "localhost:9092";
const DEFAULT_PORT: u16 = 9092;

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct Connect {
    /// The broker's address, or several with commas between them [default: localhost:9092]
    #[arg(short, long, global = true, value_name = "HOST:PORT", value_delimiter = ',', value_parser = parse_address)]
    #[arg(env = "OTTLA_BOOTSTRAP_SERVER", hide_env_values = true)]
    pub bootstrap_server: Vec<Address>,

    /// A file of Java or librdkafka client properties, for TLS and SASL
    #[arg(short = 'F', long, global = true, value_name = "FILE")]
    pub command_config: Option<PathBuf>,

    /// A client property, which overrides the file; may be repeated
    #[arg(short = 'X', long = "command-property", global = true, value_name = "KEY=VALUE", value_parser = KnownProperty)]
    pub properties: Vec<(String, String)>,
}

impl Connect {
    pub fn properties(&self) -> Result<Properties> {
        let mut properties = self.command_config.as_deref().map(read_properties).transpose()?.unwrap_or_default();
        for (key, value) in &self.properties {
            let same = PROPERTIES.iter().filter(|names| names.contains(&key.as_str()));
            same.flat_map(|names| *names).for_each(|name| _ = properties.remove(*name));
            properties.insert(key.clone(), value.clone());
        }
        Ok(properties)
    }

    pub fn options(&self) -> Result<Options> {
        let properties = self.properties()?;
        let mut bootstrap = self.bootstrap_server.clone();
        if bootstrap.is_empty() {
            let listed = property(&properties, "bootstrap.servers").unwrap_or(DEFAULT_ADDRESS);
            bootstrap = listed.split(',').map(parse_address).collect::<Result<_>>().context("bootstrap.servers")?;
        }
        let options = Options::new(bootstrap.iter().map(|it| it.endpoint.clone()).collect()).with(&properties)?;
        for Address { listener, endpoint } in &bootstrap {
            let lacks_tls = matches!(&**listener, "SSL" | "SASL_SSL") && options.tls.is_none();
            let lacks_login = matches!(&**listener, "SASL_PLAINTEXT" | "SASL_SSL") && options.login.is_none();
            ensure!(!lacks_tls && !lacks_login, "{listener}://{endpoint} also needs security.protocol={listener}");
        }
        Ok(options)
    }

    pub fn client(&self) -> Result<Client> {
        Ok(Client::connect(self.options()?)?)
    }
}

#[derive(Clone)]
pub struct Address {
    /// What stood before `://`, in capitals.
    listener: String,
    endpoint: Endpoint,
}

/// Also takes what other clients take: a host alone, or a listener's `PLAINTEXT://` in front.
pub fn parse_address(text: &str) -> Result<Address> {
    let (listener, address) = text.trim().split_once("://").unwrap_or(("", text.trim()));
    let lacks_port = !address.contains(':') || address.ends_with(']');
    let endpoint = if lacks_port { format!("{address}:{DEFAULT_PORT}").parse()? } else { address.parse()? };
    Ok(Address { listener: listener.to_ascii_uppercase(), endpoint })
}

/// Refuses a key that would have no effect, without repeating its value as clap would, since that may be a password.
#[derive(Clone)]
struct KnownProperty;

impl clap::builder::TypedValueParser for KnownProperty {
    type Value = (String, String);

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let refuse = |message: String| command.clone().error(clap::error::ErrorKind::InvalidValue, message);
        let (key, value) = key_value(&text.to_string_lossy()).map_err(|cause| refuse(format!("-X: {cause}")))?;
        let names = || PROPERTIES.iter().flat_map(|names| *names);
        match names().min_by_key(|name| strsim::levenshtein(name, &key)) {
            Some(nearest) if *nearest != key => {
                Err(refuse(format!("-X does not take {}; the nearest is {nearest}", Quoted(&key))))
            }
            _ => Ok((key, value)),
        }
    }
}
