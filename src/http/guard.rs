//! Keeps out other sites' pages, and people without a password where the broker asks for one.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{StatusCode, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{HttpError, Peer};
use crate::broker::{Broker, Identity};
use crate::model::Quoted;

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

/// Leaves the caller's [`Identity`] on the request.
pub async fn authenticate(
    State(broker): State<Arc<Broker>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    let Some(identity) = identify(&broker, request.headers(), peer.address.ip().to_canonical()).await else {
        let refusal =
            HttpError::new(StatusCode::UNAUTHORIZED, "this broker needs the name and password of a SASL user");
        return ([(header::WWW_AUTHENTICATE, r#"Basic realm="Ottla", charset="UTF-8""#)], refusal).into_response();
    };
    request.extensions_mut().insert(identity);
    next.run(request).await
}

async fn identify(broker: &Broker, headers: &HeaderMap, host: IpAddr) -> Option<Identity> {
    if !broker.demands_authentication() {
        return Some(Identity::anonymous(host));
    }
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = pair.split_once(':').filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let identity = tokio::task::block_in_place(|| broker.check_password(user, password, host));
    if identity.is_none() {
        broker.warn_once(format!("refused an HTTP login from {host}: wrong user name or password"));
        let delay_ms = broker.settings().connection_failed_authentication_delay_ms.unsigned_abs();
        tokio::time::sleep(Duration::from_millis(delay_ms.into())).await;
    }
    identity
}
