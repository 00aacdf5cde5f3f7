use std::collections::BTreeSet;

use super::deal::{Deal, transpose};

/// A member of a streams group, which is one thread of a process.
pub struct Worker {
    pub process: usize,
    /// What it was last given.
    pub held: Placement,
}

/// Tasks, by their position in the input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub active: Vec<usize>,
    pub standby: Vec<usize>,
}

/// Spreads tasks evenly and keeps them near their state. `stateful` has an entry for each task.
///
/// A stateful task gets up to `standby_count` standbys, and no process has the same task twice.
pub fn sticky(stateful: &[bool], workers: &[Worker], standby_count: usize) -> Vec<Placement> {
    if workers.is_empty() {
        return vec![];
    }
    let held_active: Vec<_> = workers.iter().map(|worker| worker.held.active.clone()).collect();
    let held_any: Vec<_> =
        workers.iter().map(|worker| [&worker.held.active[..], &worker.held.standby].concat()).collect();
    let former_holders = transpose(&held_any, stateful.len());
    let processes: Vec<_> = workers.iter().map(|worker| vec![worker.process]).collect();
    let threads = transpose(&processes, workers.iter().map(|worker| worker.process + 1).max().unwrap_or(0));

    // A task that must move goes to a worker that has its state or, failing that, to another thread of that process.
    let mut deal = Deal::even(stateful.len(), &held_active);
    let warm = || former_holders.iter().enumerate().flat_map(|(task, all)| all.iter().map(move |&one| (one, task)));
    warm().for_each(|(worker, task)| deal.offer(worker, task));
    for (worker, task) in warm() {
        threads[workers[worker].process].iter().for_each(|&sibling| deal.offer(sibling, task));
    }

    let mut standbys = Standbys::new(deal.finish(), workers, stateful.len());
    let copy_count = (standby_count + 1).min(threads.iter().filter(|threads| !threads.is_empty()).count());
    let stateful_tasks = || (0..stateful.len()).filter(|&task| stateful[task]);
    let fair_load = (stateful.len() + stateful_tasks().count() * (copy_count - 1)).div_ceil(workers.len());
    for (worker, task) in warm().filter(|&(_, task)| stateful[task]) {
        if standbys.hosts[task].len() < copy_count && standbys.load(worker) < fair_load && standbys.fits(worker, task) {
            standbys.place(worker, task);
        }
    }
    for task in stateful_tasks() {
        while standbys.hosts[task].len() < copy_count
            && let Some(&(_, worker)) = standbys.by_load.iter().find(|&&(_, worker)| standbys.fits(worker, task))
        {
            standbys.place(worker, task);
        }
    }
    standbys.placements
}

struct Standbys<'a> {
    workers: &'a [Worker],
    placements: Vec<Placement>,
    /// For each task, the workers that have it in any role.
    hosts: Vec<Vec<usize>>,
    by_load: BTreeSet<(usize, usize)>,
}

impl<'a> Standbys<'a> {
    fn new(active: Vec<Vec<usize>>, workers: &'a [Worker], task_count: usize) -> Self {
        Self {
            workers,
            hosts: transpose(&active, task_count),
            by_load: active.iter().map(Vec::len).zip(0..).collect(),
            placements: active.into_iter().map(|active| Placement { active, standby: vec![] }).collect(),
        }
    }

    fn load(&self, worker: usize) -> usize {
        self.placements[worker].active.len() + self.placements[worker].standby.len()
    }

    fn fits(&self, worker: usize, task: usize) -> bool {
        self.hosts[task].iter().all(|&host| self.workers[host].process != self.workers[worker].process)
    }

    fn place(&mut self, worker: usize, task: usize) {
        self.by_load.remove(&(self.load(worker), worker));
        self.placements[worker].standby.push(task);
        self.hosts[task].push(worker);
        self.by_load.insert((self.load(worker), worker));
    }
}
