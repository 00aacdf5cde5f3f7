//! One broker's side of a story, and the values that requests are made of.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::RangeBounds;

use kafka_protocol::protocol::Request;

use super::reply::Tree;
use super::{CATCH_UP, holds_within};
use crate::support::process::Kind;
use crate::support::*;

pub struct Exchange {
    pub title: String,
    pub request: Tree,
    pub reply: Tree,
}

/// The place of one group member, with what the broker last told it.
pub struct Seat {
    pub client: Client,
    pub member_id: StrBytes,
    pub generation: i32,
    pub owned: Vec<consumer_group_heartbeat_request::TopicPartitions>,
    /// A join or sync that has not been answered yet.
    pub parked: Option<Parked>,
}

pub struct Parked {
    title: String,
    request: Tree,
    receive: fn(&mut Side, usize) -> Tree,
}

impl Seat {
    pub fn is_answered(&self) -> bool {
        !self.client.is_waiting()
    }
}

pub struct Side {
    pub random: fastrand::Rng,
    pub client: Client,
    pub seats: [Seat; 2],
    pub producer: Option<(ProducerId, i16)>,
    /// Half of the stories keep to transactions v2, and to share fetches of an exact size.
    pub uses_newer_way: bool,
    pub sharers: Vec<Sharer>,
    /// The same on both sides, for the timestamps of records.
    pub started_ms: i64,
    /// Starts every legal name, since seeds share a Kafka.
    prefix: String,
    topic_ids: BTreeMap<String, Uuid>,
    /// What the broker made up, with a name that both sides give it.
    aliases: Vec<(String, String)>,
    versions: Vec<api_versions_response::ApiVersion>,
    exchanges: Vec<Exchange>,
    barrier: Resource,
    pub broker: Broker,
}

impl Side {
    /// The story starts with topics `a` and `b`.
    pub fn new(broker: Broker, theme: &str, seed: u64, started_ms: i64) -> Self {
        let mut client = broker.client();
        let seat =
            |()| Seat { client: broker.client(), member_id: text(""), generation: 0, owned: Vec::new(), parked: None };
        let port = broker.address().rsplit(':').next().unwrap();
        let mut side = Self {
            random: fastrand::Rng::with_seed(seed),
            seats: [(); 2].map(seat),
            producer: None,
            uses_newer_way: seed.is_multiple_of(2),
            sharers: Vec::new(),
            started_ms,
            prefix: format!("{theme}{seed}-"),
            topic_ids: BTreeMap::new(),
            aliases: vec![(format!("port: {port}"), "port: own".into())],
            versions: client.call(0, &ApiVersionsRequest::default()).api_keys,
            exchanges: Vec::new(),
            barrier: client.create_topic(1).resource(),
            client,
            broker,
        };
        for (name, partition_count) in [("a", 2), ("b", 1)] {
            let topic = side.client.create_named_topic(&side.own::<StrBytes>(name), partition_count, &[]);
            side.learn_topic(&topic.name, topic.id);
        }
        side
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    /// Mostly `usual`, so that one odd value at a time meets a request that is otherwise sound.
    pub fn mostly<T: Clone>(&mut self, usual: T, odd: &[T]) -> T {
        if self.one_in(7) { self.pick(odd) } else { usual }
    }

    /// Mostly one item, and otherwise up to three, which may repeat.
    pub fn some<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3, 0])).map(|_| item(self)).collect()
    }

    pub fn own<T: From<StrBytes>>(&self, name: &str) -> T {
        text(&format!("{}{name}", self.prefix))
    }

    pub fn is_own(&self, name: &str) -> bool {
        name.starts_with(&self.prefix)
    }

    pub fn topic(&mut self) -> Topic {
        let [longest, too_long] = [249, 250].map(|length| "n".repeat(length - self.prefix.len()));
        let usual = self.pick(&["a", "a", "a", "b", "b", "c"]);
        let name: TopicName = match self.mostly(usual, &["A", "x.y", "x_y", &longest, &too_long, "é", "a b", "", ".."])
        {
            illegal @ ("" | "..") => text(illegal),
            name => self.own(name),
        };
        let id = self.topic_ids.get(name.as_str()).copied().unwrap_or(Uuid::from_u128(77));
        Topic { name, id: if self.one_in(30) { Uuid::nil() } else { id } }
    }

    pub fn known_topic(&self, name: &str) -> Topic {
        let name: TopicName = self.own(name);
        Topic { id: self.topic_ids[name.as_str()], name }
    }

    pub fn partition(&mut self) -> i32 {
        self.mostly(0, &[1, 1, 1, 2, -1, i32::MAX])
    }

    /// Never the empty id, which all seeds would share.
    pub fn group(&mut self) -> GroupId {
        let long = "g".repeat(300);
        let name = self.mostly("g", &["h", "h", " é/", &long]);
        self.own(name)
    }

    pub fn learn_topic(&mut self, name: &str, id: Uuid) {
        if !id.is_nil() && self.topic_ids.insert(name.to_owned(), id) != Some(id) {
            self.learn(&id.to_string());
        }
    }

    pub fn learn(&mut self, made_up: &str) {
        if !made_up.is_empty() && !self.aliases.iter().any(|(known, _)| known == made_up) {
            self.aliases.push((made_up.to_owned(), format!("id-{}", self.aliases.len())));
        }
    }

    pub fn tree(&self, message: &impl Debug) -> Tree {
        Tree::of(message, |line| {
            self.aliases.iter().fold(line.to_owned(), |line, (known, alias)| line.replace(known, alias))
        })
    }

    /// A version among the `wanted` that can carry `request`. Half the time it is the newest.
    fn version<R: Request>(&mut self, wanted: impl RangeBounds<i16>, request: &R) -> Option<i16> {
        let served = self.versions.iter().find(|api| api.api_key == R::KEY).expect("the API is advertised");
        let mut versions = Vec::from_iter(R::VERSIONS.min..=served.max_version.min(R::VERSIONS.max));
        versions.retain(|&version| wanted.contains(&version) && request.encode(&mut Vec::new(), version).is_ok());
        let newest = *versions.last()?;
        Some(if self.random.bool() { newest } else { self.pick(&versions) })
    }

    pub fn ask<R: Request<Response: Debug> + Debug>(&mut self, request: &R) {
        self.ask_and(.., request, |_, _| {});
    }

    /// `adjust` learns from the reply, and takes out of it what belongs to other seeds.
    pub fn ask_and<R: Request<Response: Debug> + Debug>(
        &mut self,
        versions: impl RangeBounds<i16>,
        request: &R,
        adjust: impl FnOnce(&mut Self, &mut R::Response),
    ) {
        let Some(version) = self.version(versions, request) else { return };
        self.client.send(version, request);
        let is_answered = holds_within(CATCH_UP, || !self.client.is_waiting());
        let mut reply = if is_answered { self.client.try_receive::<R>().ok_or("closed") } else { Err("no answer") };
        match &mut reply {
            Ok(reply) => adjust(self, reply),
            Err(_) => self.client = self.broker.client(),
        }
        self.note(&title::<R>(version), request, &reply);
    }

    /// For a request that was sent some other way.
    pub fn note(&mut self, title: &str, request: &impl Debug, reply: &impl Debug) {
        self.exchanges.push(Exchange { title: title.into(), request: self.tree(request), reply: self.tree(reply) });
    }

    /// Sends a request that may have to wait for other members, unless the seat is waiting already.
    pub fn park<R: Request + Debug>(&mut self, seat: usize, request: &R, receive: fn(&mut Self, usize) -> Tree) {
        if let (None, Some(version)) = (&self.seats[seat].parked.as_ref().map(drop), self.version(.., request)) {
            self.seats[seat].client.send(version, request);
            self.seats[seat].parked = Some(Parked { title: title::<R>(version), request: self.tree(request), receive });
        }
    }

    pub fn collect(&mut self, seat: usize) {
        let Parked { title, request, receive } = self.seats[seat].parked.take().unwrap();
        let reply = if self.seats[seat].is_answered() { receive(self, seat) } else { self.tree(&"still waiting") };
        self.exchanges.push(Exchange { title, request, reply });
    }

    pub fn take_exchanges(&mut self) -> Vec<Exchange> {
        std::mem::take(&mut self.exchanges)
    }

    /// Kafka applies changes in order, and starts to describe each while it still applies it: hence two.
    pub fn settle(&mut self) {
        if self.broker.kind() == Kind::Kafka {
            for value in ["1000000", "2000000"] {
                self.client.set_config(&self.barrier, "segment.ms", value);
            }
        }
    }
}

fn title<R: Request>(version: i16) -> String {
    format!("{:?} v{version}", ApiKey::try_from(R::KEY).unwrap())
}
