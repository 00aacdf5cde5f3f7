//! A disk for tests. A power cut loses any of the writes and folder entries that were not synced.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use super::Disk;
use super::backend::{Backend, Handle, children, tree};
use super::flush::Flushes;

/// Small, so that short batches tear too.
const SECTOR_BYTES: usize = 64;
/// Small, so that tests also close and reopen files.
const OPEN_FILES: usize = 3;

#[derive(Clone)]
pub struct Lossy(Arc<Mutex<State>>);

struct State {
    random: Rng,
    entries: BTreeMap<PathBuf, Node>,
    synced_entries: BTreeMap<PathBuf, Node>,
    /// Each survives whole or not at all.
    unsynced_entries: Vec<EntryChange>,
    contents: Vec<Content>,
    /// How many more operations succeed, and whether all fail from then on or just one.
    fault: Option<(usize, bool)>,
    /// Whether an operation has failed since the last `heal`.
    has_failed: bool,
    capacity_bytes: Option<usize>,
    ignored_syncs: Option<Syncs>,
    /// True for odd seeds, since only some systems can.
    syncs_in_bulk: bool,
    bytes_read: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syncs {
    OfFilesUnder(&'static str),
    OfFoldersUnder(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Folder,
    File(usize),
}

type EntryChange = Vec<(PathBuf, Option<Node>)>;

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    synced: Vec<u8>,
}

struct LossyFile {
    disk: Lossy,
    number: usize,
    opened_as: PathBuf,
}

impl Lossy {
    pub fn new(seed: u64) -> Self {
        let (entries, synced_entries, unsynced_entries, contents) = Default::default();
        let random = Rng::with_seed(seed);
        let state = State {
            random,
            entries,
            synced_entries,
            unsynced_entries,
            contents,
            fault: None,
            has_failed: false,
            capacity_bytes: None,
            ignored_syncs: None,
            syncs_in_bulk: seed % 2 == 1,
            bytes_read: 0,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// The disk as a new process finds it.
    pub fn mount(&self) -> Disk {
        Disk::new(self.clone(), Path::new("lossy"), true, OPEN_FILES)
    }

    /// Lets `operations` succeed and fails the next one.
    pub fn fail_once_after(&self, operations: usize) {
        self.0.lock().fault = Some((operations, false));
    }

    /// Lets `operations` succeed and fails all that follow, as if the process had died there.
    pub fn stop_after(&self, operations: usize) {
        self.0.lock().fault = Some((operations, true));
    }

    /// Leaves room for only `bytes` more than the files hold.
    pub fn fill_up(&self, bytes: usize) {
        let mut state = self.0.lock();
        state.capacity_bytes = Some(state.used_bytes() + bytes);
    }

    /// Makes some syncs do nothing, as if the code had left them out.
    pub fn ignore(&self, syncs: Syncs) {
        self.0.lock().ignored_syncs = Some(syncs);
    }

    pub fn heal(&self) {
        let mut state = self.0.lock();
        (state.fault, state.has_failed, state.capacity_bytes) = (None, false, None);
    }

    pub fn sync_everything(&self) {
        self.0.lock().sync_everything();
    }

    pub fn has_failed(&self) -> bool {
        self.0.lock().has_failed
    }

    pub fn bytes_read(&self) -> usize {
        self.0.lock().bytes_read
    }

    /// Drop everything that uses the disk first, and mount it again afterwards.
    pub fn cut_power(&self) {
        self.heal();
        let state = &mut *self.0.lock();
        for change in std::mem::take(&mut state.unsynced_entries) {
            if state.random.bool() {
                apply(&mut state.synced_entries, &change);
            }
        }
        let all = state.synced_entries.clone();
        let exists = |path: &Path| path.as_os_str().is_empty() || all.contains_key(path);
        state.synced_entries.retain(|path, _| path.ancestors().all(exists));
        state.entries = state.synced_entries.clone();
        let unsynced = state.contents.iter_mut().filter(|content| content.bytes != content.synced);
        unsynced.for_each(|content| content.lose_unsynced(&mut state.random));
    }

    fn operate(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        match &mut state.fault {
            None => {}
            Some((0, lasting)) => {
                state.fault = lasting.then_some((0, true));
                state.has_failed = true;
                return Err(io::Error::other("injected fault"));
            }
            Some((remaining, _)) => *remaining -= 1,
        }
        Ok(state)
    }
}

fn apply(entries: &mut BTreeMap<PathBuf, Node>, change: &EntryChange) {
    for (path, node) in change {
        match node {
            Some(node) => entries.insert(path.clone(), *node),
            None => entries.remove(path),
        };
    }
}

impl State {
    fn change_entries(&mut self, change: EntryChange) {
        apply(&mut self.entries, &change);
        self.unsynced_entries.push(change);
    }

    fn sync_everything(&mut self) {
        (self.synced_entries, self.unsynced_entries) = (self.entries.clone(), Vec::new());
        self.contents.iter_mut().for_each(|content| content.synced.clone_from(&content.bytes));
    }

    fn used_bytes(&self) -> usize {
        let size = |node: &Node| if let Node::File(number) = node { self.contents[*number].bytes.len() } else { 0 };
        self.entries.values().map(size).sum()
    }

    fn node(&self, path: &Path) -> io::Result<Node> {
        let root = path.as_os_str().is_empty().then_some(Node::Folder);
        root.or(self.entries.get(path).copied()).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Content {
    fn lose_unsynced(&mut self, random: &mut Rng) {
        let (old_size, new_size) = (self.synced.len(), self.bytes.len());
        let between = random.usize(old_size.min(new_size)..=old_size.max(new_size));
        self.synced.resize([old_size, new_size, between][random.usize(..3)], 0);
        let loses_sectors = random.bool();
        for (kept, written) in self.synced.chunks_mut(SECTOR_BYTES).zip(self.bytes.chunks(SECTOR_BYTES)) {
            if !loses_sectors || random.u8(..4) > 0 {
                let length = kept.len().min(written.len());
                kept[..length].copy_from_slice(&written[..length]);
            }
        }
        self.bytes = self.synced.clone();
    }
}

impl Backend for Lossy {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn Handle>> {
        let Node::File(number) = self.operate()?.node(path)? else { return Err(io::ErrorKind::IsADirectory.into()) };
        Ok(Arc::new(LossyFile { disk: self.clone(), number, opened_as: path.to_owned() }))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn Handle>> {
        let mut state = self.operate()?;
        state.node(path.parent().ok_or(io::ErrorKind::IsADirectory)?)?;
        if let Ok(Node::File(number)) = state.node(path) {
            state.contents[number].bytes.clear();
            return Ok(Arc::new(LossyFile { disk: self.clone(), number, opened_as: path.to_owned() }));
        }
        let number = state.contents.len();
        state.contents.push(Content::default());
        state.change_entries(vec![(path.to_owned(), Some(Node::File(number)))]);
        Ok(Arc::new(LossyFile { disk: self.clone(), number, opened_as: path.to_owned() }))
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        let mut state = self.operate()?;
        for level in folder.ancestors() {
            if state.node(level).is_err() {
                state.change_entries(vec![(level.to_owned(), Some(Node::Folder))]);
            }
        }
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        Ok(children(&self.operate()?.entries, folder))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.operate()?;
        let node = state.node(from)?;
        state.change_entries(vec![(from.to_owned(), None), (to.to_owned(), Some(node))]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.remove_tree(path)
    }

    fn remove_tree(&self, folder: &Path) -> io::Result<()> {
        let mut state = self.operate()?;
        let paths: Vec<PathBuf> = tree(&state.entries, folder).map(|(path, _)| path.clone()).collect();
        paths.into_iter().for_each(|path| state.change_entries(vec![(path, None)]));
        Ok(())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let state = &mut *self.operate()?;
        state.node(folder)?;
        if matches!(state.ignored_syncs, Some(Syncs::OfFoldersUnder(top)) if folder.starts_with(top)) {
            return Ok(());
        }
        for change in state.unsynced_entries.extract_if(.., |change| change[0].0.parent() == Some(folder)) {
            apply(&mut state.synced_entries, &change);
        }
        Ok(())
    }

    fn sync_everything(&self) -> io::Result<()> {
        let mut state = self.operate()?;
        let is_supported = state.syncs_in_bulk && state.ignored_syncs.is_none();
        is_supported.then(|| state.sync_everything()).ok_or(io::ErrorKind::Unsupported.into())
    }

    fn sync_root(&self) -> io::Result<()> {
        self.operate().map(drop)
    }
}

impl Handle for LossyFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.operate()?.contents[self.number].bytes.len() as u64)
    }

    fn read(&self, position: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut state = self.disk.operate()?;
        state.bytes_read += buffer.len();
        let range = position as usize..position as usize + buffer.len();
        buffer.copy_from_slice(state.contents[self.number].bytes.get(range).ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    /// A write that fails leaves some of its bytes behind.
    fn write(&self, position: u64, head: &[u8], body: &[u8]) -> io::Result<()> {
        let mut outcome = self.disk.operate().map(drop);
        let mut written = [head, body].concat();
        written.truncate(if outcome.is_ok() { written.len() } else { written.len() / 2 });
        let state = &mut *self.disk.0.lock();
        let room_bytes = state.capacity_bytes.map(|capacity| capacity.saturating_sub(state.used_bytes()));
        if let Some(room_bytes) = room_bytes.filter(|room_bytes| *room_bytes < written.len()) {
            written.truncate(room_bytes);
            (outcome, state.has_failed) = (Err(io::ErrorKind::StorageFull.into()), true);
        }
        let bytes = &mut state.contents[self.number].bytes;
        let end = position as usize + written.len();
        bytes.resize(bytes.len().max(end), 0);
        bytes[position as usize..end].copy_from_slice(&written);
        outcome
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.disk.operate()?.contents[self.number].bytes.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&self, _flushes: &Flushes) -> io::Result<()> {
        let state = &mut *self.disk.operate()?;
        if !matches!(state.ignored_syncs, Some(Syncs::OfFilesUnder(top)) if self.opened_as.starts_with(top)) {
            let content = &mut state.contents[self.number];
            content.synced.clone_from(&content.bytes);
        }
        Ok(())
    }

    #[cfg(target_os = "linux")]
    fn send(&self, position: u64, length: usize, socket: std::os::fd::BorrowedFd<'_>) -> io::Result<usize> {
        let mut buffer = vec![0; length];
        self.read(position, &mut buffer)?;
        Ok(rustix::io::write(socket, &buffer)?)
    }
}
