//! A lock whose holder may be waiting for the disk.

use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::task::block_in_place;

/// Far longer than any usual hold, since handing a thread's tasks over costs more than a short wait.
const PATIENCE: Duration = Duration::from_millis(2);

/// A task that has to wait long for it lets another thread serve the other connections.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.try_lock_for(PATIENCE).unwrap_or_else(|| block_in_place(|| self.0.lock()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn other_tasks_run_while_one_waits() {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let lock = Arc::new(Lock::new(1));
        let (held, shared) = (lock.lock(), Arc::clone(&lock));
        let (started, has_started) = std::sync::mpsc::channel();
        let waiter = runtime.spawn(async move { started.send(()).map(|()| *shared.lock()) });
        has_started.recv().unwrap();
        assert_eq!(runtime.block_on(runtime.spawn(async { 2 })).unwrap(), 2);
        drop(held);
        assert_eq!(runtime.block_on(waiter).unwrap(), Ok(1));
    }
}
