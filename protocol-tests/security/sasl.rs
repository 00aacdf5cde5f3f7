use super::*;

fn is_served(client: &mut Client) -> bool {
    client.send(12, &metadata_request(&[]));
    client.try_receive::<MetadataRequest>().is_some()
}

#[test]
fn plain_admits_only_the_right_password() {
    let broker = secured();
    let mut client = broker.client_of("SECURE");
    assert_eq!(status(client.call(3, &api_versions_request("tests")).error_code), Ok(()));
    assert_eq!(client.handshake("PLAIN").authenticate("\0ann\0ann-secret").unwrap().session_lifetime_ms, 0);
    assert!(is_served(&mut client));

    for message in ["\0ann\0bo-secret", "\0ann\0", "\0cy\0ann-secret", "bo\0ann\0ann-secret", "ann-secret", ""] {
        let mut client = broker.client_of("SECURE");
        assert_eq!(
            client.handshake("PLAIN").authenticate(message).err(),
            Some(SaslAuthenticationFailed),
            "{message:?}"
        );
        client.expect_closed();
    }
    broker.expect_log(&["wrong user name or password for 'cy'"]);
}

#[test]
fn a_listener_offers_its_own_mechanisms_and_tells_its_own_address() {
    let broker = secured();
    let mut client = broker.client_of("BRIEF");
    let reply = client.call(1, &handshake_request("SCRAM-SHA-256"));
    assert_eq!((status(reply.error_code), reply.mechanisms), (Err(UnsupportedSaslMechanism), vec![text("PLAIN")]));
    client.expect_closed();

    let port = |mut client: Client| client.call(12, &metadata_request(&[])).brokers[0].port;
    assert_ne!(port(client_as(&broker, "ann")), port(broker.client()));
}

#[test]
fn scram_admits_only_the_right_password_and_nonce() {
    let broker = secured();
    let user = format!("{} a,=", new_user());
    broker.client().set_password(&user, "sécret");
    wait_until("the user can log in", || broker.client_of("SECURE").log_in_by_scram(&user, "sécret").is_ok());
    assert_eq!(broker.client_of("SECURE").log_in_by_scram(&user, "secret"), Err(SaslAuthenticationFailed));
    assert_eq!(broker.client_of("SECURE").log_in_by_scram("nobody", "sécret"), Err(SaslAuthenticationFailed));

    let with_prefix = |prefix| {
        let mut client = broker.client_of("SECURE");
        client.handshake("SCRAM-SHA-256");
        scram(&user, "sécret", prefix, |message| Ok(client.authenticate(message)?.auth_bytes))
    };
    assert_eq!(with_prefix(|nonce| nonce).is_ok(), broker.differs(differences::DOUBLED_SCRAM_NONCE));
    assert_eq!(with_prefix(|_| "other"), Err(SaslAuthenticationFailed));
}

#[test]
fn after_the_old_handshake_messages_are_bare_frames() {
    let broker = secured();
    let user = new_user();
    broker.client().set_password(&user, "secret");
    let greet = |mechanism| {
        let mut client = broker.client_of("SECURE");
        assert_eq!(status(client.call(0, &handshake_request(mechanism)).error_code), Ok(()));
        client
    };
    let exchange = |client: &mut Client, message: &str| {
        client.send_frame(message.as_bytes());
        client.receive_frame().ok_or(SaslAuthenticationFailed)
    };

    let mut client = greet("PLAIN");
    assert_eq!(exchange(&mut client, "\0bo\0bo-secret"), Ok(Bytes::new()));
    assert!(is_served(&mut client));
    assert_eq!(exchange(&mut greet("PLAIN"), "\0bo\0x"), Err(SaslAuthenticationFailed));
    wait_until("the user can log in", || {
        let mut client = greet("SCRAM-SHA-256");
        scram(&user, "secret", |_| "", |message| exchange(&mut client, message)).is_ok() && is_served(&mut client)
    });
}

#[test]
fn a_token_lasts_until_it_expires_and_a_bad_one_is_refused_in_two_steps() {
    let broker = secured();
    let reply = broker.client_of("SECURE").handshake("OAUTHBEARER").authenticate(&token_message("ann", HOUR_MS));
    assert!((HOUR_MS / 2..=HOUR_MS).contains(&reply.unwrap().session_lifetime_ms));

    let mut client = broker.client_of("SECURE");
    let challenge = client.handshake("OAUTHBEARER").authenticate(&token_message("ann", -HOUR_MS)).unwrap();
    assert_eq!(challenge.auth_bytes, r#"{"status":"invalid_token"}"#);
    let refusal = client.call(2, &SaslAuthenticateRequest::default().with_auth_bytes("\x01".into()));
    assert_eq!(status(refusal.error_code), Err(SaslAuthenticationFailed));
    assert!(refusal.error_message.unwrap().contains("invalid_token"));
    client.expect_closed();
}

#[test]
fn requests_sent_right_behind_a_login_share_its_fate() {
    let broker = secured();
    for (password, is_right) in [("ann-secret", true), ("wrong", false)] {
        let mut client = broker.client_of("SECURE");
        client.handshake("PLAIN");
        client.send(2, &SaslAuthenticateRequest::default().with_auth_bytes(format!("\0ann\0{password}").into()));
        client.send(12, &metadata_request(&[]));
        // Closing with a request unread may take the refusal with it.
        assert_eq!(client.try_receive::<SaslAuthenticateRequest>().is_some_and(|it| it.error_code == 0), is_right);
        assert_eq!(client.try_receive::<MetadataRequest>().is_some(), is_right);
    }
}

#[test]
fn a_session_ends_unless_the_same_user_renews_it() {
    let broker = secured();
    let log_in =
        |client: &mut Client, user| client.handshake("PLAIN").authenticate(&format!("\0{user}\0{user}-secret"));
    let [mut renewing, mut changing, mut lapsing] = [(); 3].map(|()| {
        let mut client = broker.client_of("BRIEF");
        assert_eq!(log_in(&mut client, "ann").unwrap().session_lifetime_ms, 300);
        client
    });
    wait_until("the session has ended", || !is_served(&mut lapsing));
    broker.expect_log(&["Metadata without renewing its SASL session"]);

    assert_eq!(log_in(&mut renewing, "ann").unwrap().session_lifetime_ms, 300);
    assert_eq!(log_in(&mut changing, "bo").err(), Some(SaslAuthenticationFailed));
    changing.expect_closed();
}

#[test]
fn a_renewed_session_goes_on_serving() {
    let broker = secured();
    let mut client = client_as(&broker, "ann");
    client.handshake("OAUTHBEARER").authenticate(&token_message("ann", HOUR_MS)).unwrap();
    assert!(is_served(&mut client));

    let mut client = broker.client_of("SECURE");
    client.handshake("PLAIN").authenticate("\0ann\0ann-secret").unwrap();
    let is_allowed = client.call(1, &handshake_request("PLAIN")).error_code == 0;
    assert_eq!(is_allowed, broker.differs(differences::SECOND_LOGIN));
}

#[test]
fn nothing_is_served_halfway_through_a_login_and_frames_before_it_are_small() {
    let broker = secured();
    let mut client = broker.client_of("SECURE");
    client.handshake("PLAIN").send(12, &metadata_request(&[]));
    // Kafka sends an empty reply first.
    assert!(client.try_receive::<MetadataRequest>().is_none_or(|reply| reply.brokers.is_empty()));
    client.expect_closed();

    let mut client = broker.client_of("SECURE");
    client.send_bytes(&1_000_000_i32.to_be_bytes());
    client.expect_closed();
    broker.expect_log(&["1000000 bytes, over sasl.server.max.receive.size"]);
}

#[test]
fn passwords_are_neither_described_nor_logged() {
    let mut broker = Broker::own(secure_launch());
    let mut client = broker.client();
    let described = client.call(4, &describe_configs_request(&Resource::broker("1")).with_include_synonyms(true));
    let jaas = described.results[0].configs.iter().find(|it| it.name == *"listener.name.secure.plain.sasl.jaas.config");
    assert!(jaas.unwrap().is_sensitive && !format!("{described:?}").contains("-secret"));

    broker.client_of("SECURE").handshake("PLAIN").authenticate("\0ann\0bo-secret").unwrap_err();
    broker.expect_log(&["wrong user name or password"]);
    assert!(!broker.process().log().concat().contains("-secret"));
}
