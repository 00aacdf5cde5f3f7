use std::fs;

use tempfile::TempDir;

use super::*;

const FILE: &str = "# A broker\nnum.partitions=3\nauto.create.topics.enable=false\nbroker.rack=Malmö\n\
                    listeners=A://:1,B://b:2\nlistener.security.protocol.map=A:PLAINTEXT,B:SASL_SSL\n";

fn from_file(bytes: impl AsRef<[u8]>) -> Result<Sources, SourceError> {
    let (folder, mut sources) = (TempDir::new().unwrap(), Sources::default());
    let path = folder.path().join("server.properties");
    fs::write(&path, bytes).unwrap();
    sources.add_file(&path).map(|()| sources)
}

fn with_variables(mut sources: Sources, variables: &[(&str, &str)]) -> Result<Sources, SourceError> {
    sources.add_environment(variables.iter().map(|&(name, value)| (name.into(), value.into()))).map(|()| sources)
}

fn from_variables(variables: &[(&str, &str)]) -> Sources {
    with_variables(Sources::default(), variables).unwrap()
}

/// Each listener's name, protocol and address, and the address that it advertises.
fn listeners(sources: &Sources) -> Vec<String> {
    let settings = sources.settings().unwrap();
    let describe = |listener: &crate::config::ListenerConfig| {
        let told = settings.advertised(&listener.name).map(|told| format!(" as {told}")).unwrap_or_default();
        format!("{} {} {}{told}", listener.name, listener.protocol.name(), listener.bind)
    };
    settings.client_listeners(None).unwrap().iter().map(describe).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let without_comment = FILE.split_once('\n').unwrap().1;
    let variants: [Vec<u8>; 9] = [
        FILE.into(),
        FILE.replace('\n', "\r\n").into(),
        format!("\u{feff}{without_comment}").into(),
        format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        FILE.trim_end().into(),
        FILE.replace('\n', " \t\n\n  ").replace('=', " = ").into(),
        FILE.replace(',', ", \\\r\n    ").into(),
        FILE.replace("false", "FALSE").replace("B:SASL_SSL", "b:sasl_ssl").replace('ö', "\\u00f6").into(),
        format!("num.partitions: 9\n! another comment\n{FILE}").into(),
    ];
    for bytes in variants {
        let sources = from_file(&bytes).unwrap();
        let settings = sources.settings().unwrap();
        let read = (settings.num_partitions, settings.auto_create_topics_enable, settings.broker_rack.as_deref());
        assert_eq!(read, (3, false, Some("Malmö")), "{}", String::from_utf8_lossy(&bytes));
        assert_eq!(listeners(&sources), ["A PLAINTEXT 0.0.0.0:1", "B SASL_SSL b:2"]);
    }
}

#[test]
fn flags_override_variables_which_override_the_file() {
    let file = from_file("num.partitions=1\nnode.id=1\nbroker.rack=file\nlisteners=PLAINTEXT://a:1").unwrap();
    let mut sources = with_variables(file, &[("KAFKA_NUM_PARTITIONS", "2"), ("KAFKA_NODE_ID", "2")]).unwrap();
    sources.add_flag("num.partitions", "3").unwrap();
    let settings = sources.settings().unwrap();
    assert_eq!((settings.num_partitions, settings.node_id, settings.broker_rack.as_deref()), (3, 2, Some("file")));
    assert_eq!(listeners(&sources), ["PLAINTEXT PLAINTEXT a:1"]);
}

#[test]
fn a_bad_value_is_named_with_where_it_came_from() {
    let error = |sources: Sources| sources.settings().unwrap_err().to_string();
    let in_file = error(from_file("\n\nnum.partitions=many").unwrap());
    assert!(in_file.contains("server.properties, line 3: num.partitions cannot be 'many'"), "{in_file}");
    let in_variable = error(from_variables(&[("KAFKA_CFG_LISTENERS", "localhost:9092")]));
    assert!(in_variable.starts_with("KAFKA_CFG_LISTENERS: listeners cannot be 'localhost:9092'"), "{in_variable}");
    let escape = from_file("a=b\nlog.dirs=C:\\users").err().unwrap().to_string();
    assert!(escape.contains("line 2") && escape.ends_with(r"backslash itself as \\"), "{escape}");
}

#[test]
fn only_a_flag_must_name_a_known_key_and_what_changes_nothing_is_listed() {
    let mut sources = from_variables(&[
        ("KAFKA_CONFLUENT_LICENSE", "x"),
        ("KAFKA_HEAP_OPTS", "-Xmx1G"),
        ("KAFKA_NUM_IO_THREADS", "8"),
        ("KAFKA_LOG_RETENTION_HOURS", "1"),
        ("KAFKA_LISTENERS", "SASL_HOST://:9092"),
        ("KAFKA_LISTENER_SECURITY_PROTOCOL_MAP", "SASL_HOST:SASL_PLAINTEXT"),
        ("KAFKA_LISTENER_NAME_SASL__HOST_SCRAM___SHA___256_SASL_JAAS_CONFIG", "x"),
        ("KAFKA_LOG_RETENTION_BYTES", ""),
        ("HOME", "/root"),
    ]);
    assert_eq!(sources.without_effect(), ["confluent.license", "heap.opts", "num.io.threads"]);
    let settings = sources.settings().unwrap();
    assert_eq!(settings.of_listener("SASL_HOST").of_mechanism("SCRAM-SHA-256").get("sasl.jaas.config"), Some("x"));
    assert!(sources.add_flag("confluent.license", "x").is_err());

    let broken_key = from_file("ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIEvQ\nMIIBAD\n").unwrap();
    assert_eq!(broken_key.without_effect(), ["(a line that is no property)"]);
}

#[test]
fn a_container_listens_on_every_interface_at_the_ports_that_it_advertises() {
    assert_eq!(listeners(&from_variables(&[("KAFKA_PORT", "tcp://10.0.0.1:9")])), ["PLAINTEXT PLAINTEXT 0.0.0.0:9092"]);
    let confluent = from_variables(&[
        ("KAFKA_ADVERTISED_LISTENERS", "PLAINTEXT://kafka:29092,PLAINTEXT_HOST://localhost:9092"),
        ("KAFKA_LISTENER_SECURITY_PROTOCOL_MAP", "PLAINTEXT:SSL,PLAINTEXT_HOST:PLAINTEXT"),
    ]);
    assert_eq!(
        listeners(&confluent),
        ["PLAINTEXT SSL 0.0.0.0:29092 as kafka:29092", "PLAINTEXT_HOST PLAINTEXT 0.0.0.0:9092 as localhost:9092"]
    );
    let wurstmeister = from_variables(&[
        ("KAFKA_BROKER_ID", "-1"),
        ("KAFKA_ADVERTISED_HOST_NAME", "h"),
        ("KAFKA_ADVERTISED_PORT", "7"),
    ]);
    assert_eq!(listeners(&wurstmeister), ["PLAINTEXT PLAINTEXT 0.0.0.0:9092 as h:7"]);
}

#[test]
fn secrets_are_read_from_the_files_and_lists_that_the_images_use() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("creds"), "secret\r\n").unwrap();
    fs::write(folder.path().join("kafka.truststore.jks"), "").unwrap();
    let sources = from_variables(&[
        ("OTTLA_SECRETS_DIR", folder.path().to_str().unwrap()),
        ("KAFKA_SSL_KEYSTORE_FILENAME", "broker.jks"),
        ("KAFKA_SSL_KEY_CREDENTIALS", "creds"),
        ("KAFKA_CERTIFICATE_PASSWORD", "other"),
        ("KAFKA_CFG_NODE_ID", "0"),
        ("KAFKA_CFG_LISTENERS", "INNER://:9092,OUTER://:9093"),
        ("KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP", "INNER:SSL,OUTER:SSL"),
        ("KAFKA_TLS_INNER_CLIENT_AUTH", "none"),
        ("KAFKA_CLIENT_USERS", "ann,bo"),
        ("KAFKA_CLIENT_PASSWORDS", "1;2"),
    ]);
    assert_eq!(sources.get("ssl.keystore.location"), folder.path().join("broker.jks").to_str());
    assert_eq!(sources.get("ssl.truststore.location"), folder.path().join("kafka.truststore.jks").to_str());
    assert_eq!(
        [sources.get("ssl.key.password"), sources.get("ssl.keystore.password")],
        [Some("secret"), Some("other")]
    );
    let settings = sources.settings().unwrap();
    let demands = ["INNER", "OUTER"].map(|listener| settings.of_listener(listener).get("ssl.client.auth"));
    assert_eq!(demands, [Some("none"), Some("required")]);
    assert!(sources.without_effect().iter().all(|key| !key.contains("client.auth")));
    assert_eq!(sources.users, [("ann".into(), "1".into()), ("bo".into(), "2".into())]);
    assert!(with_variables(Sources::default(), &[("KAFKA_CLIENT_USERS", "ann")]).is_err());
    assert!(with_variables(Sources::default(), &[("KAFKA_CREATE_TOPICS", "orders:many:1")]).is_err());
}

#[test]
fn bitnamis_stores_demand_client_certificates_whatever_the_trust_store_is_called() {
    let folder = TempDir::new().unwrap();
    for name in ["kafka.keystore.jks", "kafka.keystore.pem", "kafka.keystore.key"] {
        fs::write(folder.path().join(name), name).unwrap();
    }
    let read = |more: &[(&str, &str)]| {
        let sources = from_variables(&[&[("OTTLA_SECRETS_DIR", folder.path().to_str().unwrap())], more].concat());
        ["ssl.client.auth", "ssl.truststore.location", "ssl.keystore.key"]
            .map(|key| sources.get(key).unwrap_or("-").to_owned())
    };
    assert_eq!(read(&[("KAFKA_TLS_TRUSTSTORE_FILE", "/certs/own.jks")]), ["required", "/certs/own.jks", "-"]);
    assert_eq!(read(&[("KAFKA_TLS_TYPE", "PEM")]), ["required", "-", "kafka.keystore.key"]);
    assert_eq!(read(&[("KAFKA_TLS_CLIENT_AUTH", "none")]), ["none", "-", "-"]);

    let own = from_variables(&[("KAFKA_CFG_LISTENER_NAME_SASL_SSL_SSL_CLIENT_AUTH", "required")]).settings().unwrap();
    assert_eq!(own.of_listener("SASL_SSL").own("ssl.client.auth"), Some("required"));
}

#[test]
fn a_client_of_a_published_port_is_told_localhost_and_a_neighbour_the_address_that_it_used() {
    let gateway = u32::from_ne_bytes([172, 17, 0, 1]);
    let routes =
        format!("Iface\tDestination\tGateway\neth0\t00000000\t{gateway:08X}\t0003\neth0\t000011AC\t00000000\n");
    let settings = Settings { host_addresses: environment::host_addresses(&routes), ..Settings::default() };
    let told = |peer: [u8; 4]| settings.host_reached([172, 17, 0, 2].into(), peer.into());
    assert_eq!([told([172, 17, 0, 1]), told([172, 17, 0, 3])], ["localhost", "172.17.0.2"]);
}

#[test]
fn a_setting_for_a_listener_that_does_not_exist_is_named() {
    let sources = from_variables(&[
        ("KAFKA_LISTENERS", "SASL_SSL://:9092"),
        ("KAFKA_LISTENER_NAME_SASL_SSL_SSL_CLIENT_AUTH", "required"),
        ("KAFKA_LISTENER_NAME_SASL__SSL_SSL_CLIENT_AUTH", "required"),
    ]);
    assert_eq!(sources.without_effect(), ["listener.name.sasl.ssl.ssl.client.auth"]);
}
