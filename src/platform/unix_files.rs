//! Files on Linux and macOS.

use std::fs::File;
use std::io::{self, IoSlice};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

/// Makes a file's contents durable. `share` may let one flush of the drive serve several files.
pub fn sync(file: &File, share: impl FnOnce(&dyn Fn() -> io::Result<()>) -> io::Result<()>) -> io::Result<()> {
    if cfg!(target_os = "macos") {
        // There `fsync` only hands the bytes to the drive. `sync_data` is `F_FULLFSYNC`, which takes milliseconds and
        // stores all that the drive has been handed.
        rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?;
        share(&|| file.sync_data())
    } else {
        file.sync_data()
    }
}

/// Makes everything durable on the file system that holds `file`.
#[cfg(target_os = "linux")]
pub fn sync_file_system(file: &File) -> io::Result<()> {
    /// ext4, XFS, Btrfs, overlayfs and tmpfs. Shared and network folders may report success without storing anything.
    const LOCAL_KINDS: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0x794c_7630, 0x0102_1994];
    if !LOCAL_KINDS.contains(&(rustix::fs::fstatfs(file)?.f_type as u32)) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    Ok(rustix::fs::syncfs(file)?)
}

#[cfg(not(target_os = "linux"))]
pub fn sync_file_system(_file: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Each read of fresh records would otherwise rewrite the inode. Only the file's owner may ask for this.
#[cfg(target_os = "linux")]
pub fn skip_access_times(file: &File) {
    _ = rustix::fs::fcntl_setfl(file, rustix::fs::OFlags::NOATIME);
}

#[cfg(not(target_os = "linux"))]
pub fn skip_access_times(_file: &File) {}

pub fn open_file_limit() -> usize {
    getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

/// Writes two buffers without joining them: in one call, unless the system takes only a part.
pub fn write_both(file: &File, mut position: u64, head: &[u8], body: &[u8]) -> io::Result<()> {
    let mut parts = &mut [IoSlice::new(head), IoSlice::new(body)][..];
    let end = position + (head.len() + body.len()) as u64;
    while position < end {
        let written = rustix::io::retry_on_intr(|| rustix::io::pwritev(file, parts, position))?;
        if written == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        position += written as u64;
        IoSlice::advance_slices(&mut parts, written);
    }
    Ok(())
}

#[cfg(target_os = "linux")]
pub fn send(file: &File, mut position: u64, length: usize, socket: std::os::fd::BorrowedFd<'_>) -> io::Result<usize> {
    match rustix::io::retry_on_intr(|| rustix::fs::sendfile(socket, file, Some(&mut position), length))? {
        0 if length > 0 => Err(io::ErrorKind::UnexpectedEof.into()),
        sent => Ok(sent),
    }
}

/// Gives a range's space back to the file system.
#[cfg(target_os = "linux")]
pub fn punch_hole(file: &File, position: u64, length: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, position, length)?)
}

/// Elsewhere the space is only used again.
#[cfg(not(target_os = "linux"))]
pub fn punch_hole(_file: &File, _position: u64, _length: u64) -> io::Result<()> {
    Ok(())
}

pub fn read(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(buffer, position)
}

/// Makes a folder's entries durable.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// A standard stream as a file, without its buffer.
pub fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}
