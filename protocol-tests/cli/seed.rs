//! `--load`.

use serde_json::json;
use tempfile::NamedTempFile;

use super::*;

/// A file with an old record in a topic that has a config, and a record in a topic without a line.
fn fixture() -> (NamedTempFile, String) {
    let file = NamedTempFile::new().unwrap();
    let lines = r#"{"topic":"orders","partitions":2,"configs":{"segment.ms":"600000"}}
{"topic":"orders","timestamp":"2001-01-01T00:00:00Z","value":"old"}
{"topic":"loose","partition":2,"value":"new"}
{"topic":"loose","group":"billing","offset":0}"#;
    std::fs::write(&file, lines).unwrap();
    let flag = format!("--load={}", file.path().display());
    (file, flag)
}

#[test]
fn a_topic_that_a_flag_names_too_gets_the_dumps_configs_and_the_larger_partition_count() {
    let (_file, load) = fixture();
    let broker = Broker::ottla(&[&load, "--topic=orders:1", "--topic=loose:3", "--topic=other"]);
    let [orders, loose, other] =
        ["orders", "loose", "other"].map(|name| run(&broker, &format!("topics describe {name} --json")).json());
    assert_eq!(orders["configs"], json!({"retention.ms": "-1", "segment.ms": "600000"}));
    assert_eq!([orders, loose, other].map(|topic| topic["partitions"].as_array().unwrap().len()), [2, 3, 1]);
    assert_eq!(run(&broker, "consume orders").ok(), "old\n");
}

#[test]
fn a_broker_with_tls_logins_and_acls_is_filled() {
    let (_file, load) = fixture();
    let authorizer = "--set=authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let broker = Broker::ottla(&[
        &load,
        "--topic=loose:3",
        "--tls",
        "--user=ann:secret",
        authorizer,
        "--set=super.users=User:ann",
    ]);
    let login = "-X security.protocol=SASL_SSL -X sasl.mechanism=PLAIN -X sasl.username=ann -X sasl.password=secret";
    let consumed = run(&broker, &format!("consume orders {login} -X enable.ssl.certificate.verification=false"));
    assert_eq!(consumed.ok(), "old\n");
}

#[test]
fn a_load_that_was_killed_is_never_served_and_begins_anew() {
    let (folder, (_file, load)) = (tempfile::tempdir().unwrap(), fixture());
    let flags = format!("--listen localhost:0 --set delete.topic.enable=false --data-dir {}", folder.path().display());
    let mut killed = spawn(&mut command(&format!("serve {flags} --load /dev/stdin")));
    // Far more than a pipe and the producer hold, so some of it is stored by the time that this write ends.
    let lines = format!("{}\n", json!({"topic": "orders", "value": "x".repeat(100_000)})).repeat(200);
    killed.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();

    let consume = |more: &str| {
        let mut run = command(&format!("run {flags} {more} --"));
        Ran::feed(spawn(run.args([env!("CARGO_BIN_EXE_ottla"), "consume", "orders", "-n", "2"])), b"")
    };
    consume("").fails(1, &["--load was interrupted"]);
    assert_eq!(consume(&format!("{load} --topic loose:3")).ok(), "old\n");
    assert_eq!(consume("").ok(), "old\n");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_a_load_whose_pipe_has_stalled() {
    use rustix::process::{Pid, Signal, kill_process};
    let mut loading = spawn(&mut command("serve --listen localhost:0 --ephemeral --load /dev/stdin"));
    let mut pipe = loading.stdin.take().unwrap();
    // More than a pipe holds, so the load has begun by the time that this write ends.
    let lines = format!("{}\n", json!({"topic": "orders", "value": "x".repeat(100_000)})).repeat(20);
    pipe.write_all(lines.as_bytes()).unwrap();
    kill_process(Pid::from_child(&loading), Signal::TERM).unwrap();
    let output = loading.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("stopped before the broker was ready"));
}
