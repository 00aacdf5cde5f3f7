//! How the process's limit on open files is shared out, so that clients never take what storage needs.

use super::files::open_file_limit;

/// Enough for ten thousand busy partitions.
pub const MAX_CACHED_FILES: usize = 16_384;
const MAX_HTTP_CONNECTIONS: usize = 1024;
/// A file system commits concurrent syncs together, so they cost little more than the slowest.
const MAX_CONCURRENT_SYNCS: usize = 64;
/// For the listeners, the runtime and the write-ahead files.
const FIXED: usize = 24;

pub fn for_cached_files() -> usize {
    (open_file_limit() / 2).min(MAX_CACHED_FILES)
}

/// Each sync may open a folder or a file for a moment.
pub fn for_concurrent_syncs() -> usize {
    (open_file_limit() / 32).clamp(1, MAX_CONCURRENT_SYNCS)
}

pub fn for_http() -> usize {
    ((open_file_limit() - for_cached_files()) / 8).min(MAX_HTTP_CONNECTIONS)
}

pub fn for_clients() -> usize {
    let spare = open_file_limit() - for_cached_files() - for_http();
    // A round of syncs and the emptying of a write-ahead file can overlap.
    spare.saturating_sub(FIXED + 2 * for_concurrent_syncs()).max(spare / 4)
}
