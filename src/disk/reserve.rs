//! Room that is held back for when the disk is full, since freeing space begins with a write.

use std::path::Path;

use parking_lot::Mutex;

use super::Disk;
use crate::model::StorageError;

const FILE: &str = "reserve";
/// Tests copy their whole disk at each power cut.
const RESERVE_BYTES: u64 = if cfg!(test) { 8 << 10 } else { 256 << 10 };
/// The reserve is given up bit by bit, because producers take whatever an operation leaves.
const PORTION_BYTES: u64 = RESERVE_BYTES / 16;

#[derive(Default)]
pub struct Reserve {
    is_full: Mutex<bool>,
}

impl Disk {
    /// Takes back the reserve's room, if it lacks any and there is some. Usually this does nothing.
    pub fn fill_reserve(&self) {
        let mut is_full = self.0.reserve.is_full.lock();
        *is_full = *is_full || self.write_reserve().is_ok();
    }

    fn write_reserve(&self) -> Result<(), StorageError> {
        let file = self.file(Path::new(FILE));
        let (file, size) = match file.size() {
            Ok(size) => (file, size.min(RESERVE_BYTES)),
            Err(_) => (self.create(Path::new(FILE))?, 0),
        };
        // Zeros would take no room on a file system that compresses.
        let mut noise = vec![0; (RESERVE_BYTES - size) as usize];
        fastrand::fill(&mut noise);
        file.write(size, &[], &noise)
    }

    /// Runs an operation that leads to free space. Each time that it fails, it gets some of the reserve's.
    pub fn with_reserve<T>(&self, mut operation: impl FnMut() -> Result<T, StorageError>) -> Result<T, StorageError> {
        loop {
            match operation() {
                Err(_) if self.release_portion() == Ok(true) => {}
                outcome => return outcome,
            }
        }
    }

    fn release_portion(&self) -> Result<bool, StorageError> {
        let mut is_full = self.0.reserve.is_full.lock();
        *is_full = false;
        let file = self.file(Path::new(FILE));
        let size = file.size()?;
        file.truncate(size.saturating_sub(PORTION_BYTES)).map(|()| size > 0)
    }
}
