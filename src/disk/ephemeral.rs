//! Files as extents of one unlinked file, which the system reclaims when the process ends.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::backend::{Backend, Handle, children, take_tree};
use super::flush::Flushes;
use crate::platform::files as platform;

/// The file is sparse, so an extent costs only what is written to it. Extents are larger than any unit of the page
/// cache, so that freeing one drops its pages whole and never zeroes bytes that a socket is still sending.
const EXTENT_BYTES: u64 = 32 << 20;

pub struct Ephemeral {
    space: Arc<Space>,
    /// Folders exist only as parts of these paths.
    files: Mutex<BTreeMap<PathBuf, Arc<ExtentFile>>>,
}

struct Space {
    file: File,
    extents: Mutex<Extents>,
}

#[derive(Default)]
struct Extents {
    end: u64,
    free: Vec<u64>,
}

struct ExtentFile {
    space: Arc<Space>,
    layout: Mutex<Layout>,
}

#[derive(Default)]
struct Layout {
    size: u64,
    /// Where each extent starts in the unlinked file.
    extents: Vec<u64>,
}

impl Ephemeral {
    pub fn new() -> io::Result<Self> {
        let space = Space { file: tempfile::tempfile()?, extents: Mutex::default() };
        Ok(Self { space: Arc::new(space), files: Mutex::default() })
    }
}

impl Backend for Ephemeral {
    fn open(&self, path: &Path) -> io::Result<Arc<dyn Handle>> {
        Ok(self.files.lock().get(path).ok_or(io::ErrorKind::NotFound)?.clone())
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn Handle>> {
        let file = Arc::new(ExtentFile { space: self.space.clone(), layout: Mutex::default() });
        let _replaced = self.files.lock().insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn create_folder(&self, _folder: &Path) -> io::Result<()> {
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        Ok(children(&self.files.lock(), folder))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let file = self.files.lock().remove(from).ok_or(io::ErrorKind::NotFound)?;
        let _replaced = self.files.lock().insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.remove_tree(path)
    }

    fn remove_tree(&self, folder: &Path) -> io::Result<()> {
        // Freeing extents is slow, so the files are dropped after the lock.
        let _removed = take_tree(&mut self.files.lock(), folder);
        Ok(())
    }

    fn sync_folder(&self, _folder: &Path) -> io::Result<()> {
        Ok(())
    }

    fn sync_root(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Extents {
    fn take(&mut self) -> u64 {
        self.free.pop().unwrap_or_else(|| {
            self.end += EXTENT_BYTES;
            self.end - EXTENT_BYTES
        })
    }
}

impl ExtentFile {
    /// Where `position` lies in the unlinked file, and how many of `length` bytes follow it there.
    fn locate(&self, position: u64, length: usize) -> io::Result<(u64, usize)> {
        let layout = self.layout.lock();
        let start = layout.extents.get((position / EXTENT_BYTES) as usize);
        let start = start.filter(|_| position + length as u64 <= layout.size).ok_or(io::ErrorKind::UnexpectedEof)?;
        let within = position % EXTENT_BYTES;
        Ok((start + within, length.min((EXTENT_BYTES - within) as usize)))
    }

    fn grow(&self, size: u64) {
        let mut layout = self.layout.lock();
        layout.size = layout.size.max(size);
        while (layout.extents.len() as u64) < size.div_ceil(EXTENT_BYTES) {
            layout.extents.push(self.space.extents.lock().take());
        }
    }
}

impl Handle for ExtentFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.layout.lock().size)
    }

    fn read(&self, mut position: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let (start, length) = self.locate(position, buffer.len())?;
            let (piece, rest) = buffer.split_at_mut(length);
            self.space.file.read(start, piece)?;
            (position, buffer) = (position + length as u64, rest);
        }
        Ok(())
    }

    fn write(&self, mut position: u64, mut head: &[u8], mut body: &[u8]) -> io::Result<()> {
        self.grow(position + (head.len() + body.len()) as u64);
        while !(head.is_empty() && body.is_empty()) {
            let (start, length) = self.locate(position, head.len() + body.len())?;
            let of_head = length.min(head.len());
            self.space.file.write(start, &head[..of_head], &body[..length - of_head])?;
            (position, head, body) = (position + length as u64, &head[of_head..], &body[length - of_head..]);
        }
        Ok(())
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let cut_bytes = self.size()?.saturating_sub(size);
        if let Ok((start, length @ 1..)) = self.locate(size, cut_bytes as usize) {
            // This is how the reserve gives its room to a full disk.
            _ = platform::punch_hole(&self.space.file, start, length as u64);
        }
        self.layout.lock().size = size;
        Ok(())
    }

    fn sync(&self, _flushes: &Flushes) -> io::Result<()> {
        Ok(())
    }

    #[cfg(target_os = "linux")]
    fn send(&self, position: u64, length: usize, socket: std::os::fd::BorrowedFd<'_>) -> io::Result<usize> {
        let (start, length) = self.locate(position, length)?;
        self.space.file.send(start, length, socket)
    }
}

impl Drop for ExtentFile {
    fn drop(&mut self) {
        for &start in &self.layout.get_mut().extents {
            // Where the file system cannot free the space, using the extent again still bounds it.
            let _ = platform::punch_hole(&self.space.file, start, EXTENT_BYTES);
            self.space.extents.lock().free.push(start);
        }
    }
}
