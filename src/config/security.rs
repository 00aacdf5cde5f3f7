//! Security properties, which a listener and each of its SASL mechanisms may set for themselves.

use super::Settings;
use super::property::{items, trim};

/// Those that are read through [`ListenerSettings`], once, at the start.
pub(super) const READ_AT_START: &[&str] = &[
    "authorizer.class.name",
    "connections.max.reauth.ms",
    "principal.builder.class",
    "sasl.enabled.mechanisms",
    "sasl.jaas.config",
    "sasl.oauthbearer.jwks.endpoint.url",
    "sasl.server.callback.handler.class",
    "ssl.cipher.suites",
    "ssl.client.auth",
    "ssl.enabled.protocols",
    "ssl.engine.factory.class",
    "ssl.key.password",
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.principal.mapping.rules",
    "ssl.truststore.certificates",
    "ssl.truststore.location",
    "ssl.truststore.password",
];

/// What people set, without Kafka's defaults. An empty value counts as none.
pub struct ListenerSettings<'a> {
    settings: &'a Settings,
    listener: String,
    mechanism: Option<String>,
}

impl Settings {
    pub fn of_listener(&self, name: &str) -> ListenerSettings<'_> {
        ListenerSettings { settings: self, listener: name.to_ascii_lowercase(), mechanism: None }
    }
}

impl<'a> ListenerSettings<'a> {
    /// As it is spelled in properties.
    pub fn listener(&self) -> &str {
        &self.listener
    }

    pub fn of_mechanism(&self, name: &str) -> Self {
        Self { settings: self.settings, listener: self.listener.clone(), mechanism: Some(name.to_ascii_lowercase()) }
    }

    /// The most specific value: the mechanism's, the listener's, or the broker's.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let of_mechanism = self.mechanism.as_ref().and_then(|mechanism| self.prefixed(&format!("{mechanism}.{name}")));
        let text = of_mechanism.or_else(|| self.prefixed(name)).or_else(|| self.settings.layers.get(name));
        text.map(trim).filter(|text| !text.is_empty())
    }

    /// Only a value that names this listener.
    pub fn own(&self, name: &str) -> Option<&'a str> {
        self.prefixed(name).map(trim)
    }

    pub fn list(&self, name: &str) -> Vec<&'a str> {
        items(self.get(name).unwrap_or_default()).collect()
    }

    fn prefixed(&self, name: &str) -> Option<&'a str> {
        self.settings.layers.get(&format!("listener.name.{}.{name}", self.listener))
    }
}
