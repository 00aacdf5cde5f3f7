use std::net::TcpListener;

use super::*;

fn alone(arguments: &str) -> Ran {
    Ran::feed(spawn(&mut command(arguments)), b"")
}

#[test]
fn a_dead_address_in_the_list_is_passed_over() {
    let mut dead = Broker::ottla(&[]);
    dead.process().kill();
    let broker = Broker::start();
    alone(&format!("topics -b {},PLAINTEXT://{} list", dead.address(), broker.address())).ok();
}

#[test]
fn a_wrong_advertised_address_is_named_without_waiting_for_it() {
    let mut dead = Broker::ottla(&[]);
    dead.process().kill();
    let broker =
        Broker::ottla(&["--topic=orders", &format!("--set=advertised.listeners=PLAINTEXT://{}", dead.address())]);
    run(&broker, "consume orders -X request.timeout.ms=999999999").fails(3, &[dead.address(), "advertised.listeners"]);
}

#[test]
fn a_port_that_speaks_another_protocol_is_named_as_such() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let child = spawn(&mut command(&format!("topics list -b {}", listener.local_addr().unwrap())));
    let (mut socket, _) = listener.accept().unwrap();
    socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
    Ran::feed(child, b"").fails(3, &["did not answer as a Kafka broker"]);
}

#[test]
fn a_wrong_value_is_a_usage_error_that_shows_the_right_form() {
    alone("consume orders --from yesterday").fails(2, &["a time ago such as 15m"]);
    alone("wait --timeout 5").fails(2, &["with its unit"]);
    alone("topics list -b localhost:port").fails(2, &["HOST:PORT"]);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = alone(&format!("completions {shell}")).ok();
        assert!(script.contains("consume") && script.contains("key-separator"), "{shell}");
    }
}
