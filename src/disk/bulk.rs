//! One sync of the whole file system, in place of thousands of files' own.
//!
//! It also waits for what other programs have written, so it pays only for many files.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::Disk;

const MANY_FILES: usize = if cfg!(test) { 2 } else { 128 };

#[derive(Default)]
pub struct Bulk {
    /// The system reports a lost page only once, so after any failure a success would prove nothing.
    has_failed: AtomicBool,
    /// Held during a sync, for the same reason.
    syncing: Mutex<()>,
    inherited: Mutex<Inherited>,
}

/// What earlier processes wrote, and perhaps did not sync.
#[derive(Default)]
struct Inherited {
    is_synced: bool,
    files_found: usize,
}

impl Bulk {
    pub fn note_failure(&self) {
        self.has_failed.store(true, Ordering::SeqCst);
    }
}

impl Disk {
    pub fn is_worth_bulk_sync(&self, file_count: usize) -> bool {
        file_count >= MANY_FILES && !self.0.bulk.has_failed.load(Ordering::SeqCst)
    }

    /// Makes every write and every name durable, if that pays for `file_count` files, and says whether it did.
    pub fn sync_in_bulk(&self, file_count: usize) -> bool {
        if !self.is_worth_bulk_sync(file_count) {
            return false;
        }
        let Bulk { has_failed, syncing, .. } = &self.0.bulk;
        let _syncing = syncing.lock();
        if self.syncs() && !has_failed.load(Ordering::SeqCst) && self.0.backend.sync_everything().is_err() {
            self.0.bulk.note_failure();
        }
        !has_failed.load(Ordering::SeqCst)
    }

    /// To be asked for each file in which an earlier process may have left unsynced bytes. If there turn out to be
    /// many, it syncs them all. It says whether they are synced.
    pub fn sync_inherited(&self) -> bool {
        let mut inherited = self.0.bulk.inherited.lock();
        inherited.files_found += 1;
        inherited.is_synced = inherited.is_synced || self.sync_in_bulk(inherited.files_found);
        inherited.is_synced
    }

    /// For when this process has abandoned files that it wrote to, and may find them again.
    pub fn doubt_inherited(&self) {
        self.0.bulk.inherited.lock().is_synced = false;
    }
}
