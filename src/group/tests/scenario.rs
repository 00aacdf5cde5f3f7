use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use uuid::Uuid;

use crate::config::{Configs, Settings};
use crate::group::classic::{Joined, Synced};
use crate::group::explain::Histories;
use crate::group::*;
use crate::model::{ConnectionId, Machine, Now, Pattern, Step, TopicId, TopicPartition};

pub const GROUP: &str = "billing";

/// A coordinator, with all that the broker would keep around it.
pub struct Scenario {
    pub groups: Groups,
    pub settings: Settings,
    configs: Configs,
    topics: Topics,
    now: Now,
    leap_ms: i64,
    /// Encoded, so that a restart finds only what is really stored.
    pub journal: Vec<Vec<u8>>,
    timers: HashMap<Timer, Instant>,
    tokens: u64,
    pub joins: HashMap<Token, Result<Joined, GroupError>>,
    pub syncs: HashMap<Token, Result<Synced, GroupError>>,
    pub log: Vec<String>,
    pub histories: Histories,
}

#[derive(Default)]
struct Topics(BTreeMap<Id, (TopicId, i32)>);

impl Directory for Topics {
    fn find(&self, name: &str) -> Option<(TopicId, i32)> {
        self.0.get(name).copied()
    }

    fn name(&self, id: TopicId) -> Option<Id> {
        self.0.iter().find(|(_, (known, _))| *known == id).map(|(name, _)| name.clone())
    }

    fn matching(&self, pattern: &Pattern, _client: &Client) -> Vec<Id> {
        self.0.keys().filter(|name| pattern.matches(name)).cloned().collect()
    }
}

pub fn caller(name: &str, connection: u64) -> Caller {
    let client = Client { id: name.into(), host: Ipv4Addr::LOCALHOST.into(), principal: "User:ANONYMOUS".into() };
    Caller { client, connection: ConnectionId(connection) }
}

impl Scenario {
    pub fn new() -> Self {
        let (groups, settings, configs, topics, journal, timers, tokens, joins, syncs, log, histories) =
            Default::default();
        let now = Now { instant: Instant::now(), wall_ms: 1_000_000 };
        Self {
            groups,
            settings,
            configs,
            topics,
            now,
            leap_ms: 0,
            journal,
            timers,
            tokens,
            joins,
            syncs,
            log,
            histories,
        }
    }

    /// Creates or grows a topic.
    pub fn topic(&mut self, name: &str, partition_count: i32) -> &mut Self {
        let id = TopicId(Uuid::from_u128(1 + self.topics.0.len() as u128));
        let grown = self.topics.0.contains_key(name);
        self.topics.0.entry(name.into()).or_insert((id, 0)).1 = partition_count;
        self.run(self.groups.topic_changed(&name.into(), grown, self.context()));
        self
    }

    pub fn partition(&self, topic: &str, partition: i32) -> TopicPartition {
        TopicPartition { topic: self.topics.0[topic].0, partition }
    }

    pub fn context(&self) -> Context<'_> {
        Context {
            settings: &self.settings,
            configs: &self.configs,
            topics: &self.topics,
            now: self.now,
            leap_ms: self.leap_ms,
        }
    }

    pub fn token(&mut self) -> Token {
        self.tokens += 1;
        Token(self.tokens)
    }

    pub fn decide<R>(
        &mut self,
        transition: impl FnOnce(&Groups, Context<'_>) -> Result<Step<Groups, R>, GroupError>,
    ) -> Result<R, GroupError> {
        transition(&self.groups, self.context()).map(|step| self.run(step))
    }

    pub fn run<R>(&mut self, step: Step<Groups, R>) -> R {
        self.journal.extend(step.records.iter().map(|record| postcard::to_stdvec(record).unwrap()));
        step.records.into_iter().for_each(|record| self.groups.apply(record));
        step.changes.into_iter().for_each(|change| self.groups.change(change));
        for (timer, deadline) in step.timers {
            self.timers.remove(&timer);
            self.timers.extend(deadline.map(|deadline| (timer, deadline)));
        }
        for effect in step.effects {
            match effect {
                Effect::Joined(token, answer) => assert!(self.joins.insert(token, answer).is_none(), "answered twice"),
                Effect::Synced(token, answer) => assert!(self.syncs.insert(token, answer).is_none(), "answered twice"),
                Effect::Stirred(..) => {}
            }
        }
        for event in step.events {
            self.log.extend(event.log_line());
            self.histories.observe(&event, self.now.wall_ms);
        }
        step.reply
    }

    pub fn advance_ms(&mut self, elapsed_ms: u64) {
        let end = self.now + Duration::from_millis(elapsed_ms);
        // Ties are broken by name, so that a seed repeats.
        let order = |(timer, due): &(&Timer, &Instant)| (**due, format!("{timer:?}"));
        while let Some((timer, due)) = self.timers.iter().filter(|(_, due)| **due <= end.instant).min_by_key(order) {
            let timer = timer.clone();
            self.now = self.now + due.saturating_duration_since(self.now.instant);
            self.timers.remove(&timer);
            self.run(self.groups.on_timer(&timer, self.context()));
        }
        self.now = end;
    }

    /// The wall clock moves, and the steady one does not.
    pub fn sleep_ms(&mut self, slept_ms: i64) {
        self.now.wall_ms += slept_ms;
        self.leap_ms += slept_ms;
    }

    /// The client's process ends, or at least closes this connection while it keeps `older`.
    pub fn close(&mut self, caller: &Caller, older: Option<u64>) {
        self.run(self.groups.peer_closed(
            caller.connection,
            &caller.client,
            || older.map(ConnectionId),
            self.context(),
        ));
    }

    pub fn shrink_journal(&mut self) {
        self.journal = self.groups.snapshot().iter().map(|record| postcard::to_stdvec(record).unwrap()).collect();
    }

    pub fn restart(&mut self) {
        (self.groups, self.timers, self.histories) = Default::default();
        self.journal.iter().for_each(|record| self.groups.apply(postcard::from_bytes(record).unwrap()));
        self.run(self.groups.resume(self.context()));
    }

    pub fn view(&self) -> GroupView {
        self.groups.view(GROUP, &self.topics).unwrap()
    }

    /// The client ids of the members, in order.
    pub fn members(&self) -> Vec<String> {
        let mut names: Vec<_> = self.view().members.iter().map(|member| member.client.id.to_string()).collect();
        names.sort();
        names
    }

    pub fn causes(&self) -> Vec<String> {
        self.histories.get(GROUP).unwrap().rebalances().map(|rebalance| rebalance.trigger.cause.clone()).collect()
    }
}
