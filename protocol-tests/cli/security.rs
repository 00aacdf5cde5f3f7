//! The command line as a client of protected listeners.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use super::*;

/// Lists topics with `properties`, which are separated by newlines, in a file, and tries them on HTTP too.
fn list(broker: &Broker, properties: &str, options: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, properties).unwrap();
    let settings = format!("-F {} {options}", file.path().display());
    let (listed, examined) =
        (run(broker, &format!("topics list {settings}")), run(broker, &format!("doctor --clear {settings}")));
    assert_eq!(listed.status, examined.status, "HTTP takes the same settings: {examined:?}");
    listed
}

#[test]
fn each_password_mechanism_logs_in_under_either_clients_names() {
    let broker = Broker::ottla(&["--user", "al=ice:s3,cret"]);
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        let java = format!(
            "\u{feff}security.protocol = SASL_PLAINTEXT\r\nacks=all\r\nsasl.mechanism={mechanism} \r\n\
             sasl.jaas.config=some.LoginModule required \\\r\n  username=\"al=ice\" password=\"s3,cret\";\r\n"
        );
        let librdkafka = format!("security.protocol=sasl_plaintext\nsasl.mechanisms={mechanism}\nsasl.username=al=ice");
        list(&broker, &java, "").ok();
        list(&broker, &librdkafka, "-X sasl.password=s3,cret").ok();
        let refused = list(&broker, &java, "-X sasl.password=wrong-secret");
        assert!(!refused.stderr.contains("wrong-secret"), "{refused:?}");
        refused.fails(1, &["cannot log in"]);
    }
    run(&broker, "topics list").fails(3, &["If it demands a login"]);
    list(&broker, "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI", "")
        .fails(1, &["use PLAIN, SCRAM-SHA-256"]);
    list(&broker, "sasl.username=alice", "").fails(1, &["also need security.protocol"]);
}

#[test]
fn a_mistyped_property_is_refused_without_showing_its_value() {
    let refused = Ran::feed(spawn(&mut command("topics list -X sasl.pasword=my-secret")), b"");
    assert!(!refused.stderr.contains("my-secret"), "{refused:?}");
    refused.fails(2, &["the nearest is sasl.password"]);
}

#[test]
fn an_unsecured_token_names_its_principal() {
    let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";
    let broker = Broker::ottla(&[
        "--set=listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT",
        "--set=sasl.enabled.mechanisms=OAUTHBEARER",
        &format!(
            "--set=listener.name.plaintext.oauthbearer.sasl.jaas.config={module} unsecuredValidatorRequiredScope=\"b\";"
        ),
    ]);
    let bearer = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n";
    let claims = r#"unsecuredLoginStringClaim_sub="al" unsecuredLoginListClaim_scope="|a|b""#;
    list(&broker, &format!("{bearer}sasl.jaas.config={module} {claims};"), "").ok();
    list(&broker, &format!("{bearer}sasl.oauthbearer.config=principal=al scope=a,b"), "").ok();
    list(&broker, &format!("{bearer}sasl.oauthbearer.config=principal=al"), "").fails(1, &["cannot log in"]);
    let plain = "-X sasl.mechanism=PLAIN -X sasl.username=a -X sasl.password=b";
    list(&broker, bearer, plain).fails(1, &["its mechanisms are [OAUTHBEARER]"]);
}

struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: TempDir,
}

impl Authority {
    fn new() -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap();
        Self { issuer, folder: TempDir::new().unwrap() }
    }

    fn file(&self, content: &str) -> String {
        let path = self.folder.path().join(name("file"));
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// A key and its certificate, in PEM.
    fn issue(&self, common_name: &str, alternative_names: &[&str]) -> [String; 2] {
        let mut parameters =
            CertificateParams::new(Vec::from_iter(alternative_names.iter().map(ToString::to_string))).unwrap();
        parameters.distinguished_name.push(DnType::CommonName, common_name);
        let key = KeyPair::generate().unwrap();
        [key.serialize_pem(), parameters.signed_by(&key, &self.issuer).unwrap().pem()]
    }

    fn broker(&self, key_pair: [String; 2], client_auth: &str) -> Broker {
        Broker::ottla(&[
            "--set=listener.security.protocol.map=PLAINTEXT:SSL",
            &format!("--set=ssl.keystore.location={}", self.file(&key_pair.concat())),
            &format!("--set=ssl.truststore.location={}", self.file(&self.issuer.pem())),
            &format!("--set=ssl.client.auth={client_auth}"),
        ])
    }

    fn trusted(&self) -> String {
        format!(
            "security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location={}\n",
            self.file(&self.issuer.pem())
        )
    }
}

#[test]
fn a_brokers_issuer_and_name_are_checked_unless_that_is_turned_off() {
    let (authority, stranger) = (Authority::new(), Authority::new());
    let any_name = "-X ssl.endpoint.identification.algorithm=";
    for (common_name, alternative_names, is_named) in [
        ("broker", &["localhost"][..], true),
        ("localhost", &[], true),
        ("localhost", &["elsewhere"], false),
        ("elsewhere", &[], false),
    ] {
        let broker = authority.broker(authority.issue(common_name, alternative_names), "none");
        let checked = list(&broker, &authority.trusted(), "");
        assert_eq!(checked.status == 0, is_named, "{common_name} {alternative_names:?} {checked:?}");
        list(&broker, &authority.trusted(), any_name).ok();
        list(&broker, &stranger.trusted(), any_name).fails(1, &["TLS with", "ssl.truststore.location"]);
        list(&broker, &stranger.trusted(), "-X enable.ssl.certificate.verification=false").ok();
    }
}

#[test]
fn a_client_certificate_is_given_in_either_clients_way_and_records_flow() {
    let authority = Authority::new();
    let broker = authority.broker(authority.issue("localhost", &[]), "required");
    let [key, certificate] = authority.issue("alice", &[]);
    list(&broker, &authority.trusted(), "").fails(1, &["TLS with", "key store"]);
    list(
        &broker,
        &authority.trusted(),
        &format!("-X ssl.keystore.location={}", authority.file(&(key.clone() + &certificate))),
    )
    .ok();
    run(&broker, "topics list").fails(3, &["security.protocol"]);

    let [trust, key, certificate] = [authority.issuer.pem(), key, certificate].map(|pem| authority.file(&pem));
    let librdkafka = format!(
        "-X security.protocol=ssl -X ssl.ca.location={trust} -X ssl.key.location={key} -X ssl.certificate.location={certificate}"
    );
    let lines = format!("{}\n", "x".repeat(999)).repeat(3000);
    pipe(&broker, &format!("produce large {librdkafka}"), &lines).ok();
    assert!(run(&broker, &format!("consume large {librdkafka}")).ok() == lines);
}

#[test]
fn over_http_a_certificate_is_its_user_and_nothing_less_gets_in() {
    let (authority, stranger) = (Authority::new(), Authority::new());
    let mut broker = Broker::ottla(&[
        "--set=listener.security.protocol.map=PLAINTEXT:SSL",
        &format!("--set=ssl.keystore.location={}", authority.file(&authority.issue("localhost", &[]).concat())),
        &format!("--set=ssl.truststore.location={}", authority.file(&authority.issuer.pem())),
        "--set=ssl.client.auth=required",
        "--set=authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "--set=super.users=User:CN=admin",
    ]);
    let url = broker.process().console().to_owned();
    let address = url.strip_prefix("https://").unwrap();
    // A client that says nothing holds up nobody's handshake.
    let _silent = std::net::TcpStream::connect(address).unwrap();
    let doctor = |settings: &str| {
        run(&broker, &format!("doctor --http {url} -F {} {settings}", authority.file(&authority.trusted())))
    };
    let holding = |issuer: &Authority, user| {
        format!("-X ssl.keystore.location={}", issuer.file(&issuer.issue(user, &[]).concat()))
    };

    assert_eq!(doctor(&holding(&authority, "admin")).ok(), "No findings.\n");
    doctor(&holding(&authority, "guest")).fails(1, &["Describe"]);
    doctor(&holding(&stranger, "admin")).fails(3, &["HTTP API"]);
    doctor("").fails(1, &["needs a client certificate"]);
    run(&broker, &format!("doctor --http {address}")).fails(1, &["needs a client certificate"]);
    run(&broker, &format!("doctor --http {url}")).fails(1, &["needs TLS settings"]);
}

#[test]
fn over_http_a_password_is_not_enough_where_its_listener_also_wants_a_certificate() {
    let authority = Authority::new();
    let mut broker = Broker::ottla(&[
        "--user=ann:secret",
        "--set=listener.security.protocol.map=PLAINTEXT:SASL_SSL",
        &format!("--set=ssl.keystore.location={}", authority.file(&authority.issue("localhost", &[]).concat())),
        &format!("--set=ssl.truststore.location={}", authority.file(&authority.issuer.pem())),
        "--set=listener.name.plaintext.ssl.client.auth=required",
    ]);
    let login = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=ann\nsasl.password=secret";
    let doctor =
        format!("doctor --http {} -F {}", broker.process().console(), authority.file(&(authority.trusted() + login)));
    let key = format!("-X ssl.keystore.location={}", authority.file(&authority.issue("ann", &[]).concat()));
    run(&broker, &doctor).fails(1, &["needs a client certificate"]);
    run(&broker, &format!("{doctor} {key} -X sasl.password=wrong")).fails(1, &["name and password"]);
    run(&broker, &format!("{doctor} {key}")).ok();
}

#[test]
fn settings_that_ask_for_protection_never_give_plaintext() {
    let broker = Broker::ottla(&[]);
    for property in
        ["ssl.ca.pem=a", "ssl.key.location=a", "ssl.keystore.key=a", "sasl.oauthbearer.config=a", "ssl.protocol=TLS"]
    {
        list(&broker, property, "").fails(1, &["also need security.protocol"]);
        list(&broker, property, "-X security.protocol=PLAINTEXT").ok();
    }
    let at =
        |listener| Ran::feed(spawn(&mut command(&format!("topics list -b {listener}://{}", broker.address()))), b"");
    for listener in ["SSL", "sasl_ssl", "SASL_PLAINTEXT"] {
        at(listener).fails(1, &["also needs security.protocol"]);
    }
    at("PLAINTEXT").ok();
}
