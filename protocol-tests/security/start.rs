//! Starting from a file, variables and flags. These start Ottla whichever broker is under test.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

/// The error of a start that must fail, and must leave nothing behind.
#[track_caller]
fn refusal(settings: &str) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("server.properties"), settings.replace("; ", "\n")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ottla"));
    // A start that gets further than it should fails on this topic, instead of serving for ever.
    command.args(["serve", "server.properties", "--listen=localhost:0", "--topic=.."]);
    let output = command.current_dir(&folder).output().unwrap();
    assert!(!output.status.success() && fs::read_dir(&folder).unwrap().count() == 1, "{settings}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn protection_that_cannot_be_given_stops_the_start() {
    let [sasl, ssl] = ["listeners=SASL_PLAINTEXT://:1; sasl.enabled.mechanisms", "listeners=SSL://:1"];
    for (settings, expected) in [
        ("authorizer.class.name=com.example.Ldap".into(), "authorizer.class.name is 'com.example.Ldap'"),
        ("principal.builder.class=a.B".into(), "principal.builder.class is 'a.B'"),
        ("create.topic.policy.class.name=a.B".into(), "create.topic.policy.class.name is 'a.B'"),
        ("listeners=OUTER://:1".into(), "use a list that maps 'OUTER' to PLAINTEXT"),
        ("advertised.listeners=SASL_SSL://a:1".into(), "line 1: advertised.listeners cannot be"),
        ("listeners=SASL_PLAINTEXT://:1".into(), "SASL needs a mechanism"),
        (format!("{sasl}=GSSAPI"), "sasl.enabled.mechanisms has 'GSSAPI'"),
        (format!("{sasl}=PLAIN"), "listener.name.sasl_plaintext.plain.sasl.jaas.config"),
        (format!("{sasl}=PLAIN; sasl.jaas.config=a.B required user_a=\"secret"), "expected a closing quote"),
        (
            format!("{sasl}=PLAIN; listener.name.sasl_plaintext.plain.sasl.server.callback.handler.class=a.B"),
            "is 'a.B'",
        ),
        (format!("{sasl}=OAUTHBEARER; sasl.oauthbearer.jwks.endpoint.url=file:/keys"), "jwks.endpoint.url is"),
        (ssl.into(), "listener SSL: TLS needs a certificate"),
        (format!("{ssl}; ssl.keystore.location=absent.jks"), "cannot use ssl.keystore.location 'absent.jks'"),
        (format!("{ssl}; ssl.keystore.location=server.properties"), "it holds no private key"),
    ] {
        let error = refusal(&settings);
        assert!(error.contains(expected) && !error.contains("secret"), "{settings}: {error}");
    }
}

#[test]
fn a_folder_of_kafkas_own_is_refused_untouched() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("meta.properties"), "version=1\n").unwrap();
    assert!(refusal(&format!("log.dirs={}", folder.path().display())).contains("run ottla dump"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_user_on_the_command_line_closes_every_listener_to_strangers() {
    let broker = Broker::ottla(&[
        "--user",
        "ann:se:cret",
        "--set=listeners=PLAINTEXT://:0,B://localhost:0",
        "--set=listener.security.protocol.map=B:PLAINTEXT",
    ]);
    for connect in [Broker::client, |broker: &Broker| broker.client_of("B")] {
        let mut stranger = connect(&broker);
        stranger.send(12, &metadata_request(&[]));
        stranger.expect_closed();
        assert!(connect(&broker).handshake("PLAIN").authenticate("\0ann\0se:cret").is_ok());
        assert_eq!(connect(&broker).log_in_by_scram("ann", "se:cret"), Ok(()));
    }
    broker.expect_log(&["it sent Metadata without logging in"]);
}

#[test]
fn the_variables_of_an_image_count_only_when_asked_for() {
    let folder = TempDir::new().unwrap();
    let jaas = folder.path().join("jaas.conf");
    fs::write(&jaas, format!("KafkaServer {{\r\n  {PLAIN_USERS}\r\n}};\r\n")).unwrap();
    let options = format!("-Xmx1G -Djava.security.auth.login.config={}", jaas.display());
    let launch = Launch::new(Kind::Ottla).environment(&[
        ("CLUSTER_ID", "MkU3OEVBNTcwNTJENDM2Qk"),
        ("KAFKA_BROKER_ID", "7"),
        ("KAFKA_LISTENERS", "PLAINTEXT://:0,TC-0://localhost:0,CONTROLLER://:9093"),
        ("KAFKA_ADVERTISED_LISTENERS", "PLAINTEXT://kafka:29092,TC-0://example.test:1234"),
        ("KAFKA_LISTENER_SECURITY_PROTOCOL_MAP", "PLAINTEXT:PLAINTEXT,TC-0:SASL_PLAINTEXT,CONTROLLER:SSL"),
        ("KAFKA_SASL_ENABLED_MECHANISMS", "PLAIN"),
        ("KAFKA_OPTS", &options),
        ("KAFKA_ZOOKEEPER_CONNECT", "zookeeper:2181"),
        ("KAFKA_CREATE_TOPICS", "orders:3:1,users:1:3:compact"),
    ]);
    let everything = MetadataRequest::default().with_topics(None);
    let unasked = Broker::own(launch.clone()).client().call(12, &everything);
    assert_eq!((unasked.brokers[0].node_id.0, unasked.topics.len()), (1, 0));

    let broker = Broker::own(launch.flags(&["--kafka-env"]));
    broker.expect_log(&["these settings have no effect here: zookeeper.connect"]);
    let mut client = broker.client_of("TC-0");
    client.handshake("PLAIN").authenticate("\0bo\0bo-secret").unwrap();
    let reply = client.call(12, &everything);
    let node = &reply.brokers[0];
    assert_eq!((node.node_id.0, node.host.as_str(), node.port), (7, "example.test", 1234));
    assert_eq!(reply.cluster_id.as_deref(), Some("MkU3OEVBNTcwNTJENDM2Qk"));
    assert_eq!(client.describe_topic("orders").partitions.len(), 3);
    let users = Resource { kind: Resource::TOPIC, name: text("users") };
    assert_eq!(client.config(&users, "cleanup.policy").unwrap().value.as_deref(), Some("compact"));
}

#[test]
fn the_advertised_address_can_change_while_running_but_protection_cannot() {
    let broker = Broker::ottla(&[]);
    let alter = |key, value| broker.client().alter(&Resource::broker("1"), &[Alter::Set(key, value)]);
    assert_eq!(alter("advertised.listeners", "PLAINTEXT://mapped:49153"), Ok(()));
    let node = broker.client().call(12, &metadata_request(&[])).brokers.remove(0);
    assert_eq!((node.host.as_str(), node.port), ("mapped", 49153));
    assert!(alter("listener.name.plaintext.ssl.client.auth", "required").is_err());
}
