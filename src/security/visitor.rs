//! Who an HTTP client is. It gets in by whatever would get it into one of the listeners.

use std::net::IpAddr;

use rustls::pki_types::CertificateDer;

use super::scram::Hash;
use super::tls::Tls;
use super::{Identity, ListenerPolicy, Policy};

/// What a connection shows of its client.
#[derive(Clone, Debug)]
pub struct Visitor {
    pub host: IpAddr,
    pub is_encrypted: bool,
    /// The chain of a key that the client has proved to hold.
    pub certificates: Vec<CertificateDer<'static>>,
}

/// What a request offers in place of a SASL exchange.
pub enum Proof {
    Password { user: String, password: String },
    Token(String),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unwelcome {
    #[error("this broker takes clients on other machines only over TLS: use https://")]
    InTheClear,
    #[error("this broker needs a client certificate that it trusts, over https://")]
    NoCertificate,
    #[error("this broker needs the name and password, or the token, of a SASL user")]
    NoLogin,
}

impl ListenerPolicy {
    fn requires_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.requires_certificate)
    }

    fn demands_authentication(&self) -> bool {
        self.sasl.is_some() || self.requires_certificate()
    }
}

impl Policy {
    /// The listener's TLS that the HTTP port uses too: the first of those that ask the most of their clients.
    pub fn tls_for_http(&self) -> Option<&Tls> {
        let candidates = self.listeners.values().rev().filter(|listener| listener.tls.is_some());
        candidates.max_by_key(|it| (it.requires_certificate(), it.demands_authentication()))?.tls.as_ref()
    }

    /// Whether a browser on this machine can get in without TLS.
    pub fn serves_plain_http(&self) -> bool {
        self.entrances().any(|listener| !listener.requires_certificate())
    }

    /// If some listeners ask who a client is, the others do not open HTTP to all.
    fn entrances(&self) -> impl Iterator<Item = &ListenerPolicy> {
        let listeners = || self.listeners.values().map(|listener| &**listener);
        let is_guarded = listeners().any(ListenerPolicy::demands_authentication);
        listeners().filter(move |listener| listener.demands_authentication() == is_guarded)
    }

    /// `stored` checks a user's password against their SCRAM credential, if there is one.
    pub fn identify(
        &self,
        visitor: &Visitor,
        proof: Option<&Proof>,
        stored: impl Fn(&str, &str, Hash) -> Option<bool>,
        now_ms: i64,
    ) -> Result<Identity, Unwelcome> {
        // What stays on this machine crosses no network, and so its browser needs to trust no certificate.
        let is_private = visitor.is_encrypted || visitor.host.is_loopback();
        let (mut refusal, mut by_certificate, mut is_open) = (Unwelcome::InTheClear, None, false);
        for listener in self.entrances().filter(|listener| is_private || listener.tls.is_none()) {
            let holder = listener.tls.as_ref().and_then(|tls| tls.holder(&visitor.certificates));
            match &listener.sasl {
                _ if listener.requires_certificate() && holder.is_none() => {
                    if refusal == Unwelcome::InTheClear {
                        refusal = Unwelcome::NoCertificate;
                    }
                }
                Some(sasl) => {
                    let user = proof.and_then(|proof| match proof {
                        Proof::Password { user, password } => {
                            sasl.accepts(user, password, |hash| stored(user, password, hash)).then(|| user.clone())
                        }
                        Proof::Token(token) => sasl.bearer(token, now_ms),
                    });
                    if let Some(user) = user {
                        return Ok(Identity::user(&user, visitor.host));
                    }
                    refusal = Unwelcome::NoLogin;
                }
                None => (by_certificate, is_open) = (by_certificate.or(holder), true),
            }
        }
        match by_certificate {
            // A wrong password is not passed over for a certificate, which may stand for somebody else.
            _ if !is_open || (proof.is_some() && refusal == Unwelcome::NoLogin) => Err(refusal),
            Some(user) => Ok(Identity::user(&user, visitor.host)),
            None => Ok(Identity::anonymous(visitor.host)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;
    use crate::security::sasl::{User, Users};
    use crate::security::tls::LocalAuthority;

    /// Who a client on another machine is, without TLS and with it.
    fn from_afar(listeners: &str, password: &str) -> [Result<String, Unwelcome>; 2] {
        let settings = Settings::from_pairs([("listeners", listeners)]).unwrap();
        let users = Users::from_iter([User { name: "ann".into(), password: "secret".into() }]);
        let folder = tempfile::tempdir().unwrap();
        let authority = LocalAuthority::open(folder.path().into(), []).unwrap();
        let listeners = settings.client_listeners(None).unwrap();
        let policy = Policy::read(&settings, &listeners, &users, None, Some(&authority)).unwrap();
        let proof = Proof::Password { user: "ann".into(), password: password.into() };
        [false, true].map(|is_encrypted| {
            let visitor = Visitor { host: [192, 0, 2, 1].into(), is_encrypted, certificates: Vec::new() };
            policy.identify(&visitor, Some(&proof), |_, _, _| None, 0).map(|identity| identity.name().into())
        })
    }

    #[test]
    fn http_crosses_a_network_in_the_clear_only_where_kafkas_protocol_may() {
        use Unwelcome::*;
        let user = |name: &str| Ok(name.to_owned());
        assert_eq!(from_afar("SSL://:1", ""), [Err(InTheClear), user("ANONYMOUS")]);
        assert_eq!(from_afar("SSL://:1,PLAINTEXT://:2", ""), [user("ANONYMOUS"), user("ANONYMOUS")]);
        assert_eq!(from_afar("SASL_SSL://:1,PLAINTEXT://:2", "secret"), [Err(InTheClear), user("ann")]);
        assert_eq!(from_afar("SASL_SSL://:1,SSL://:2", "wrong"), [Err(InTheClear), Err(NoLogin)]);
        assert_eq!(from_afar("SASL_SSL://:1,SASL_PLAINTEXT://:2", "secret"), [user("ann"), user("ann")]);
    }
}
