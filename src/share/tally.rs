use super::window::{Status, Window};

/// How many records from a group's start offset on are in each state. The rest have never been delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    pub acquired: i64,
    /// Delivered before, and available again.
    pub released: i64,
    pub dead_lettering: i64,
    /// Acknowledged or archived.
    pub finished: i64,
}

impl Tally {
    pub(super) fn of(window: &Window) -> Self {
        let mut tally = Self { finished: window.finished(), ..Self::default() };
        for (_, slot) in window.slots() {
            match slot.status {
                Status::Open if slot.lock.is_some() => tally.acquired += 1,
                Status::Open => tally.released += i64::from(slot.deliveries > 0),
                Status::Failed(_) => tally.dead_lettering += 1,
                Status::Finished => {}
            }
        }
        tally
    }
}
