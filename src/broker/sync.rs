//! Shared syncs. Every write that arrives during one round goes in the next, however many files that takes.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Broker;
use super::partitions::PartitionCell;

/// Rounds are numbered from 1, so the default is one that has always finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Round(u64);

#[derive(Default)]
pub struct Syncer {
    queue: Mutex<Queue>,
    finished: watch::Sender<Round>,
}

#[derive(Default)]
struct Queue {
    journal: bool,
    partitions: Vec<Arc<PartitionCell>>,
    started: Round,
    requested: Round,
    running: bool,
}

/// A log with a sync under way.
enum Target {
    Journal,
    Partition(Arc<PartitionCell>),
}

impl Syncer {
    pub async fn finished(&self, round: Round) {
        if round > Round::default() && *self.finished.borrow() < round {
            _ = self.finished.subscribe().wait_for(|finished| *finished >= round).await;
        }
    }

    pub fn last_requested(&self) -> Round {
        self.queue.lock().requested
    }
}

impl Broker {
    pub(super) fn sync_journal(self: &Arc<Self>) -> Round {
        self.request_round(|queue| queue.journal = true)
    }

    /// Returns the round after which everything written to the partition so far is synced, or has failed to be.
    pub(super) fn sync_partition(self: &Arc<Self>, cell: &Arc<PartitionCell>) -> Round {
        self.request_round(|queue| {
            if !cell.queued_for_sync.swap(true, Ordering::Relaxed) {
                queue.partitions.push(Arc::clone(cell));
            }
        })
    }

    fn request_round(self: &Arc<Self>, add: impl FnOnce(&mut Queue)) -> Round {
        if !self.folder.disk.syncs() {
            return Round::default();
        }
        let mut queue = self.syncer.queue.lock();
        add(&mut queue);
        let round = Round(queue.started.0 + 1);
        queue.requested = round;
        if !std::mem::replace(&mut queue.running, true) {
            drop(queue);
            let broker = Arc::clone(self);
            // As a task, this starts once the caller has yielded, so all that the caller writes shares one round.
            tokio::spawn(async { drop(tokio::task::spawn_blocking(move || broker.run_rounds())) });
        }
        round
    }

    fn run_rounds(self: &Arc<Self>) {
        while let Some((round, targets)) = self.start_round() {
            self.sync_all(targets);
            self.syncer.finished.send_replace(round);
        }
    }

    fn start_round(&self) -> Option<(Round, Vec<Target>)> {
        let mut queue = self.syncer.queue.lock();
        if queue.started == queue.requested {
            queue.running = false;
            return None;
        }
        queue.started = queue.requested;
        let mut targets = Vec::from_iter(std::mem::take(&mut queue.journal).then_some(Target::Journal));
        for cell in queue.partitions.drain(..) {
            cell.queued_for_sync.store(false, Ordering::Relaxed);
            targets.push(Target::Partition(cell));
        }
        Some((queue.started, targets))
    }

    fn sync_all(self: &Arc<Self>, mut targets: Vec<Target>) {
        let has_journal = matches!(targets.first(), Some(Target::Journal));
        let mut jobs = Vec::with_capacity(targets.len());
        targets.retain(|target| {
            let job = match target {
                Target::Journal => self.control.lock().journal.log.begin_sync(),
                Target::Partition(cell) => cell.begin_sync(),
            };
            job.map(|job| jobs.push(job)).is_some()
        });
        let (outcomes, backlog) = self.disk().sync_all(&jobs);
        if let Some(backlog) = backlog {
            tokio::task::spawn_blocking(|| backlog.clear());
        }
        for (target, outcome) in targets.iter().zip(outcomes) {
            match target {
                Target::Journal => self.control.lock().journal.log.finish_sync(outcome),
                Target::Partition(cell) => cell.finish_sync(outcome),
            }
        }
        if has_journal {
            let mut control = self.control.lock();
            // A log that has failed gives no job, and that must not pass for success.
            if let Some(failure) = control.journal.log.failure() {
                self.journal_failure.get_or_init(|| failure.clone());
            }
            control.run_due_effects(self);
        }
    }
}
