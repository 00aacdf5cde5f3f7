//! `ottla run`, `ottla serve --json`, and the controls on the command line.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const OTTLA: &str = env!("CARGO_BIN_EXE_ottla");

/// `ottla run`, with a shell script that has `ottla` as a command.
fn run(flags: &[&str], script: &str) -> Command {
    let mut command = Command::new(OTTLA);
    command.arg("run").args(flags).args(["--", "sh", "-ec", &format!("ottla() {{ \"$0\" \"$@\"; }}\n{script}"), OTTLA]);
    command
}

fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn run_gives_a_command_a_broker_returns_its_status_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"test "$KAFKA_BOOTSTRAP_SERVERS" = "$SPRING_KAFKA_BOOTSTRAP_SERVERS"
        echo hello | ottla produce orders -b "$KAFKA_BOOTSTRAP_SERVERS"
        exit 7"#;
    let output = run(&["--topic=orders"], script).current_dir(&folder).env("TMPDIR", folder.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(7), "{output:?}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert_eq!(Command::new(OTTLA).args(["run", "--", "/no/such/program"]).output().unwrap().status.code(), Some(127));
}

#[test]
fn run_passes_a_signal_on() {
    let mut child = run(&[], "echo started; exec cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _keeps_cat_waiting = child.stdin.take();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(128 + 15));
}

#[test]
fn serve_tells_a_harness_its_addresses_and_can_end_with_it() {
    let script =
        r#""$0" serve --json --exit-with-parent --ephemeral --listen localhost:0 --brokers 2 2>/dev/null & read -r _"#;
    let mut parent =
        Command::new("sh").args(["-c", script, OTTLA]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut lines, mut line) = (BufReader::new(parent.stdout.take().unwrap()), String::new());
    lines.read_line(&mut line).unwrap();
    let ready: serde_json::Value = serde_json::from_str(&line).unwrap();
    let second = Broker::at(ready["brokers"][1]["address"].as_str().unwrap());
    assert_eq!(second.client().call(12, &metadata_request(&[])).cluster_id.as_deref(), ready["cluster_id"].as_str());

    parent.wait().unwrap();
    assert_eq!(lines.read_to_end(&mut Vec::new()).unwrap(), 0, "the output closes when the broker ends");
}

#[test]
fn each_control_is_a_command() {
    let script = "ottla fault add --api Produce --topic orders --error NOT_ENOUGH_REPLICAS --times 1
        echo kept | ottla produce orders 2>/dev/null >&2
        ottla fault list; ottla fault clear
        ottla snapshot save seeded; ottla snapshot list
        ottla clock advance retention 8d; ottla reset; ottla snapshot restore seeded
        ottla cluster move-leader orders 0 --to 2; ottla cluster stop 3; ottla cluster list; ottla cluster start 3
        ottla cluster move-coordinator billing --to 3";
    let printed = stdout(run(&["--brokers=3", "--topic=orders"], script).output().unwrap());
    let lines: Vec<_> = printed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    for expected in [
        "1 Produce topic 'orders' NOT_ENOUGH_REPLICAS 1 of 1",
        "cleared 1 fault",
        "seeded",
        "2 running 1",
        "3 stopped 0",
    ] {
        assert!(lines.iter().any(|line| line == expected), "no {expected:?} in\n{printed}");
    }
}

#[test]
fn an_ordinary_broker_refuses_the_controls_and_names_the_flag() {
    let broker = Broker::ottla(&["--topic=orders"]);
    let output = Command::new(OTTLA).args(["reset", "-b", broker.address()]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--test-controls"), "{output:?}");
    assert_eq!(status(broker.client().describe_topic("orders").error_code), Ok(()));
}
