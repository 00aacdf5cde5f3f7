//! Making files and the folders that lead to them durable.

use std::path::{Path, PathBuf};

use super::{Disk, File};
use crate::model::StorageError;

/// What one log needs synced. It is run with no lock held.
#[must_use]
pub struct SyncJob {
    disk: Disk,
    file: File,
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
    pub fn sync_job(&self, file: File, folder: Option<PathBuf>) -> SyncJob {
        SyncJob { disk: self.clone(), file, folder }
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
