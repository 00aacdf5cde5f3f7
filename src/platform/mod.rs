//! What each operating system does in its own way. Outside this module, only the use of `sendfile` is conditional.

pub mod descriptors;
#[cfg_attr(unix, path = "unix_files.rs")]
#[cfg_attr(windows, path = "windows_files.rs")]
pub mod files;
#[cfg_attr(unix, path = "unix_process.rs")]
#[cfg_attr(windows, path = "windows_process.rs")]
pub mod process;
