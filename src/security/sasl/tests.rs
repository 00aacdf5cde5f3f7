use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::*;
use crate::config::Settings;
use crate::model::Now;
use crate::security::scram::ClientExchange;

const NOW_S: i64 = 1_000_000;

fn offer(settings: &[(&str, &str)]) -> Arc<Sasl> {
    let all = [("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER")];
    let settings = Settings::from_pairs(all.iter().chain(settings).copied()).unwrap();
    let users = Users::from_iter([User { name: "ann".into(), password: "secret".into() }]);
    Arc::new(Sasl::read(&settings.of_listener("a"), &JaasFile::new(), &users).unwrap())
}

fn session(sasl: &Arc<Sasl>, mechanism: &str) -> Session {
    let mut session = Session::new(Arc::clone(sasl));
    session.choose(mechanism, false).unwrap();
    session
}

fn send(session: &mut Session, message: impl AsRef<[u8]>) -> Result<Answer, SaslError> {
    session.receive(message.as_ref(), |_, _| None, Now { instant: Instant::now(), wall_ms: NOW_S * 1000 })
}

fn token(header: &str, claims: &str) -> String {
    format!("n,,\x01auth=Bearer {}.{}.\x01\x01", URL_SAFE_NO_PAD.encode(header), URL_SAFE_NO_PAD.encode(claims))
}

fn damaged(message: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let (mut bytes, place) = (message.as_bytes().to_vec(), random.usize(..message.len()));
    let other = random.choice(*b"\0\x01,=.aA1 \xc3\xff").unwrap();
    match random.u8(..4) {
        0 => bytes.truncate(place),
        1 => _ = bytes.remove(place),
        2 => bytes.insert(place, other),
        _ => bytes[place] = other,
    }
    bytes
}

#[test]
fn the_clients_side_of_scram_logs_in_and_checks_the_server() {
    for hash in Hash::ALL {
        let (mut server, mut client) =
            (session(&offer(&[]), hash.mechanism()), ClientExchange::new(hash, "ann", "secret"));
        let challenge = send(&mut server, client.first()).unwrap().message;
        assert!(!server.is_valid(Instant::now()));
        let answer = send(&mut server, client.last(&challenge).unwrap()).unwrap();
        assert_eq!((answer.user.as_deref(), client.verify(&answer.message)), (Some("ann"), Ok(())));
        assert!(client.verify("v=AAAA").is_err());
    }
}

#[test]
fn a_token_must_meet_the_validators_options() {
    let options = r#"a.OAuthBearerLoginModule required unsecuredValidatorPrincipalClaimName="who"
        unsecuredValidatorRequiredScope="kafka" unsecuredValidatorAllowableClockSkewMs="5000";"#;
    let sasl = offer(&[("listener.name.a.oauthbearer.sasl.jaas.config", options)]);
    let user = |algorithm: &str, claims: &str| {
        let message = token(&format!(r#"{{"alg":"{algorithm}"}}"#), &format!("{{{claims}}}"));
        send(&mut session(&sasl, "OAUTHBEARER"), message).unwrap().user
    };
    let good = r#""who":"bo","scope":["x","kafka"],"exp":999996.5"#;
    assert_eq!(user("none", good).as_deref(), Some("bo"));
    assert_eq!(user("RS256", good), None);
    for (old, new) in [("who", "sub"), ("kafka", "y"), ("996.5", "995"), ("exp", "e"), (".5", r#","iat":1000006"#)] {
        assert_eq!(user("none", &good.replace(old, new)), None, "{old} as {new}");
    }
}

#[test]
fn no_damaged_message_logs_in_by_password_and_none_causes_a_panic() {
    let (sasl, mut random) = (offer(&[]), fastrand::Rng::with_seed(1));
    let token = token(r#"{"alg":"none"}"#, r#"{"sub":"ann","iat":-1e300,"exp":1e300}"#);
    for _ in 0..2000 {
        let (message, mut plain) = (damaged("\0ann\0secret", &mut random), session(&sasl, "PLAIN"));
        assert_eq!(send(&mut plain, &message).is_ok(), message == b"\0ann\0secret");
        assert_eq!(plain.has_logged_in(), message == b"\0ann\0secret");

        _ = send(&mut session(&sasl, "OAUTHBEARER"), damaged(&token, &mut random));

        let mut scram = session(&sasl, "SCRAM-SHA-256");
        if let Ok(challenge) = send(&mut scram, damaged("n,a=ann,n=ann,r=abc,x=y", &mut random)) {
            let guess = format!("c=biws,{},p={}=", challenge.message.split(',').next().unwrap(), "A".repeat(43));
            assert!(send(&mut scram, damaged(&guess, &mut random)).is_err());
        }
        assert!(!scram.has_logged_in());

        let module = damaged(r#"S { a.B required /* c */ user_é="a\"b" d='e'; };"#, &mut random);
        _ = jaas::parse_file(&String::from_utf8_lossy(&module));
    }
}
