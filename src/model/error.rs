use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

/// A file could not be read, written or synced, or holds damaged data.
///
/// It is cheap to clone because one failed sync fails every write that shared it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StorageError(Arc<str>);

impl StorageError {
    /// `action` completes "cannot ...", as in `StorageError::new("write", path, error)`.
    pub fn new(action: &str, path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot {action} {}: {cause}", path.display()).into())
    }
}
