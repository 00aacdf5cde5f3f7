//! Files on Windows.

use std::fs::File;
use std::io;
use std::os::windows::fs::FileExt;
use std::os::windows::io::AsHandle;
use std::path::Path;

pub fn sync(file: &File, _share: impl FnOnce(&dyn Fn() -> io::Result<()>) -> io::Result<()>) -> io::Result<()> {
    file.sync_data()
}

/// NTFS logs a folder's changes, and the sync of a file in it stores that log.
pub fn sync_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn sync_file_system(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn skip_access_times(_file: &File) {}

/// Handles have no limit that a broker would reach.
pub fn open_file_limit() -> usize {
    usize::MAX
}

pub fn read(file: &File, mut position: u64, mut buffer: &mut [u8]) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.seek_read(buffer, position)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => (position, buffer) = (position + count as u64, &mut buffer[count..]),
        }
    }
    Ok(())
}

pub fn write_both(file: &File, mut position: u64, head: &[u8], body: &[u8]) -> io::Result<()> {
    for mut bytes in [head, body] {
        while !bytes.is_empty() {
            match file.seek_write(bytes, position)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => (position, bytes) = (position + count as u64, &bytes[count..]),
            }
        }
    }
    Ok(())
}

/// The space is only used again.
pub fn punch_hole(_file: &File, _position: u64, _length: u64) -> io::Result<()> {
    Ok(())
}

/// A standard stream as a file, without its buffer.
pub fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}
