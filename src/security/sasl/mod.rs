//! SASL: what a listener offers, and each connection's progress through it.

mod session;
#[cfg(test)]
mod tests;
mod token;
mod users;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::session::{Answer, SaslError, Session};
use self::token::TokenRules;
pub use self::users::{User, Users};
use super::PolicyError;
use super::jaas::{self, LoginModule};
use super::scram::Hash;
use crate::config::ListenerSettings;

/// The sections of a JAAS file.
pub type JaasFile = BTreeMap<String, Vec<LoginModule>>;

const PASSWORD_MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];
/// Naming one of these classes changes nothing.
const DEFAULT_HANDLERS: [&str; 3] = [
    "org.apache.kafka.common.security.plain.internals.PlainServerCallbackHandler",
    "org.apache.kafka.common.security.scram.internals.ScramServerCallbackHandler",
    "org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler",
];

enum Method {
    /// With the users of its JAAS settings.
    Plain(Users),
    Scram(Hash),
    Token(TokenRules),
}

struct Mechanism {
    name: String,
    method: Method,
    max_session: Option<Duration>,
}

pub struct Sasl {
    mechanisms: Vec<Mechanism>,
    /// Known to every mechanism that takes a password.
    users: Users,
}

impl Sasl {
    pub(super) fn read(settings: &ListenerSettings<'_>, file: &JaasFile, users: &Users) -> Result<Self, PolicyError> {
        let mut names = settings.list("sasl.enabled.mechanisms");
        if names.is_empty() {
            if users.is_empty() {
                return Err(PolicyError::NoMechanism);
            }
            names = PASSWORD_MECHANISMS.into();
        }
        let mechanisms = names.into_iter().map(|name| Mechanism::read(name, &settings.of_mechanism(name), file, users));
        Ok(Self { mechanisms: mechanisms.collect::<Result<_, _>>()?, users: users.clone() })
    }

    pub(super) fn only_for(user: User) -> Self {
        let plain =
            Mechanism { name: "PLAIN".into(), method: Method::Plain(Users::from_iter([user])), max_session: None };
        Self { mechanisms: vec![plain], users: Users::default() }
    }

    pub fn mechanisms(&self) -> impl Iterator<Item = &str> {
        self.mechanisms.iter().map(|mechanism| mechanism.name.as_str())
    }

    /// Whether some mechanism of this listener would take the password. `stored` checks it against the user's SCRAM
    /// credential, if there is one.
    pub fn accepts(&self, user: &str, password: &str, stored: impl Fn(Hash) -> Option<bool>) -> bool {
        self.mechanisms.iter().any(|mechanism| match &mechanism.method {
            Method::Plain(own) => own.accepts(user, password) || self.users.accepts(user, password),
            Method::Scram(hash) => stored(*hash).unwrap_or_else(|| self.users.accepts(user, password)),
            Method::Token(_) => false,
        })
    }

    /// The user of a token that this listener would take.
    pub fn bearer(&self, token: &str, now_ms: i64) -> Option<String> {
        self.mechanisms.iter().find_map(|mechanism| match &mechanism.method {
            Method::Token(rules) => rules.check_token(token, None, now_ms).ok().map(|token| token.user),
            _ => None,
        })
    }
}

impl Mechanism {
    fn read(name: &str, settings: &ListenerSettings<'_>, file: &JaasFile, users: &Users) -> Result<Self, PolicyError> {
        PolicyError::unless_among(settings, "sasl.server.callback.handler.class", &DEFAULT_HANDLERS)?;
        let modules = match settings.get("sasl.jaas.config") {
            Some(text) => jaas::parse(text).map_err(|cause| PolicyError::Jaas("sasl.jaas.config".into(), cause))?,
            None => {
                let own_section = file.get(&format!("{}.KafkaServer", settings.listener()));
                own_section.or(file.get("KafkaServer")).cloned().unwrap_or_default()
            }
        };
        let options = |class| modules.iter().filter(move |it| it.class.ends_with(class)).flat_map(|it| &it.options);
        let name = name.to_ascii_uppercase();
        let method = match (name.as_str(), Hash::ALL.into_iter().find(|hash| hash.mechanism() == name)) {
            (_, Some(hash)) => Method::Scram(hash),
            ("PLAIN", _) => {
                let own = options(".PlainLoginModule").filter_map(|(option, password)| {
                    Some(User { name: option.strip_prefix("user_")?.into(), password: password.clone() })
                });
                let own = Users::from_iter(own);
                if own.is_empty() && users.is_empty() {
                    return Err(PolicyError::NoPlainUsers(settings.listener().into()));
                }
                Method::Plain(own)
            }
            ("OAUTHBEARER", _) => {
                for property in TokenRules::UNSUPPORTED {
                    PolicyError::unless_among(settings, property, &[])?;
                }
                Method::Token(TokenRules::read(options(".OAuthBearerLoginModule").collect()))
            }
            _ => return Err(PolicyError::Mechanism(name)),
        };
        let max_session_ms = settings.get("connections.max.reauth.ms").and_then(|text| text.parse().ok());
        Ok(Self { name, method, max_session: max_session_ms.filter(|ms| *ms > 0).map(Duration::from_millis) })
    }
}
