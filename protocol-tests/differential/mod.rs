//! Kafka as the judge: the same random requests go to Apache Kafka and to `ottla --strict`, and the replies must match.
//!
//! ```text
//! OTTLA_SEEDS=0..100 cargo test --test protocol differential -- --ignored --nocapture
//! ```
//!
//! Each story that ends in a difference is written to a file, with Kafka's replies.

mod configs;
mod groups;
mod offsets;
mod records;
mod reply;
mod share_delivery;
mod share_groups;
mod side;
mod streams;
mod topics;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::side::{Exchange, Side};
use crate::support::*;

const STORIES: &str = env!("CARGO_TARGET_TMPDIR");
const STEPS_PER_SEED: usize = 80;
/// A join or sync that neither broker answers in this time is taken to be waiting for other members.
const PARKED_AFTER: Duration = Duration::from_millis(150);
/// How long one broker has to give an answer that the other has given.
const CATCH_UP: Duration = Duration::from_secs(5);

/// Sends one request. It must draw the same random numbers on both sides.
#[derive(Clone, Copy)]
enum Step {
    /// A difference leaves the brokers in the same state, so the story goes on.
    Read(fn(&mut Side)),
    Write(fn(&mut Side)),
    /// Kafka shows the change only a moment after it answers.
    Administer(fn(&mut Side)),
}

/// Each theme is a test, and dwells on some kinds of request so that they build on each other.
macro_rules! themes {
    ($($name:ident: $($steps:expr),+;)*) => {$(
        #[test]
        #[ignore = "needs Java, to run Apache Kafka"]
        fn $name() {
            compare(stringify!($name), &[$($steps),+].concat());
        }
    )*};
}

themes! {
    topics: topics::STEPS;
    configs: configs::STEPS;
    records: records::STEPS;
    offsets: offsets::STEPS, groups::ADMIN_STEPS;
    changing_topics: topics::STEPS, records::STEPS, offsets::STEPS;
    classic_groups: groups::CLASSIC_STEPS, groups::CLASSIC_STEPS, offsets::STEPS, groups::ADMIN_STEPS;
    consumer_groups: groups::CONSUMER_STEPS, groups::CONSUMER_STEPS, offsets::STEPS, groups::ADMIN_STEPS;
    share_groups: share_groups::STEPS, share_groups::STEPS, groups::ADMIN_STEPS;
    share_delivery: share_delivery::STEPS;
    streams_groups: streams::STEPS, streams::STEPS, offsets::STEPS, groups::ADMIN_STEPS;
    transactions: transactions::STEPS;
}

/// The first example of each kind of difference, and the seeds that showed it.
type Findings = Mutex<BTreeMap<String, (String, BTreeSet<u64>)>>;

fn compare(theme: &str, steps: &[Step]) {
    let seeds = std::env::var("OTTLA_SEEDS").unwrap_or_else(|_| "0..20".into());
    let bounds = seeds.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    let seeds: Range<u64> = bounds.expect("OTTLA_SEEDS must be a range such as 0..200");
    let (remaining, findings) = (Mutex::new(seeds), Findings::default());

    let next_seed = || remaining.lock().next();
    let compared_count: usize = std::thread::scope(|scope| {
        let work = || std::iter::from_fn(next_seed).map(|seed| play(theme, steps, seed, &findings)).sum::<usize>();
        [(); 3].map(|()| scope.spawn(work)).into_iter().map(|worker| worker.join().unwrap()).sum()
    });

    let findings = findings.into_inner();
    for (kind, (example, seeds)) in &findings {
        println!("== {kind}, seeds {:?}\n{example}", Vec::from_iter(seeds.iter().take(5)));
    }
    println!("{theme}: {compared_count} replies compared");
    assert!(findings.is_empty(), "{} kinds of difference; their stories are in {STORIES}", findings.len());
}

/// Returns the number of replies compared.
fn play(theme: &str, steps: &[Step], seed: u64, findings: &Findings) -> usize {
    let mut random = fastrand::Rng::with_seed(!seed);
    let started_ms = now_ms();
    let mut sides =
        [Broker::shared_kafka(&[]), Broker::strict_ottla()].map(|broker| Side::new(broker, theme, seed, started_ms));
    let (mut compared_count, mut story) = (0, String::new());

    for _ in 0..STEPS_PER_SEED {
        let step = steps[random.usize(..steps.len())];
        let (Step::Read(send) | Step::Write(send) | Step::Administer(send)) = step;
        for side in &mut sides {
            send(side);
            if matches!(step, Step::Administer(_)) {
                side.settle();
            }
        }
        collect_parked(&mut sides);

        let [kafka, ottla] = sides.each_mut().map(Side::take_exchanges);
        for (kafka, ottla) in kafka.iter().zip(&ottla) {
            compared_count += 1;
            story += &format!("> {} {}\n< {}\n", kafka.title, kafka.request, kafka.reply);
            if kafka.reply == ottla.reply {
                continue;
            }
            if !has_kafka_failed(kafka, ottla) {
                let path = format!("{STORIES}/{theme}-{seed}.txt");
                std::fs::write(path, format!("{story}Ottla: {}\n", ottla.reply)).unwrap();
                let api = kafka.title.split(' ').next().unwrap();
                for [path, expected, found] in kafka.reply.differences(&ottla.reply) {
                    let example =
                        format!("   {} {}\n   Kafka:{expected}\n   Ottla:{found}", kafka.title, kafka.request);
                    findings.lock().entry(format!("{api} {path}")).or_insert((example, BTreeSet::new())).1.insert(seed);
                }
            }
            if !matches!(step, Step::Read(_)) {
                return compared_count;
            }
        }
    }
    compared_count
}

/// See `differences::KAFKA_FAILS` and `REFUSED_RETRY`. It also never answers the waiting sync of a member that leaves.
fn has_kafka_failed(kafka: &Exchange, ottla: &Exchange) -> bool {
    let has_failed =
        |exchange: &Exchange| ["error_code: -1", "\"no answer\""].iter().any(|line| exchange.reply.contains(line));
    let has_dropped_a_sync = kafka.title.starts_with("SyncGroup") && kafka.reply.contains("\"still waiting\"");
    let has_code = |exchange: &Exchange, code| exchange.reply.contains(&format!("error_code: {code}"));
    let is_transactional = kafka.title.starts_with("Produce") && !kafka.request.contains("transactional_id: None");
    (has_failed(kafka) && !has_failed(ottla))
        || (has_dropped_a_sync && (has_code(ottla, 25) || has_code(ottla, 27)))
        || (is_transactional && has_code(kafka, 45) && has_code(ottla, 0) && !ottla.reply.contains("base_offset: 0"))
}

/// Collects, on both sides, the replies to joins and syncs that either side has answered.
fn collect_parked(sides: &mut [Side; 2]) {
    let quiet_until = Instant::now() + PARKED_AFTER;
    for seat in 0..sides[0].seats.len() {
        let limit = quiet_until.saturating_duration_since(Instant::now());
        if sides[0].seats[seat].parked.is_some()
            && holds_within(limit, || sides.iter().any(|side| side.seats[seat].is_answered()))
        {
            holds_within(CATCH_UP, || sides.iter().all(|side| side.seats[seat].is_answered()));
            sides.iter_mut().for_each(|side| side.collect(seat));
        }
    }
}

fn holds_within(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    wait_until("the time is up", || condition() || start.elapsed() > limit);
    condition()
}
