//! The doctor's round, for the faults that no single event shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::log;
use crate::broker::{Broker, Lag, TopicRef, clock};
use crate::group::{GroupView, Id};
use crate::model::TopicPartition;
use crate::observe::doctor::lag::Standing;
use crate::observe::doctor::transactions::{BLOCKING_MS, Blocked, blocking};
use crate::observe::doctor::{Finding, groups, storm};
use crate::transaction::Filter;

const PERIOD: Duration = Duration::from_secs(1);
/// With many groups the pause grows, so that reviews take no more than this share of one core.
const PAUSE_PER_WORK: u32 = 200;
/// How long after the last activity a fault can still come of age.
const AFTERMATH: Duration = Duration::from_millis(groups::STUCK_MS as u64 + 1_000);

impl Broker {
    /// Reviews while things happen and for a while after, and otherwise sleeps.
    pub(in crate::broker) async fn run_reviews(self: Arc<Self>) {
        let observer = &self.observer;
        loop {
            let idle_totals = observer.traffic.read();
            while !observer.is_stirred.load(Relaxed) {
                observer.stirring.notified().await;
            }
            observer.throughput.lock().add(clock::now().wall_ms, idle_totals);
            let (mut last_stirred, mut next_review) = (Instant::now(), Instant::now());
            while last_stirred.elapsed() < AFTERMATH || observer.is_stirred.load(Relaxed) {
                tokio::time::sleep(PERIOD).await;
                let started = Instant::now();
                if observer.is_stirred.swap(false, Relaxed) {
                    last_stirred = started;
                }
                observer.throughput.lock().add(clock::now().wall_ms, observer.traffic.read());
                if started >= next_review {
                    self.findings().await;
                    next_review = started + started.elapsed() * PAUSE_PER_WORK;
                }
            }
        }
    }

    /// Reviews everything now.
    pub async fn findings(&self) -> Vec<Finding> {
        let now_ms = clock::now().wall_ms;
        let mut found = self.find_unreached(now_ms);
        found.extend(self.find_blocking_transactions(now_ms).await);
        found.extend(self.find_storms(now_ms));
        let views = self.view_active_groups();
        for view in &views {
            found.extend(self.examine_group(view, now_ms).await);
        }

        let mut doctor = self.observer.doctor.lock();
        if doctor.names.has_unchecked() {
            found.extend(doctor.names.check(&Vec::from_iter(self.topics().iter().map(|it| Arc::clone(&it.spec.name)))));
        }
        doctor.trends.retain(|group, _| views.binary_search_by(|view| view.id.cmp(group)).is_ok());
        doctor.redeliveries.expire(now_ms);
        self.observer.awaits_fetch.store(doctor.redeliveries.awaits_fetch(), Relaxed);
        let (news, listed) = (doctor.findings.review(found, now_ms), doctor.findings.listed());
        drop(doctor);
        news.iter().for_each(log);
        listed
    }

    /// In order of id. It waits for no sync, and takes the control lock for one group at a time.
    fn view_active_groups(&self) -> Vec<GroupView> {
        let active: Vec<Id> = {
            let groups = &self.control.lock().state.groups;
            groups.iter().filter(|(_, group)| !group.is_empty()).map(|(id, _)| Arc::clone(id)).collect()
        };
        let view = |id: &Id| {
            self.in_groups(&self.control.lock().state, clock::now(), |groups, context| groups.view(id, context.topics))
                .ok()
        };
        active.iter().filter_map(view).collect()
    }

    fn find_storms(&self, now_ms: i64) -> Vec<Finding> {
        const LATELY_MS: i64 = 60_000;
        let cleared_ms = self.observer.doctor.lock().cleared_ms;
        let histories = self.histories();
        let busy = histories.iter().filter(|(_, history)| now_ms - history.updated_ms() < LATELY_MS);
        let storms = busy.filter_map(|(group, history)| {
            storm::check(group, &Vec::from_iter(history.rebalances().filter(|it| it.started_ms > cleared_ms)), now_ms)
        });
        storms.collect()
    }

    async fn examine_group(&self, view: &GroupView, now_ms: i64) -> Vec<Finding> {
        let times = self.histories().get(&view.id).map(|history| (history.updated_ms(), history.under_way_since_ms()));
        let (updated_ms, under_way_since_ms) = times.unwrap_or((self.observer.started_ms, None));
        let names: BTreeSet<_> = view.members.iter().flat_map(|member| &member.topics).collect();
        let topics: Vec<_> =
            names.iter().filter_map(|name| Some(Arc::clone(&self.topic_named(name).ok()?.spec))).collect();
        let counts: BTreeMap<_, _> =
            topics.iter().map(|topic| (Arc::clone(&topic.name), topic.partition_count)).collect();
        let mut found = groups::assignment(view, &counts, now_ms - updated_ms);
        found.extend(under_way_since_ms.and_then(|since_ms| groups::stuck(view, now_ms - since_ms)));

        let lags = self.lag_of_readers(view).await.into_iter().filter(|lag| counts.contains_key(&lag.topic));
        let standings = lags.map(|Lag { topic, partition, offset, end_offset, lag }| Standing {
            lane: (topic, partition),
            end_offset,
            lag: offset.map(|_| lag),
        });
        let standings: Vec<_> = standings.collect();
        let mut doctor = self.observer.doctor.lock();
        found.extend(doctor.partitioners.check_together(&view.id, &topics));
        found.extend(doctor.trends.entry(Arc::clone(&view.id)).or_default().check(view, &standings, now_ms));
        found
    }

    async fn find_blocking_transactions(&self, now_ms: i64) -> Vec<Finding> {
        let filter =
            Filter { states: ["Ongoing".into()].into(), older_than_ms: Some(BLOCKING_MS), ..Filter::default() };
        let findings = self.list_transactions(&filter).await.into_iter().filter_map(|transaction| {
            let producer_id = transaction.producer.id;
            let blocked = transaction.members.partitions.iter().filter_map(|id| self.blocked_by(producer_id, *id));
            let client_id = self.observer.clients.lock().with_producer_id(producer_id);
            blocking(&transaction, client_id.as_deref(), &Vec::from_iter(blocked), now_ms)
        });
        findings.collect()
    }

    fn blocked_by(&self, producer_id: i64, id: TopicPartition) -> Option<Blocked> {
        let topic = self.topic(&TopicRef::Id(id.topic)).ok()?;
        let cell = topic.partition(id.partition).ok()?;
        let (offsets, producer) = cell.with(|partition| (partition.offsets(), partition.producer(producer_id))).ok()?;
        (producer?.transaction_first_offset? == offsets.last_stable).then(|| Blocked {
            topic: Arc::clone(&topic.spec.name),
            partition: id.partition,
            stable_offset: offsets.last_stable,
            hidden_records: offsets.high_watermark - offsets.last_stable,
        })
    }
}
