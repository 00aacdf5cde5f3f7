//! Files and syncs. Every path here is relative to the data folder.
//!
//! One engine runs over three back ends: real files, extents of one unlinked file, and, in tests, a disk that loses
//! whatever was not synced.

mod backend;
mod bulk;
mod cache;
mod ephemeral;
mod file;
mod flush;
mod folder;
#[cfg(test)]
mod lossy;
mod real;
mod reserve;
mod sync;
mod write_ahead;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::StorageError;
use crate::platform::descriptors;
use backend::Backend;
use cache::Cache;
pub use file::{File, FileSlice};
pub use folder::{DataFolder, FolderError};
#[cfg(test)]
pub use lossy::{Lossy, Syncs};
pub use sync::{SyncJob, concurrently};
pub use write_ahead::Backlog;
use write_ahead::WriteAhead;

#[derive(Clone)]
pub struct Disk(Arc<Shared>);

struct Shared {
    backend: Box<dyn Backend>,
    /// What messages call the data folder.
    label: PathBuf,
    syncs: bool,
    cache: Cache,
    bulk: bulk::Bulk,
    flushes: flush::Flushes,
    reserve: reserve::Reserve,
    /// Folders that are known to survive a power cut.
    settled_folders: Mutex<BTreeSet<PathBuf>>,
    write_ahead: WriteAhead,
}

impl Disk {
    pub fn real(root: &Path, sync: bool) -> Self {
        Self::new(real::Real::new(root), root, sync, descriptors::for_cached_files())
    }

    /// A disk whose files vanish with the process, however it ends.
    pub fn ephemeral() -> io::Result<Self> {
        Ok(Self::new(ephemeral::Ephemeral::new()?, Path::new("(ephemeral)"), false, descriptors::MAX_CACHED_FILES))
    }

    fn new(backend: impl Backend + 'static, label: &Path, syncs: bool, open_files: usize) -> Self {
        Self(Arc::new(Shared {
            backend: Box::new(backend),
            label: label.to_owned(),
            syncs,
            cache: Cache::new(open_files),
            bulk: bulk::Bulk::default(),
            flushes: flush::Flushes::default(),
            reserve: reserve::Reserve::default(),
            settled_folders: Mutex::default(),
            write_ahead: WriteAhead::default(),
        }))
    }

    /// Whether writes wait for a sync before they count. If not, every sync here does nothing.
    pub fn syncs(&self) -> bool {
        self.0.syncs
    }

    /// Names a file without touching it. It is opened when it is used.
    pub fn file(&self, path: &Path) -> File {
        self.0.cache.file(self, path)
    }

    /// Makes an empty file in a folder that exists, in place of any file of that name.
    pub fn create(&self, path: &Path) -> Result<File, StorageError> {
        self.0.cache.detach(path);
        self.release(path)?;
        let file = self.file(path);
        file.create()?;
        Ok(file)
    }

    /// Makes a folder and those above it.
    pub fn create_folder(&self, folder: &Path) -> Result<(), StorageError> {
        self.0.backend.create_folder(folder).map_err(|cause| self.error("create", folder, cause))
    }

    /// The names in a folder, in order. A folder that does not exist is empty.
    pub fn list(&self, folder: &Path) -> Result<Vec<String>, StorageError> {
        let mut names = or_absent(self.0.backend.list(folder)).map_err(|cause| self.error("list", folder, cause))?;
        names.sort_unstable();
        Ok(names)
    }

    /// Moves a file within its folder, replacing any file at `to` in one step.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<(), StorageError> {
        self.0.cache.detach(from);
        self.0.cache.detach(to);
        self.release(from).and_then(|()| self.release(to))?;
        self.0.backend.rename(from, to).map_err(|cause| self.error("rename", from, cause))
    }

    /// Removes a file, if it exists.
    pub fn remove(&self, path: &Path) -> Result<(), StorageError> {
        self.0.cache.detach(path);
        or_absent(self.0.backend.remove(path)).map_err(|cause| self.error("remove", path, cause))
    }

    /// Removes a folder with all that it holds, if it exists.
    pub fn remove_tree(&self, folder: &Path) -> Result<(), StorageError> {
        self.0.cache.detach(folder);
        self.forget_settled(folder);
        or_absent(self.0.backend.remove_tree(folder)).map_err(|cause| self.error("remove", folder, cause))
    }

    /// The total and the usable bytes where the files are. Ephemeral ones are in the temporary folder.
    pub fn space(&self) -> Option<(u64, u64)> {
        let space = fs4::statvfs(&self.0.label).or_else(|_| fs4::statvfs(std::env::temp_dir())).ok()?;
        Some((space.total_space(), space.available_space()))
    }

    /// Where people will find `path`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        self.0.label.join(path)
    }

    pub fn error(&self, action: &str, path: &Path, cause: impl Display) -> StorageError {
        StorageError::new(action, &self.locate(path), cause)
    }
}

fn or_absent<T: Default>(result: io::Result<T>) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        other => other,
    }
}
