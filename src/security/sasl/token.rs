//! OAUTHBEARER (RFC 7628) with Kafka's unsecured tokens. They carry no signature, so anybody can claim any name.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Map, Value};

use crate::security::scram::split_header;

pub struct TokenRules {
    user_claim: String,
    scope_claim: String,
    required_scopes: Vec<String>,
    clock_skew_ms: i64,
}

pub struct Token {
    pub user: String,
    pub expires_ms: i64,
}

impl TokenRules {
    /// These ask for signed tokens.
    pub const UNSUPPORTED: [&str; 3] = [
        "sasl.oauthbearer.jwks.endpoint.url",
        "sasl.oauthbearer.expected.audience",
        "sasl.oauthbearer.expected.issuer",
    ];

    pub fn read(options: BTreeMap<&String, &String>) -> Self {
        let option = |name: &str, default: &str| {
            let given = options.get(&format!("unsecuredValidator{name}")).map(|value| value.trim());
            given.filter(|value| !value.is_empty()).unwrap_or(default).to_owned()
        };
        Self {
            user_claim: option("PrincipalClaimName", "sub"),
            scope_claim: option("ScopeClaimName", "scope"),
            required_scopes: option("RequiredScope", "").split_whitespace().map(String::from).collect(),
            clock_skew_ms: option("AllowableClockSkewMs", "0").parse().unwrap_or(0),
        }
    }

    /// Judges a client's first message. An error says what is wrong with the token.
    pub fn check(&self, message: &str, now_ms: i64) -> Result<Token, &'static str> {
        let (authorization_id, pairs) = split_header(message).ok_or("its message is malformed")?;
        let credentials = pairs.split('\x01').find_map(|pair| pair.strip_prefix("auth=")?.split_once(' '));
        let (_, token) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or("it is missing")?;
        self.check_token(token, authorization_id.as_deref(), now_ms)
    }

    pub fn check_token(&self, token: &str, authorization_id: Option<&str>, now_ms: i64) -> Result<Token, &'static str> {
        let claims = unsigned_claims(token.trim()).ok_or("only unsigned tokens, with alg none, are accepted")?;

        let user = claims.get(&self.user_claim).and_then(Value::as_str).filter(|user| !user.trim().is_empty());
        let user = user.ok_or("it names no user")?;
        let time_ms = |claim: &str| claims.get(claim).and_then(Value::as_f64).map(|seconds| (seconds * 1000.0) as i64);
        let expires_ms = time_ms("exp").ok_or("it has no exp claim")?;
        let scopes: Vec<_> = match claims.get(&self.scope_claim) {
            Some(Value::Array(scopes)) => scopes.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).unwrap_or_default().split_whitespace().collect(),
        };
        if expires_ms <= now_ms.saturating_sub(self.clock_skew_ms) {
            Err("it has expired")
        } else if time_ms("iat").is_some_and(|issued_ms| issued_ms > now_ms.saturating_add(self.clock_skew_ms)) {
            Err("it was issued in the future")
        } else if !self.required_scopes.iter().all(|scope| scopes.contains(&scope.as_str())) {
            Err("it lacks a required scope")
        } else if authorization_id.is_some_and(|id| id != user) {
            Err("it is not for the authorization id")
        } else {
            Ok(Token { user: user.into(), expires_ms })
        }
    }
}

fn unsigned_claims(token: &str) -> Option<Map<String, Value>> {
    let object = |part: &str| -> Option<Map<_, _>> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok()?).ok()
    };
    let (header, claims) = token.strip_suffix('.').unwrap_or(token).split_once('.')?;
    if object(header)?.get("alg")? == "none" { object(claims) } else { None }
}
