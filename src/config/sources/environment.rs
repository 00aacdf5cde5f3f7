//! The variables of the Apache, Confluent, Bitnami and wurstmeister images.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};

use super::{SourceError, Sources, WantedTopic, read_text};
use crate::config::listeners::{DEFAULT_PORT, parse_list};
use crate::config::property::items;
use crate::model::Quoted;

const SECRETS_FOLDER: &str = "/etc/kafka/secrets";
/// What is mounted in the second replaces what is in the first.
const BITNAMI_CERTIFICATES_FOLDERS: [&str; 2] = ["/opt/bitnami/kafka/config/certs", "/bitnami/kafka/config/certs"];
const BITNAMI_STORE_VARIABLES: [&str; 3] = ["KAFKA_CFG_", "KAFKA_TLS_", "KAFKA_CERTIFICATE_PASSWORD"];
const JAAS_OPTION: &str = "-Djava.security.auth.login.config=";

/// Each names a file in the secrets folder, which is the store itself or holds its password.
const SECRET_FILES: [(&str, &str); 5] = [
    ("KAFKA_SSL_KEYSTORE_FILENAME", "ssl.keystore.location"),
    ("KAFKA_SSL_TRUSTSTORE_FILENAME", "ssl.truststore.location"),
    ("KAFKA_SSL_KEY_CREDENTIALS", "ssl.key.password"),
    ("KAFKA_SSL_KEYSTORE_CREDENTIALS", "ssl.keystore.password"),
    ("KAFKA_SSL_TRUSTSTORE_CREDENTIALS", "ssl.truststore.password"),
];

/// Bitnami's own names for properties.
const ALIASES: [(&str, &[&str]); 2] = [
    ("KAFKA_CERTIFICATE_PASSWORD", &["ssl.keystore.password", "ssl.key.password", "ssl.truststore.password"]),
    ("KAFKA_TLS_CLIENT_AUTH", &["ssl.client.auth"]),
];

/// Each variable is taken out as it is understood, and those that remain are properties.
struct Variables(BTreeMap<String, String>);

impl Variables {
    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).map(|value| value.trim().to_owned())
    }

    /// All are taken, and the first that is set counts.
    fn take_any<const N: usize>(&mut self, names: [&str; N]) -> Option<String> {
        names.map(|name| self.take(name)).into_iter().flatten().next()
    }
}

impl Sources {
    pub fn add_environment(
        &mut self,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), SourceError> {
        // Compose passes on a variable that its own environment lacks as an empty one.
        let mut variables = Variables(variables.into_iter().filter(|(_, value)| !value.trim().is_empty()).collect());
        self.cluster_id = variables.take_any(["CLUSTER_ID", "KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID"]);
        let options = variables.take("KAFKA_OPTS").unwrap_or_default();
        let jaas_file =
            options.split_whitespace().rev().find_map(|option| option.trim_matches('"').strip_prefix(JAAS_OPTION));
        self.jaas_file = jaas_file.map(Into::into);
        self.users = users(&mut variables)?;
        self.topics = topics(&mut variables)?;
        self.add_stores(&mut variables)?;
        let single_listener = ["KAFKA_PORT", "KAFKA_ADVERTISED_HOST_NAME", "KAFKA_ADVERTISED_PORT"];
        let single_listener = single_listener.map(|name| variables.take(name));

        let (bitnami, others): (Vec<_>, Vec<_>) =
            variables.0.iter().partition(|(name, _)| name.starts_with("KAFKA_CFG_"));
        for (name, value) in others.into_iter().chain(bitnami) {
            if let Some(key) = name.strip_prefix("KAFKA_CFG_") {
                // Bitnami keeps the underscore in the two listener names that have one by default.
                let key = property_name(key).replace("name.sasl.ssl.", "name.sasl_ssl.");
                self.set(key.replace("name.sasl.plaintext.", "name.sasl_plaintext."), value, name);
            } else if let Some(key) = name.strip_prefix("KAFKA_") {
                self.set(property_name(key), value, name);
            }
        }
        self.complete_listeners(single_listener);
        self.host_addresses = host_addresses(&std::fs::read_to_string("/proc/net/route").unwrap_or_default());
        Ok(())
    }

    fn add_stores(&mut self, variables: &mut Variables) -> Result<(), SourceError> {
        let moved = variables.take("OTTLA_SECRETS_DIR");
        if variables.0.keys().any(|name| BITNAMI_STORE_VARIABLES.iter().any(|start| name.starts_with(start))) {
            let folders = BITNAMI_CERTIFICATES_FOLDERS.map(|usual| Path::new(moved.as_deref().unwrap_or(usual)));
            self.add_bitnami_stores(folders, variables)?;
        }
        variables.0.retain(|name, value| {
            let listener = name.strip_prefix("KAFKA_TLS_").and_then(|rest| rest.strip_suffix("_CLIENT_AUTH"));
            let key =
                listener.map(|listener| format!("listener.name.{}.ssl.client.auth", listener.to_ascii_lowercase()));
            key.map(|key| self.set(key, value.as_str(), name)).is_none()
        });
        for (name, keys) in ALIASES {
            let value = variables.take(name);
            keys.iter().zip(value.iter().cycle()).for_each(|(key, value)| self.set(*key, value, name));
        }
        for (name, key) in SECRET_FILES {
            let Some(file) = variables.take(name) else { continue };
            let path = Path::new(moved.as_deref().unwrap_or(SECRETS_FOLDER)).join(file);
            if key.ends_with(".location") {
                self.set(key, path.to_string_lossy(), name);
            } else {
                let unreadable =
                    |cause| SourceError::At(name.into(), SourceError::Unreadable(path.clone(), cause).to_string());
                self.set(key, read_text(&path).map_err(unreadable)?.trim(), name);
            }
        }
        Ok(())
    }

    /// Bitnami finds its stores by their names, and asks for client certificates unless it is told not to.
    fn add_bitnami_stores(&mut self, folders: [&Path; 2], variables: &mut Variables) -> Result<(), SourceError> {
        let find = |file: &str| folders.iter().rev().map(|folder| folder.join(file)).find(|path| path.exists());
        let is_pem = match variables.take("KAFKA_TLS_TYPE") {
            Some(kind) => kind.eq_ignore_ascii_case("PEM"),
            None => find("kafka.keystore.jks").is_none() && find("kafka.keystore.pem").is_some(),
        };
        let named_trust = variables.take("KAFKA_TLS_TRUSTSTORE_FILE").map(PathBuf::from);
        let trust = named_trust.or_else(|| find(if is_pem { "kafka.truststore.pem" } else { "kafka.truststore.jks" }));
        let mut stores = vec![("ssl.truststore.location", trust)];
        if is_pem {
            stores.push(("ssl.keystore.key", find("kafka.keystore.key")));
            stores.push(("ssl.keystore.certificate.chain", find("kafka.keystore.pem")));
        } else {
            stores.push(("ssl.keystore.location", find("kafka.keystore.jks")));
        }
        for (key, path) in stores.into_iter().filter_map(|(key, path)| Some((key, path?))) {
            let origin = path.to_string_lossy();
            self.set("ssl.client.auth", "required", origin.clone());
            if key.ends_with(".location") {
                self.set(key, origin.clone(), origin);
            } else {
                self.set(key, read_text(&path).map_err(|cause| SourceError::Unreadable(path.clone(), cause))?, origin);
            }
        }
        Ok(())
    }

    /// A container is reached from outside, so the ports that it advertises are opened on every interface.
    fn complete_listeners(&mut self, [port, advertised_host, advertised_port]: [Option<String>; 3]) {
        // Kubernetes sets KAFKA_PORT to a URL wherever a service is called kafka.
        let port = port.and_then(|port| port.parse().ok()).unwrap_or(DEFAULT_PORT);
        let has_own = |sources: &Self, key| sources.get(key).is_some();
        if let Some(host) = advertised_host.filter(|_| !has_own(self, "advertised.listeners")) {
            let address = format!("PLAINTEXT://{host}:{}", advertised_port.unwrap_or(port.to_string()));
            self.set("advertised.listeners", address, "KAFKA_ADVERTISED_HOST_NAME");
        } else if let Some(Ok(advertised)) = self.get("advertised.listeners").map(parse_list)
            && !has_own(self, "listeners")
        {
            let everywhere: Vec<_> = advertised.iter().map(|(name, told)| format!("{name}://:{}", told.port)).collect();
            self.set("listeners", everywhere.join(","), "KAFKA_ADVERTISED_LISTENERS");
        }
        if !has_own(self, "listeners") {
            self.set("listeners", format!("PLAINTEXT://:{port}"), "KAFKA_PORT");
        }
    }
}

/// The addresses from which a container sees the clients of its published ports, given Linux's routing table.
pub(super) fn host_addresses(routes: &str) -> Vec<IpAddr> {
    const DOCKER_DESKTOP: Ipv4Addr = Ipv4Addr::new(192, 168, 65, 1);
    let gateways = routes.lines().filter_map(|route| match route.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "00000000", gateway, ..] => Some(u32::from_str_radix(gateway, 16).ok()?.to_ne_bytes().into()),
        _ => None,
    });
    gateways.chain([DOCKER_DESKTOP]).map(IpAddr::V4).collect()
}

fn property_name(variable: &str) -> String {
    variable.to_ascii_lowercase().replace('_', ".").replace("...", "-").replace("..", "_")
}

fn users(variables: &mut Variables) -> Result<Vec<(String, String)>, SourceError> {
    let [names, passwords] = ["KAFKA_CLIENT_USERS", "KAFKA_CLIENT_PASSWORDS"].map(|name| {
        let list = variables.take(name).unwrap_or_default();
        list.split([',', ';', ' ']).filter(|item| !item.is_empty()).map(String::from).collect::<Vec<_>>()
    });
    if names.len() != passwords.len() {
        let cause = format!("it needs one password for each of the {} names in KAFKA_CLIENT_USERS", names.len());
        return Err(SourceError::At("KAFKA_CLIENT_PASSWORDS".into(), cause));
    }
    Ok(names.into_iter().zip(passwords).collect())
}

fn topics(variables: &mut Variables) -> Result<Vec<WantedTopic>, SourceError> {
    let list = variables.take("KAFKA_CREATE_TOPICS").unwrap_or_default();
    let list = match variables.take("KAFKA_CREATE_TOPICS_SEPARATOR") {
        Some(separator) => list.replace(&separator, ","),
        None => list,
    };
    let parse = |entry: &str| {
        // The third part is the replication factor.
        let mut parts = entry.split(':').map(str::trim);
        let (name, count, cleanup_policy) = (parts.next().unwrap_or_default(), parts.next(), parts.nth(1));
        let partitions = count.map(|count| count.parse().ok().filter(|count| *count > 0).ok_or(()));
        let partitions = partitions.transpose().map_err(|()| {
            let cause = format!("{} is not of the form NAME:PARTITIONS:REPLICAS[:CLEANUP.POLICY]", Quoted(entry));
            SourceError::At("KAFKA_CREATE_TOPICS".into(), cause)
        })?;
        Ok(WantedTopic { name: name.into(), partitions, cleanup_policy: cleanup_policy.map(String::from) })
    };
    list.lines().flat_map(items).filter(|entry| !entry.is_empty()).map(parse).collect()
}
