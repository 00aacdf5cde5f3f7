//! `--tls`, and client certificates. These start Ottla whichever broker is under test.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use kafka_protocol::protocol::{Decodable, HeaderVersion, Request};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, SupportedProtocolVersion, version};

use super::*;

type Stream = StreamOwned<ClientConnection, TcpStream>;
type Identity = (CertificateDer<'static>, KeyPair);

fn connect(
    address: &str,
    authority: &Path,
    identity: Option<&Identity>,
    tls: &'static SupportedProtocolVersion,
) -> Stream {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(authority).unwrap()).unwrap();
    #[expect(deprecated, reason = "the broker is built with this provider alone")]
    let config = ClientConfig::builder_with_protocol_versions(&[tls]).with_root_certificates(roots);
    let config = match identity {
        None => config.with_no_client_auth(),
        Some((certificate, key)) => {
            let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
            let key = config.crypto_provider().key_provider.load_private_key(key).unwrap();
            config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(
                vec![certificate.clone()],
                key,
            ))))
        }
    };
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    StreamOwned::new(ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap(), socket)
}

/// `framer` only makes the frame.
fn call<R: Request>(stream: &mut Stream, framer: &mut Client, version: i16, request: &R) -> Option<R::Response> {
    let (frame, mut size) = (framer.frame(version, request), [0; 4]);
    stream.write_all(&[&(frame.len() as i32).to_be_bytes(), &frame[..]].concat()).ok()?;
    stream.read_exact(&mut size).ok()?;
    let mut reply = vec![0; i32::from_be_bytes(size) as usize];
    stream.read_exact(&mut reply).unwrap();
    let mut reply = Bytes::from(reply);
    ResponseHeader::decode(&mut reply, R::Response::header_version(version)).unwrap();
    Some(R::Response::decode(&mut reply, version).unwrap())
}

/// With a plain listener, and a TLS one called `SSL`.
fn start(flags: &[&str]) -> Broker {
    Broker::ottla(&[&["--tls", "--set", "listeners=PLAINTEXT://localhost:0,SSL://localhost:0"], flags].concat())
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

#[test]
fn a_local_certificate_outlives_a_restart_and_carries_large_records() {
    let mut broker = start(&[]);
    let authority = broker.process().data_dir().join("tls/ca.pem");
    assert!(broker.process().banner().contains(&format!("ssl.ca.location={}", authority.display())));
    let trusted = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(authority, &trusted).unwrap();
    broker.restart();

    let mut plain = broker.client();
    let topic = plain.create_topic(1);
    let mut stream = connect(broker.process().listener("SSL"), trusted.path(), None, &version::TLS13);
    let written: Vec<_> = ["a", "b", "c"].map(|letter| letter.repeat(900_001)).into();
    for value in &written {
        call(&mut stream, &mut plain, 12, &produce_request(&topic, 0, Batch::of([value]).encode())).unwrap();
    }
    let mut request = fetch_request(&topic, &[(0, 0)]).with_max_bytes(i32::MAX);
    request.topics[0].partitions[0].partition_max_bytes = i32::MAX;
    let fetched = call(&mut stream, &mut plain, 12, &request).unwrap();
    assert!(values(&fetched.responses[0].partitions[0]) == written);

    let mut mistaken = broker.client_of("SSL");
    mistaken.send_frame(&plain.frame(0, &ApiVersionsRequest::default()));
    mistaken.expect_closed();
    broker.expect_log(&["plain text, but this is a TLS port"]);
}

#[test]
fn a_client_certificate_must_be_trusted_current_and_the_clients_own() {
    let authority = |name| {
        let mut params = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let issue = |params: CertificateParams, issuer: &CertifiedIssuer<'_, KeyPair>| -> Identity {
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, issuer).unwrap().into(), key)
    };
    let (trusted, namesake, listed) = (authority("authority"), authority("authority"), authority("bo"));
    let mut lapsed = named("ann");
    lapsed.not_after = rcgen::date_time_ymd(2000, 1, 1);
    let (ann, copy_of) =
        (issue(named("ann"), &trusted), |key: &KeyPair| KeyPair::try_from(key.serialize_der()).unwrap());

    let mut broker = start(&[
        "--set=ssl.client.auth=required",
        &format!("--set=ssl.truststore.certificates={}{}", trusted.pem(), listed.pem()),
        "--set=ssl.principal.mapping.rules=RULE:CN=(.*)/$1/",
        "--set=authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "--set=super.users=User:ann",
    ]);
    let (mut framer, server_authority) = (broker.client(), broker.process().data_dir().join("tls/ca.pem"));
    for tls in [&version::TLS12, &version::TLS13] {
        let mut outcome = |identity: Option<&Identity>| {
            let mut stream = connect(broker.process().listener("SSL"), &server_authority, identity, tls);
            call(&mut stream, &mut framer, 3, &acls_request("ann")).map(|reply| status(reply.error_code))
        };
        assert_eq!(outcome(Some(&ann)), Some(Ok(())));
        assert_eq!(
            outcome(Some(&(listed.der().clone(), copy_of(listed.key())))),
            Some(Err(ClusterAuthorizationFailed))
        );
        assert_eq!(outcome(None), None);
        assert_eq!(outcome(Some(&issue(named("ann"), &namesake))), None);
        assert_eq!(outcome(Some(&issue(lapsed.clone(), &trusted))), None);
        assert_eq!(outcome(Some(&(ann.0.clone(), KeyPair::generate().unwrap()))), None);
    }
    broker.expect_log(&["to 'User:bo'"]);
}
