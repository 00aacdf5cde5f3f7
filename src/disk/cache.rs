//! Keeps the number of open files bounded, and knows which files are in use.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::backend::take_tree;
use super::file::FileState;
use super::{Disk, File};

pub struct Cache {
    capacity: usize,
    /// One state for each path, so that removing a file can reach its readers.
    named: Mutex<BTreeMap<PathBuf, Weak<FileState>>>,
    /// Open files, in the order in which they are asked to close.
    open: Mutex<VecDeque<Weak<FileState>>>,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, named: Mutex::default(), open: Mutex::default() }
    }

    pub fn file(&self, disk: &Disk, path: &Path) -> File {
        let mut named = self.named.lock();
        File(named.get(path).and_then(Weak::upgrade).unwrap_or_else(|| {
            let state = Arc::new(FileState::new(disk.clone(), path.to_owned()));
            named.insert(path.to_owned(), Arc::downgrade(&state));
            state
        }))
    }

    /// Called as a file's state is dropped. The path may name a newer file by then.
    pub fn forget(&self, path: &Path) {
        let mut named = self.named.lock();
        if named.get(path).is_some_and(|state| state.strong_count() == 0) {
            named.remove(path);
        }
    }

    /// Parts the files at or below `path` from their names, which are about to go or to mean other files.
    pub fn detach(&self, path: &Path) {
        let states = take_tree(&mut self.named.lock(), path);
        states.iter().filter_map(Weak::upgrade).for_each(|state| state.detach());
    }

    /// Counts a file that was just opened, and closes others to make up for it.
    pub fn admit(&self, state: &Arc<FileState>) {
        self.open.lock().push_back(Arc::downgrade(state));
        // A file that was used lately refuses once, so two turns reach every file that is not busy right now.
        for _ in 0..2 * self.capacity {
            let Some(oldest) = self.take_surplus() else { return };
            if oldest.upgrade().is_some_and(|state| !state.try_close()) {
                self.open.lock().push_back(oldest);
            }
        }
    }

    fn take_surplus(&self) -> Option<Weak<FileState>> {
        let mut open = self.open.lock();
        if open.len() > self.capacity { open.pop_front() } else { None }
    }
}
