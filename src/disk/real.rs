//! Real files under a folder.
//!
//! A sync may be called for anywhere, as by a roll in the middle of a Produce, so each first hands its thread's other
//! tasks to another thread.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::task::block_in_place;

use super::backend::{Backend, Handle};
use super::flush::Flushes;
use super::folder::FORMAT_FILE;
use super::or_absent;
use crate::platform::files as platform;

pub struct Real {
    root: PathBuf,
    /// Opened before any write, since a sync through it reports the failures from then on.
    opened_root: Option<File>,
}

impl Real {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), opened_root: File::open(root).ok() }
    }

    fn open_with(&self, path: &Path, create: bool) -> io::Result<Arc<dyn Handle>> {
        let file = File::options().read(true).write(true).create(create).truncate(create).open(self.root.join(path))?;
        platform::skip_access_times(&file);
        Ok(Arc::new(file))
    }
}

impl Backend for Real {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn Handle>> {
        self.open_with(path, false)
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn Handle>> {
        self.open_with(path, true)
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.root.join(folder))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(self.root.join(folder))?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(self.root.join(from), self.root.join(to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.root.join(path))
    }

    fn remove_tree(&self, folder: &Path) -> io::Result<()> {
        fs::remove_dir_all(self.root.join(folder))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        block_in_place(|| platform::sync_folder(&self.root.join(folder)))
    }

    fn sync_everything(&self) -> io::Result<()> {
        block_in_place(|| platform::sync_file_system(self.opened_root.as_ref().ok_or(io::ErrorKind::Unsupported)?))
    }

    fn sync_root(&self) -> io::Result<()> {
        block_in_place(|| {
            // Windows syncs only a file that is open for writing.
            or_absent(
                File::options().write(true).open(self.root.join(FORMAT_FILE)).and_then(|format| format.sync_all()),
            )?;
            // Start-up may have made several levels. It did not make one that cannot be opened or synced, such as the
            // read-only root of a container.
            for folder in self.root.canonicalize()?.ancestors().skip(1) {
                if platform::sync_folder(folder).is_err() {
                    break;
                }
            }
            Ok(())
        })
    }
}

impl Handle for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read(&self, position: u64, buffer: &mut [u8]) -> io::Result<()> {
        platform::read(self, position, buffer)
    }

    fn write(&self, position: u64, head: &[u8], body: &[u8]) -> io::Result<()> {
        platform::write_both(self, position, head, body)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.set_len(size)
    }

    fn sync(&self, flushes: &Flushes) -> io::Result<()> {
        block_in_place(|| platform::sync(self, |flush| flushes.share(flush)))
    }

    #[cfg(target_os = "linux")]
    fn send(&self, position: u64, length: usize, socket: std::os::fd::BorrowedFd<'_>) -> io::Result<usize> {
        platform::send(self, position, length, socket)
    }
}
