use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

type Assignor = fn(&[i32], &[Subscriber]) -> Vec<Vec<Slot>>;

fn run(assignor: Assignor, counts: &[i32], topics: &[Vec<usize>], held: &[Vec<Slot>]) -> Vec<Vec<Slot>> {
    let held = (0..).map(|member| held.get(member).cloned().unwrap_or_default());
    let members: Vec<_> = topics.iter().zip(held).map(|(topics, held)| Subscriber { topics, held }).collect();
    let mut assigned = assignor(counts, &members);
    assigned.iter_mut().for_each(|slots| slots.sort_unstable());
    assigned
}

fn slots(counts: &[i32]) -> impl Iterator<Item = Slot> {
    counts.iter().enumerate().flat_map(|(topic, &count)| (0..count).map(move |partition| (topic, partition)))
}

/// Unevenness, then moves: the lower the better.
fn score(assigned: &[Vec<Slot>], held: &[Vec<Slot>]) -> (usize, usize) {
    let lost = |(held, now): (&Vec<Slot>, &Vec<Slot>)| held.iter().filter(|slot| !now.contains(slot)).count();
    (assigned.iter().map(|slots| slots.len().pow(2)).sum(), held.iter().zip(assigned).map(lost).sum())
}

fn best_score(left: &[Slot], topics: &[Vec<usize>], held: &[Vec<Slot>], tried: &mut [Vec<Slot>]) -> (usize, usize) {
    let Some((&slot, left)) = left.split_first() else { return score(tried, held) };
    let scores = (0..topics.len()).filter(|&member| topics[member].contains(&slot.0)).map(|member| {
        tried[member].push(slot);
        let score = best_score(left, topics, held, tried);
        tried[member].pop();
        score
    });
    scores.min().expect("the slot has a subscriber")
}

#[test]
fn uniform_is_as_even_and_moves_as_little_as_the_best_of_all_assignments() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let counts: Vec<i32> = (0..random.usize(1..=4)).map(|_| random.i32(1..=2)).collect();
        let topics: Vec<Vec<usize>> =
            (0..random.usize(1..=4)).map(|_| (0..counts.len()).filter(|_| random.u8(..5) < 3).collect()).collect();
        let mut held = vec![vec![]; topics.len()];
        for slot in slots(&counts) {
            held.get_mut(random.usize(..=topics.len())).into_iter().for_each(|held| held.push(slot));
        }

        let assigned = run(uniform, &counts, &topics, &held);

        let wanted: Vec<Slot> = slots(&counts).filter(|slot| topics.concat().contains(&slot.0)).collect();
        let mut given = assigned.concat();
        given.sort_unstable();
        assert_eq!(given, wanted, "seed {seed}");
        assert!(assigned.iter().zip(&topics).all(|(slots, own)| slots.iter().all(|slot| own.contains(&slot.0))));
        let best = best_score(&wanted, &topics, &held, &mut vec![vec![]; topics.len()]);
        assert_eq!(score(&assigned, &held), best, "seed {seed}");
    }
}

#[test]
fn a_newcomer_to_a_large_group_takes_only_its_share() {
    let counts = [100; 100];
    let mut random = Rng::with_seed(1);
    let same = vec![(0..100).collect::<Vec<_>>(); 500];
    let differing: Vec<Vec<usize>> = (0..500).map(|_| (0..100).filter(|_| random.bool()).collect()).collect();
    for topics in [same, differing] {
        let before = run(uniform, &counts, &topics[..499], &[]);
        let after = run(uniform, &counts, &topics, &before);
        assert!(after.iter().all(|slots| slots.len() == 20));
        let moves = score(&after, &before).1;
        assert!((20..30).contains(&moves), "{moves} moves");
        assert_eq!(run(uniform, &counts, &topics, &after), after);
    }
}

#[test]
fn uniform_gives_each_member_some_of_every_topic() {
    let topics = vec![vec![0, 1]; 2];
    let alone = run(uniform, &[2, 2], &topics[..1], &[]);
    assert_eq!(run(uniform, &[2, 2], &topics, &alone), [[(0, 0), (1, 0)], [(0, 1), (1, 1)]]);
}

#[test]
fn range_gives_a_member_the_same_run_in_every_topic() {
    let assigned = run(range, &[3, 3, 1], &[vec![0, 1], vec![0, 1, 2]], &[]);
    assert_eq!(assigned, [vec![(0, 0), (0, 1), (1, 0), (1, 1)], vec![(0, 2), (1, 2), (2, 0)]]);
}

#[test]
fn simple_leaves_no_member_idle_and_no_partition_unread_as_a_group_grows_and_shrinks() {
    let mut held = vec![];
    for member_count in (1..=9).chain((1..9).rev()) {
        let assigned = run(simple, &[4], &vec![vec![0]; member_count], &held);
        let readers: Vec<_> =
            slots(&[4]).map(|slot| assigned.iter().filter(|own| own.contains(&slot)).count()).collect();
        for spread in [readers, assigned.iter().map(Vec::len).collect()] {
            let least = *spread.iter().min().unwrap();
            assert!(least > 0 && spread.iter().all(|&count| count <= least + 1), "{assigned:?}");
        }
        assert_eq!(run(simple, &[4], &vec![vec![0]; member_count], &assigned), assigned);
        held = assigned;
    }
}

fn workers(processes: &[usize], held: &[Placement]) -> Vec<Worker> {
    let held = (0..).map(|worker| held.get(worker).cloned().unwrap_or_default());
    processes.iter().zip(held).map(|(&process, held)| Worker { process, held }).collect()
}

#[test]
fn a_standby_takes_over_when_its_active_task_loses_its_worker() {
    let before = sticky(&[true; 4], &workers(&[0, 1, 2, 3], &[]), 1);
    let orphan = before[3].active[0];
    let after = sticky(&[true; 4], &workers(&[0, 1, 2], &before), 1);
    let heir = before.iter().position(|placement| placement.standby.contains(&orphan)).unwrap();
    assert!(after[heir].active.contains(&orphan));
}

#[test]
fn tasks_are_even_and_each_copy_of_a_task_is_in_another_process() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let stateful: Vec<bool> = (0..random.usize(1..20)).map(|_| random.bool()).collect();
        let standby_count = random.usize(..=2);
        let mut placed = vec![];
        for _ in 0..4 {
            let processes: Vec<usize> = (0..random.usize(1..7)).map(|_| random.usize(..4)).collect();
            placed = sticky(&stateful, &workers(&processes, &placed), standby_count);

            let share = stateful.len() / processes.len();
            assert!(placed.iter().all(|own| (share..=share + 1).contains(&own.active.len())), "seed {seed}");
            let copy_count = (standby_count + 1).min(BTreeSet::from_iter(&processes).len());
            for (task, &is_stateful) in stateful.iter().enumerate() {
                assert_eq!(placed.iter().filter(|own| own.active.contains(&task)).count(), 1, "seed {seed}");
                let has_task = |&(own, _): &(&Placement, _)| own.active.contains(&task) || own.standby.contains(&task);
                let hosts: Vec<_> = placed.iter().zip(&processes).filter(has_task).map(|(_, host)| host).collect();
                assert_eq!(hosts.len(), if is_stateful { copy_count } else { 1 }, "seed {seed}");
                assert_eq!(BTreeSet::from_iter(&hosts).len(), hosts.len(), "seed {seed}");
            }
        }
    }
}
