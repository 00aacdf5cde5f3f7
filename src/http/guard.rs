//! Keeps out other sites' pages, and people whom the listeners would not let in.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Extension, Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{StatusCode, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::HttpError;
use crate::broker::Broker;
use crate::model::Quoted;
use crate::security::{Proof, Unwelcome, Visitor};

const PROTECTIONS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The names that the broker was given: the one that HTTP is bound by, and those that its listeners advertise.
#[derive(Clone)]
pub struct OwnNames(Arc<[String]>);

impl OwnNames {
    pub fn new(broker: &Broker, bound: &str) -> Self {
        let settings = broker.settings();
        let advertised = broker.policy().listeners.keys().filter_map(|listener| settings.advertised(listener));
        Self(advertised.map(|address| address.host).chain([bound.into()]).collect())
    }

    /// A site can point its own domain at this machine and then read from it as from itself. It cannot do so with an
    /// address, a name without a dot (such as a Compose service's) or a name that public DNS never answers for.
    fn include(&self, host: &str) -> bool {
        let Ok(authority) = host.to_ascii_lowercase().parse::<Authority>() else { return false };
        let name = authority.host().trim_matches(['[', ']']);
        name.parse::<IpAddr>().is_ok()
            || !name.contains('.')
            || [".localhost", ".internal", ".local"].iter().any(|private| name.ends_with(private))
            || self.0.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    fn check(&self, headers: &HeaderMap) -> Result<(), String> {
        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let host = text(header::HOST).unwrap_or("localhost".into());
        if !self.include(&host) {
            return Err(format!(
                "{} is not a name of this broker; use localhost or an IP address, or add the name to \
                 advertised.listeners",
                Quoted(&host)
            ));
        }
        let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(&host));
        match text(header::ORIGIN) {
            Some(origin) if !is_own(&origin) => Err(format!("pages of {} may not use this broker", Quoted(&origin))),
            _ => Ok(()),
        }
    }
}

pub async fn refuse_other_sites(State(names): State<OwnNames>, request: Request, next: Next) -> Response {
    let mut response = match names.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => HttpError::new(StatusCode::FORBIDDEN, refusal).into_response(),
    };
    response.headers_mut().extend(PROTECTIONS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Leaves the caller's `Identity` on the request.
pub async fn authenticate(
    State(broker): State<Arc<Broker>>,
    Extension(visitor): Extension<Arc<Visitor>>,
    mut request: Request,
    next: Next,
) -> Response {
    let proof = proof(request.headers());
    let outcome = match &proof {
        Some(proof) => tokio::task::block_in_place(|| broker.identify(&visitor, Some(proof))),
        None => broker.identify(&visitor, None),
    };
    match outcome {
        Ok(identity) => {
            request.extensions_mut().insert(identity);
            next.run(request).await
        }
        Err(refusal @ Unwelcome::NoLogin) => {
            if proof.is_some() {
                let host = visitor.host;
                broker.warn_once(format!("refused an HTTP login from {host}: wrong user name, password or token"));
                let delay_ms = broker.settings().connection_failed_authentication_delay_ms.unsigned_abs();
                tokio::time::sleep(Duration::from_millis(delay_ms.into())).await;
            }
            let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="Ottla", charset="UTF-8""#)];
            (challenge, HttpError::new(StatusCode::UNAUTHORIZED, refusal)).into_response()
        }
        // With no challenge, a browser does not ask for a password that it would then send in the clear.
        Err(refusal) => HttpError::new(StatusCode::FORBIDDEN, refusal).into_response(),
    }
}

fn proof(headers: &HeaderMap) -> Option<Proof> {
    let (scheme, text) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(Proof::Token(text.into()));
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(text.trim()).ok()?).ok()?;
    let (user, password) = pair.split_once(':').filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some(Proof::Password { user: user.into(), password: password.into() })
}
