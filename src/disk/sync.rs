//! Making files and the folders that lead to them durable.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::thread;

use parking_lot::Mutex;

use super::{Backlog, Disk, File};
use crate::model::StorageError;
use crate::platform::descriptors;

/// Beyond these, writing bytes twice costs more than the syncs that it saves.
const MAX_COPIED_BYTES_PER_FILE: u64 = 256 << 10;
const MAX_COPIED_BYTES_PER_ROUND: u64 = 2 << 20;

/// What one log needs synced. It is run with no lock held.
#[must_use]
pub struct SyncJob {
    disk: Disk,
    file: File,
    /// What was appended since the last job.
    appended: Range<u64>,
    /// The file's folder, if the file's name may not be durable yet.
    folder: Option<PathBuf>,
}

impl SyncJob {
    pub fn run(&self) -> Result<(), StorageError> {
        self.file.sync()?;
        self.folder.as_deref().map_or(Ok(()), |folder| self.disk.sync_folder(folder))
    }
}

impl Disk {
    pub fn sync_job(&self, file: File, appended: Range<u64>, folder: Option<PathBuf>) -> SyncJob {
        SyncJob { disk: self.clone(), file, appended, folder }
    }

    /// Makes what the jobs appended durable with as few syncs as it can, and gives an outcome for each.
    pub fn sync_all(&self, jobs: &[SyncJob]) -> (Vec<Result<(), StorageError>>, Option<Backlog>) {
        let mut room_bytes = MAX_COPIED_BYTES_PER_ROUND;
        let (copied, direct): (Vec<usize>, Vec<usize>) = (0..jobs.len()).partition(|&index| {
            let SyncJob { file, appended, folder, .. } = &jobs[index];
            let bytes = appended.end - appended.start;
            let is_copied =
                folder.is_none() && bytes <= MAX_COPIED_BYTES_PER_FILE.min(room_bytes) && file.awaits_sync();
            room_bytes -= if is_copied { bytes } else { 0 };
            is_copied
        });

        if self.sync_in_bulk(direct.len()) {
            return (vec![Ok(()); jobs.len()], None);
        }

        let outcomes = Mutex::new(vec![Ok(()); jobs.len()]);
        let run = |&index: &usize| {
            let outcome = jobs[index].run();
            outcomes.lock()[index] = outcome;
        };
        let copy = || {
            let ranges = copied.iter().map(|&index| (&jobs[index].file, jobs[index].appended.clone()));
            // A full disk may have no room for copies, and a file's own sync reports whatever is wrong with it.
            self.write_ahead(ranges).inspect_err(|_| copied.iter().for_each(run)).ok().flatten()
        };
        let tasks = (!copied.is_empty()).then_some(None).into_iter().chain(direct.iter().map(Some));
        let backlogs = concurrently(tasks, |task| match task {
            None => copy(),
            Some(index) => {
                run(index);
                None
            }
        });
        (outcomes.into_inner(), backlogs.into_iter().flatten().next())
    }

    /// Makes a folder's entries durable, and the folder itself.
    pub fn sync_folder(&self, folder: &Path) -> Result<(), StorageError> {
        if !self.syncs() {
            return Ok(());
        }
        self.0.backend.sync_folder(folder).map_err(|cause| self.error("sync", folder, cause))?;
        if self.0.settled_folders.lock().contains(folder) {
            return Ok(());
        }
        match folder.parent() {
            Some(parent) => self.sync_folder(parent)?,
            None => self.0.backend.sync_root().map_err(|cause| self.error("sync", folder, cause))?,
        }
        self.0.settled_folders.lock().insert(folder.to_owned());
        Ok(())
    }

    pub(super) fn forget_settled(&self, tree: &Path) {
        let mut settled = self.0.settled_folders.lock();
        while let Some(folder) = settled.range(tree.to_owned()..).next().filter(|folder| folder.starts_with(tree)) {
            let folder = folder.clone();
            settled.remove(&folder);
        }
    }
}

/// Gives the results in any order. This thread works too, so a single task involves no other.
pub fn concurrently<T: Send, R: Send>(tasks: impl Iterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let tasks = Vec::from_iter(tasks);
    let thread_count = if tasks.len() > 1 { tasks.len().min(descriptors::for_concurrent_syncs()) } else { 1 };
    let (tasks, results) = (Mutex::new(tasks), Mutex::new(Vec::new()));
    let work_through = || {
        while let Some(task) = { tasks.lock().pop() } {
            let result = work(task);
            results.lock().push(result);
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread_count {
            // With fewer threads it only takes longer.
            _ = thread::Builder::new().spawn_scoped(scope, work_through);
        }
        work_through();
    });
    results.into_inner()
}
