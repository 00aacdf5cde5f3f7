//! What a disk is made of.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flush::Flushes;

pub trait Backend: Send + Sync {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn Handle>>;
    fn create(&self, path: &Path) -> io::Result<Arc<dyn Handle>>;
    fn create_folder(&self, folder: &Path) -> io::Result<()>;
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn remove_tree(&self, folder: &Path) -> io::Result<()>;
    /// Makes the folder's entries durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
    /// Makes the data folder itself durable, which start-up does not wait for.
    fn sync_root(&self) -> io::Result<()>;
    /// Makes all files and folders durable, where the system can do that and report any failure.
    fn sync_everything(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// An open file. It stays usable after its name is removed.
pub trait Handle: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Fills `buffer`.
    fn read(&self, position: u64, buffer: &mut [u8]) -> io::Result<()>;
    /// Writes all of `head` and then all of `body`.
    fn write(&self, position: u64, head: &[u8], body: &[u8]) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    fn sync(&self, flushes: &Flushes) -> io::Result<()>;
    /// Sends up to `length` bytes, and says how many went.
    #[cfg(target_os = "linux")]
    fn send(&self, position: u64, length: usize, socket: std::os::fd::BorrowedFd<'_>) -> io::Result<usize>;
}

/// The entries at or below `path`. Paths sort by component, so these are neighbours.
pub fn tree<'a, T>(entries: &'a BTreeMap<PathBuf, T>, path: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a T)> {
    let from_path = entries.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
    from_path.take_while(move |(entry, _)| entry.starts_with(path))
}

/// Removes and returns the entries at or below `path`.
pub fn take_tree<T>(entries: &mut BTreeMap<PathBuf, T>, path: &Path) -> Vec<T> {
    let paths: Vec<PathBuf> = tree(entries, path).map(|(path, _)| path.clone()).collect();
    paths.iter().filter_map(|path| entries.remove(path)).collect()
}

/// The names directly inside `folder`.
pub fn children<T>(entries: &BTreeMap<PathBuf, T>, folder: &Path) -> Vec<String> {
    let names = tree(entries, folder).filter_map(|(path, _)| path.strip_prefix(folder).ok()?.iter().next());
    let mut names: Vec<String> = names.map(|name| name.to_string_lossy().into_owned()).collect();
    names.dedup();
    names
}
