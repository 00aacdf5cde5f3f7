//! A file that is opened when it is used, and ranges of one.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;

use super::backend::Handle;
use super::{Disk, or_absent};
use crate::model::StorageError;

#[derive(Clone)]
pub struct File(pub(super) Arc<FileState>);

pub(super) struct FileState {
    disk: Disk,
    path: PathBuf,
    slot: Mutex<Slot>,
    unsynced: AtomicBool,
    /// Held during a sync, since the system reports a lost page to only one of two concurrent syncs. A failure stays,
    /// since it reports it only once.
    sync_outcome: Mutex<Result<(), StorageError>>,
    /// Each slice holds a clone.
    slices: Arc<()>,
}

#[derive(Default)]
struct Slot {
    handle: Option<Arc<dyn Handle>>,
    used_lately: bool,
    /// The path no longer names this file, so it cannot be opened again.
    detached: bool,
}

impl File {
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub(super) fn create(&self) -> Result<(), StorageError> {
        let disk = &self.0.disk.0;
        self.0.slot.lock().handle =
            Some(disk.backend.create(self.path()).map_err(|cause| self.error("create", cause))?);
        disk.cache.admit(&self.0);
        Ok(())
    }

    pub fn size(&self) -> Result<u64, StorageError> {
        self.0.handle().and_then(|handle| handle.size()).map_err(|cause| self.error("read", cause))
    }

    pub fn read(&self, position: u64, length: usize) -> Result<Bytes, StorageError> {
        let mut buffer = vec![0; length];
        let outcome = self.0.handle().and_then(|handle| handle.read(position, &mut buffer));
        outcome.map(|()| buffer.into()).map_err(|cause| self.error("read", cause))
    }

    /// Writes `head` and then `body`, with one system call and no copy.
    pub fn write(&self, position: u64, head: &[u8], body: &[u8]) -> Result<(), StorageError> {
        self.change("write", |handle| handle.write(position, head, body))
    }

    pub fn truncate(&self, size: u64) -> Result<(), StorageError> {
        self.0.disk.release(self.path())?;
        self.undo_append(size)
    }

    /// Cuts off what a failed append left after `size`. No write-ahead file has a copy of that, so unlike
    /// [`Self::truncate`] this writes nothing, and works on a full disk.
    pub fn undo_append(&self, size: u64) -> Result<(), StorageError> {
        self.change("truncate", |handle| handle.truncate(size))
    }

    /// Makes the next sync cover what an earlier process wrote.
    pub fn assume_unsynced(&self) -> Result<(), StorageError> {
        self.change("open", |_| Ok(()))
    }

    fn change(&self, action: &str, change: impl FnOnce(&dyn Handle) -> io::Result<()>) -> Result<(), StorageError> {
        let handle = self.0.handle().map_err(|cause| self.error(action, cause))?;
        let outcome = change(&*handle);
        // Set after the change, so that a sync under way cannot clear it, and while the handle keeps the file open.
        self.0.unsynced.store(self.0.disk.syncs(), Ordering::SeqCst);
        outcome.map_err(|cause| self.error(action, cause))
    }

    /// Makes every change so far durable. Once this has failed, it always fails.
    pub fn sync(&self) -> Result<(), StorageError> {
        let mut outcome = self.0.sync_outcome.lock();
        let handle = self.0.slot.lock().handle.clone();
        // A closed file was synced as it closed.
        if let Some(handle) = handle {
            self.0.sync_with(&*handle, &mut outcome);
        }
        outcome.clone()
    }

    /// Whether it has unsynced changes, and no sync of it is known to have failed.
    pub(super) fn awaits_sync(&self) -> bool {
        self.0.unsynced.load(Ordering::SeqCst) && self.0.sync_outcome.try_lock().is_none_or(|outcome| outcome.is_ok())
    }

    /// Fills `buffer`, unless the path has come to mean another file, or none.
    pub(super) fn read_if_attached(&self, position: u64, buffer: &mut [u8]) -> Result<(), StorageError> {
        if self.0.slot.lock().detached {
            return Err(self.error("read", "it has been removed"));
        }
        self.0.handle().and_then(|handle| handle.read(position, buffer)).map_err(|cause| self.error("read", cause))
    }

    /// Syncs whatever any process has written to it, if it exists.
    pub(super) fn sync_if_present(&self) -> Result<(), StorageError> {
        let Some(handle) = or_absent(self.0.handle().map(Some)).map_err(|cause| self.error("sync", cause))? else {
            return Ok(());
        };
        let mut outcome = self.0.sync_outcome.lock();
        self.0.unsynced.store(true, Ordering::SeqCst);
        self.0.sync_with(&*handle, &mut outcome);
        outcome.clone()
    }

    pub fn slice(&self, position: u64, length: usize) -> FileSlice {
        FileSlice { file: self.clone(), position, length, _counted: self.0.slices.clone() }
    }

    pub fn error(&self, action: &str, cause: impl Display) -> StorageError {
        self.0.disk.error(action, self.path(), cause)
    }
}

impl FileState {
    pub(super) fn new(disk: Disk, path: PathBuf) -> Self {
        let (slot, unsynced, slices) = Default::default();
        Self { disk, path, slot, unsynced, sync_outcome: Mutex::new(Ok(())), slices }
    }

    fn handle(self: &Arc<Self>) -> io::Result<Arc<dyn Handle>> {
        let mut slot = self.slot.lock();
        slot.used_lately = true;
        if let Some(handle) = &slot.handle {
            return Ok(handle.clone());
        }
        if slot.detached {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it has been removed"));
        }
        let handle = slot.handle.insert(self.disk.0.backend.open(&self.path)?).clone();
        drop(slot);
        self.disk.0.cache.admit(self);
        Ok(handle)
    }

    fn sync_with(&self, handle: &dyn Handle, outcome: &mut Result<(), StorageError>) {
        if outcome.is_ok() && self.unsynced.swap(false, Ordering::SeqCst) {
            let synced = handle.sync(&self.disk.0.flushes).inspect_err(|_| self.disk.0.bulk.note_failure());
            *outcome = synced.map_err(|cause| self.disk.error("sync", &self.path, cause));
        }
    }

    fn has_slices(&self) -> bool {
        Arc::strong_count(&self.slices) > 1
    }

    /// Says whether the cache is rid of this file.
    pub(super) fn try_close(&self) -> bool {
        let (Some(mut outcome), Some(mut slot)) = (self.sync_outcome.try_lock(), self.slot.try_lock()) else {
            return false;
        };
        if slot.detached && self.has_slices() {
            // It closes with its last slice.
            return true;
        }
        if std::mem::take(&mut slot.used_lately) {
            return false;
        }
        let Some(handle) = slot.handle.take_if(|handle| Arc::strong_count(handle) == 1) else { return false };
        // The system may forget a failed write-back once nobody has the file open.
        self.sync_with(&*handle, &mut outcome);
        true
    }

    pub(super) fn detach(self: &Arc<Self>) {
        // If it cannot be opened, its slices report that when they are read.
        let _kept_open = self.has_slices().then(|| self.handle());
        self.slot.lock().detached = true;
    }
}

impl Drop for FileState {
    fn drop(&mut self) {
        self.disk.0.cache.forget(&self.path);
    }
}

/// Bytes of a file, which stay readable even if the file is removed or replaced.
#[derive(Clone)]
pub struct FileSlice {
    file: File,
    position: u64,
    length: usize,
    _counted: Arc<()>,
}

impl FileSlice {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn read(&self) -> Result<Bytes, StorageError> {
        self.file.read(self.position, self.length)
    }

    /// The first `length` bytes or fewer, and those after them if there are any.
    pub fn split_at(&self, length: usize) -> (Self, Option<Self>) {
        let rest = (length < self.length).then(|| self.file.slice(self.position + length as u64, self.length - length));
        (self.file.slice(self.position, length.min(self.length)), rest)
    }

    /// Sends what the socket takes of the bytes after the first `skip`, without copying them.
    #[cfg(target_os = "linux")]
    pub fn send_to(&self, socket: std::os::fd::BorrowedFd<'_>, skip: usize) -> io::Result<usize> {
        self.file.0.handle()?.send(self.position + skip as u64, self.length - skip, socket)
    }
}

impl fmt::Debug for FileSlice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes at {} of {}", self.length, self.position, self.file.path().display())
    }
}
