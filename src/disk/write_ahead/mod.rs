//! Makes small appends to many files durable with one sync.
//!
//! The appended bytes are copied to a write-ahead file, and only that is synced. It is overwritten in place, which a
//! file system syncs faster than an append. The files that it *covers* are synced later, when it is emptied. There are
//! two, so that one takes writes while the other is emptied.
//!
//! A start after a crash writes the copies back. That is harmless in any order and any number of times, provided that
//! covered bytes never change: so a path is released before its file is replaced or cut.

mod frame;

use std::collections::HashSet;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use self::frame::{Frames, HEADER_BYTES};
use super::backend::Handle;
use super::sync::concurrently;
use super::{Disk, File, or_absent};
use crate::model::StorageError;

const NAMES: [&str; 2] = ["write-ahead.0", "write-ahead.1"];
/// A file is full once it holds this much. It bounds the work of a start after a crash.
const FULL_BYTES: u64 = if cfg!(test) { 4 << 10 } else { 4 << 20 };
/// A file grows by this many zeros at a time, so that most syncs find its size unchanged.
const GROWTH_BYTES: u64 = FULL_BYTES / 16;
const FILES_PER_THREAD: usize = 8;

#[derive(Default)]
pub struct WriteAhead {
    writer: Mutex<Writer>,
    sides: [Side; 2],
}

#[derive(Default)]
struct Writer {
    side: usize,
    frame: Vec<u8>,
}

#[derive(Default)]
struct Side {
    /// Held while the file is written or emptied.
    state: Mutex<State>,
    /// Has its own lock, so that asking about a path does not wait for a sync.
    covered: Mutex<HashSet<Box<str>>>,
}

#[derive(Default)]
struct State {
    handle: Option<Arc<dyn Handle>>,
    name_is_synced: bool,
    size: u64,
    /// Where the next frame goes. Anything from `FULL_BYTES` up means that the file has to be emptied first.
    position: u64,
    /// Drawn at random for each pass over the file, so that what is left of earlier passes is not taken for a frame.
    lap: u64,
    /// A covered file could not be synced, so its copies have to stay for the next start.
    failure: Option<StorageError>,
}

/// A full write-ahead file. Emptying it in the background keeps a later round from having to.
pub struct Backlog {
    disk: Disk,
    side: usize,
}

impl Backlog {
    pub fn clear(self) {
        let mut state = self.disk.side(self.side).state.lock();
        if state.position >= FULL_BYTES {
            // The next round that needs the file meets the same error.
            _ = self.disk.empty(self.side, &mut state);
        }
    }
}

impl Disk {
    fn side(&self, side: usize) -> &Side {
        &self.0.write_ahead.sides[side]
    }

    fn side_error(&self, action: &str, side: usize, cause: io::Error) -> StorageError {
        self.error(action, Path::new(NAMES[side]), cause)
    }

    /// Makes these ranges durable. After an error, the files can still be synced one by one.
    pub(super) fn write_ahead<'a>(
        &self,
        ranges: impl Iterator<Item = (&'a File, Range<u64>)>,
    ) -> Result<Option<Backlog>, StorageError> {
        let Writer { side, frame } = &mut *self.0.write_ahead.writer.lock();
        let state = &mut *self.side(*side).state.lock();
        if state.position >= FULL_BYTES {
            self.empty(*side, state)?;
        }

        frame.resize(HEADER_BYTES, 0);
        for (file, range) in ranges {
            let path = file.path().to_str().expect("paths in the data folder are ASCII");
            // Covered first and read second, so that whoever replaces the file either sees this or makes the read fail.
            self.side(*side).cover(path);
            file.read_if_attached(range.start, frame::add_entry(frame, path, range))?;
        }

        if let Err(error) = self.write_frame(*side, state, frame) {
            // Nobody knows what the file holds now, and no frame may follow one that is not whole.
            state.position = FULL_BYTES;
            return Err(error);
        }
        let full_side = (state.position >= FULL_BYTES).then(|| std::mem::replace(side, 1 - *side));
        Ok(full_side.map(|side| Backlog { disk: self.clone(), side }))
    }

    fn write_frame(&self, side: usize, state: &mut State, frame: &mut [u8]) -> Result<(), StorageError> {
        let error = |cause| self.side_error("write", side, cause);
        let handle = match &state.handle {
            Some(handle) => handle,
            None => state.handle.insert(self.0.backend.create(Path::new(NAMES[side])).map_err(error)?),
        };
        if state.position == 0 {
            state.lap = fastrand::u64(..);
        }
        frame::seal(frame, state.lap);

        let end = state.position + frame.len() as u64;
        let growth = if end > state.size { GROWTH_BYTES } else { 0 };
        handle
            .write(state.position, frame, &vec![0; growth as usize])
            .and_then(|()| handle.sync(&self.0.flushes))
            .map_err(error)?;
        (state.position, state.size) = (end, state.size.max(end + growth));
        if !state.name_is_synced {
            self.sync_folder(Path::new(""))?;
            state.name_is_synced = true;
        }
        Ok(())
    }

    /// Syncs the covered files, and then voids their copies.
    fn empty(&self, side: usize, state: &mut State) -> Result<(), StorageError> {
        state.failure.clone().map_or(Ok(()), Err)?;
        // If voiding fails, the first frame may be gone, and then none after it would count.
        state.position = FULL_BYTES;
        let mut paths = Vec::from_iter(self.side(side).covered.lock().iter().cloned());
        if self.sync_in_bulk(paths.len()) {
            paths.clear();
        }
        paths.sort_unstable();
        let sync =
            |paths: &[Box<str>]| paths.iter().try_for_each(|path| self.file(Path::new(&**path)).sync_if_present());
        let synced: Result<(), _> = concurrently(paths.chunks(FILES_PER_THREAD), sync).into_iter().collect();
        synced.inspect_err(|error| state.failure = Some(error.clone()))?;

        if let Some(handle) = &state.handle {
            let voided = handle.write(0, &[0; HEADER_BYTES], &[]).and_then(|()| handle.sync(&self.0.flushes));
            voided.map_err(|cause| self.side_error("write", side, cause))?;
        }
        self.side(side).covered.lock().clear();
        state.position = 0;
        Ok(())
    }

    /// Makes sure that no start writes old bytes to `path`.
    pub(super) fn release(&self, path: &Path) -> Result<(), StorageError> {
        let covers = |side: &usize| path.to_str().is_some_and(|path| self.side(*side).covered.lock().contains(path));
        (0..NAMES.len()).filter(covers).try_for_each(|side| self.empty(side, &mut self.side(side).state.lock()))
    }

    /// Puts back what a power cut took from the covered files. This comes before any other use of the disk.
    pub fn replay_write_ahead(&self) -> Result<(), StorageError> {
        for (side, name) in NAMES.iter().enumerate() {
            let error = |cause| self.side_error("read", side, cause);
            let Some(handle) = or_absent(self.0.backend.open(Path::new(name)).map(Some)).map_err(error)? else {
                continue;
            };
            let size = handle.size().map_err(error)?;
            let mut frames = Frames::new(&*handle, size);
            let mut position = 0;
            while let Some(runs) = frames.next_runs().map_err(error)? {
                position = FULL_BYTES;
                for (path, runs) in &runs {
                    let write =
                        |file: Arc<dyn Handle>| runs.iter().try_for_each(|(at, bytes)| file.write(*at, &[], bytes));
                    let written = or_absent(self.0.backend.open(Path::new(path)).and_then(write));
                    written.map_err(|cause| self.error("restore", Path::new(path), cause))?;
                    self.side(side).cover(path);
                }
            }
            if position == 0 {
                // The process that voided it may have been killed before that was durable.
                handle.sync(&self.0.flushes).map_err(error)?;
            }
            *self.side(side).state.lock() = State { handle: Some(handle), size, position, ..State::default() };
        }
        Ok(())
    }

    /// Leaves every byte in its own file, and no write-ahead files.
    pub fn close_write_ahead(&self) -> Result<(), StorageError> {
        for (side, name) in NAMES.iter().enumerate() {
            let mut state = self.side(side).state.lock();
            if state.handle.is_some() {
                self.empty(side, &mut state)?;
                self.remove(Path::new(name))?;
                *state = State::default();
            }
        }
        Ok(())
    }
}

impl Side {
    fn cover(&self, path: &str) {
        let mut covered = self.covered.lock();
        if !covered.contains(path) {
            covered.insert(path.into());
        }
    }
}

#[cfg(test)]
mod tests;
