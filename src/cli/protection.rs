//! The flags that protect a broker without a properties file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use tempfile::TempDir;

use crate::config::{ListenerConfig, Settings, Sources};
use crate::security::Policy;
use crate::security::sasl::{User, Users};
use crate::security::tls::LocalAuthority;

#[derive(Args)]
#[command(next_help_heading = "Security")]
pub struct Protection {
    /// Use TLS, with a certificate made here unless the settings name a key store
    #[arg(long)]
    tls: bool,

    /// Demand a login, and let this user in by PLAIN or SCRAM; may be repeated
    #[arg(long = "user", value_name = "NAME:PASSWORD")]
    users: Vec<String>,
}

/// The authority that `--tls` made. Without a data folder, it lasts as long as this value.
pub struct Certificates {
    authority: LocalAuthority,
    _temporary: Option<TempDir>,
}

impl Protection {
    /// Each flag applies to every listener, unless the settings have already chosen some for it.
    pub fn apply(
        &self,
        settings: &Settings,
        sources: &Sources,
        listeners: &mut [ListenerConfig],
        data_folder: Option<&Path>,
    ) -> Result<(Policy, Option<Certificates>)> {
        let all_tls = self.tls && !listeners.iter().any(|listener| listener.protocol.tls);
        let all_sasl = !self.users.is_empty() && !listeners.iter().any(|listener| listener.protocol.sasl);
        for ListenerConfig { protocol, .. } in listeners.iter_mut() {
            protocol.tls |= all_tls;
            protocol.sasl |= all_sasl;
        }
        let certificates = self.tls.then(|| Certificates::open(settings, listeners, data_folder)).transpose()?;
        let authority = certificates.as_ref().map(|certificates| &certificates.authority);
        let policy = Policy::read(settings, listeners, &self.users(sources)?, sources.jaas_file.as_deref(), authority)?;
        let is_used = policy.listeners.values().any(|listener| listener.tls.as_ref().is_some_and(|tls| tls.is_local));
        Ok((policy, certificates.filter(|_| is_used)))
    }

    fn users(&self, sources: &Sources) -> Result<Users> {
        // This is not left to the argument parser, whose errors repeat the value.
        let flagged = self.users.iter().map(|text| {
            let parts = text.split_once(':').filter(|(name, password)| !name.is_empty() && !password.is_empty());
            parts.context("--user needs a name and a password, as in --user alice:secret")
        });
        let all = sources.users.iter().map(|(name, password)| Ok((name.as_str(), password.as_str()))).chain(flagged);
        all.map(|user| user.map(|(name, password)| User { name: name.into(), password: password.into() })).collect()
    }
}

impl Certificates {
    fn open(settings: &Settings, listeners: &[ListenerConfig], data_folder: Option<&Path>) -> Result<Self> {
        let (folder, temporary) = match data_folder {
            Some(folder) => (std::path::absolute(folder.join("tls"))?, None),
            None => TempDir::with_prefix("ottla-tls-").map(|folder| (folder.path().to_owned(), Some(folder)))?,
        };
        let addresses =
            listeners.iter().flat_map(|it| [Some(it.bind.clone()), settings.advertised(&it.name)]).flatten();
        let hosts = addresses.filter(|address| !address.is_every_interface()).map(|address| address.host);
        Ok(Self { authority: LocalAuthority::open(folder, hosts)?, _temporary: temporary })
    }

    /// Gives the file for clients to trust. The data folder must have been claimed first.
    pub fn save(&self) -> Result<PathBuf> {
        let path = self.authority.certificate_path();
        self.authority.save().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// What a client of the first protected listener has to set, or nothing if there is none.
pub fn client_settings<'a>(
    mut listeners: impl Iterator<Item = &'a ListenerConfig>,
    policy: &Policy,
    authority: Option<&Path>,
) -> String {
    let Some(listener) = listeners.find(|listener| listener.protocol != Default::default()) else {
        return String::new();
    };
    let mut both = vec![format!("security.protocol={}", listener.protocol.name())];
    let (mut java, mut librdkafka) = (Vec::new(), Vec::new());
    if let Some(path) = authority.filter(|_| listener.protocol.tls).map(Path::display) {
        java.extend(["ssl.truststore.type=PEM".into(), format!("ssl.truststore.location={path}")]);
        librdkafka.push(format!("ssl.ca.location={path}"));
    }
    if let Some(mechanism) = policy.listeners[&listener.name].sasl.as_ref().and_then(|sasl| sasl.mechanisms().next()) {
        both.push(format!("sasl.mechanism={mechanism}"));
        if mechanism != "OAUTHBEARER" {
            let module = if mechanism == "PLAIN" { "plain.Plain" } else { "scram.Scram" };
            let class = format!("org.apache.kafka.common.security.{module}LoginModule");
            java.push(format!(r#"sasl.jaas.config={class} required username="NAME" password="PASSWORD";"#));
            librdkafka.extend(["sasl.username=NAME".into(), "sasl.password=PASSWORD".into()]);
        }
    }
    let section = |(title, own): (&str, Vec<String>)| {
        let lines: String = both.iter().chain(&own).map(|line| format!("  {line}\n")).collect();
        format!("Settings for {title} clients\n{lines}")
    };
    [("Java", java), ("librdkafka", librdkafka)].map(section).concat()
}
