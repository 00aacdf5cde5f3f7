//! Damages a real request of every API at every version. `OTTLA_TEST_ROUNDS` and `OTTLA_TEST_SEED` make a longer run.

use std::io::Read;
use std::net::Shutdown;

use super::*;
use crate::every_version::play_samples;

/// The API key and the version, which choose the parser.
const KEPT_BYTES: usize = 4;

fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("a whole number"))
}

fn damage(frame: &mut Vec<u8>, random: &mut fastrand::Rng) {
    const EXTREMES: [&[u8]; 8] = [
        &[0],
        &[0xff; 2],
        &[0; 4],
        &[0xff; 4],
        &[0x7f, 0xff, 0xff, 0xff],
        &[0xff, 0xff, 0xff, 0xff, 0x07],
        &[0x80, 0, 0, 0, 0, 0, 0, 0],
        &[0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff],
    ];
    let place = random.usize(KEPT_BYTES..=frame.len());
    let rest = frame.len() - place;
    match random.u8(..8) {
        0 => frame.truncate(place),
        1 => frame.insert(place, random.u8(..)),
        2 | 3 if rest > 0 => frame[place] ^= 1 << random.u8(..8),
        _ => frame[place..].iter_mut().zip(random.choice(EXTREMES).unwrap()).for_each(|(old, new)| *old = *new),
    }
}

#[test]
fn no_damaged_request_harms_the_broker_or_its_journal() {
    let mut broker = Broker::ottla(&["--no-sync"]);
    let samples = play_samples(&mut broker);
    let mut random = fastrand::Rng::with_seed(number_from("OTTLA_TEST_SEED", 1));
    for _ in 0..number_from("OTTLA_TEST_ROUNDS", 6) {
        for sample in &samples {
            let (mut frame, mut client) = (sample.to_vec(), broker.client());
            (0..random.u8(1..=2)).for_each(|_| damage(&mut frame, &mut random));
            client.send_frame(&frame);
            // A request that would wait gives up once its client has no more to say.
            _ = client.socket().shutdown(Shutdown::Write);
            let outcome = client.socket().read_to_end(&mut Vec::new());
            assert!(
                outcome.is_ok() || outcome.is_err_and(|it| it.kind() == std::io::ErrorKind::ConnectionReset),
                "{frame:?}"
            );
        }
    }
    // A panic shows in the log, which fails the test when the broker is dropped.
    assert!(!broker.process().log().iter().any(|line| line.contains("cannot be written")));
    expect_bounded_memory(&mut broker);
    broker.restart();
    Witness::new(&broker).is_served();
}

#[test]
fn requests_mean_the_same_however_their_bytes_are_cut() {
    let (broker, mut random) = (Broker::ottla(&["--no-sync"]), fastrand::Rng::with_seed(1));
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let written: Vec<_> = (0..200).map(|_| random.alphabetic().to_string().repeat(1 << random.u8(..19))).collect();
    let mut stream = Vec::new();
    for value in &written {
        let frame = client.frame(12, &produce_request(&topic, 0, Batch::of([value]).encode()).with_acks(0));
        stream.extend([&(frame.len() as i32).to_be_bytes(), &frame[..]].concat());
    }
    let mut rest = &stream[..];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.len().min(1 << random.u8(..18)));
        client.send_bytes(piece);
        rest = after;
    }
    assert!(client.read_values(&topic, 0) == written);
}
