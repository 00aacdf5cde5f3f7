//! Claiming the data folder.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::Disk;
use crate::model::TopicId;

pub(super) const FORMAT_FILE: &str = "format";
const FORMAT_VERSION: u32 = 1;
/// What a folder may hold and still count as empty.
const HARMLESS_NAMES: [&str; 6] = [FORMAT_FILE, ".gitignore", ".gitkeep", ".keep", ".DS_Store", "lost+found"];

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error(
        "the data folder {0} is in use\n  \
         Another Ottla is running on it. Stop that one, or choose another folder with --data-dir, or use --ephemeral"
    )]
    InUse(PathBuf),
    #[error(
        "cannot write to the data folder {0}: {1}\n  \
         Choose a folder that you can write to with --data-dir, or use --ephemeral"
    )]
    Unwritable(PathBuf, io::Error),
    #[error(
        "the data folder {0} has format {1}, and this Ottla reads format {FORMAT_VERSION}\n  \
         A newer Ottla wrote it. Upgrade, or choose another folder with --data-dir"
    )]
    NewerFormat(PathBuf, u32),
    #[error(
        "{0} holds other files and is not an Ottla data folder\n  \
         Choose a new or empty folder with --data-dir"
    )]
    Foreign(PathBuf),
    #[error("there is no Ottla data folder at {0}\n  Name the folder with --data-dir")]
    Absent(PathBuf),
    #[error(
        "{0} holds Apache Kafka's own data, which Ottla cannot read and has not touched\n  \
         Choose another folder with --data-dir. To bring topics over, run ottla dump on Kafka and ottla load on Ottla"
    )]
    Kafka(PathBuf),
    #[error(
        "cannot make a temporary file in {0}: {1}\n  \
         Set TMPDIR to a folder that you can write to"
    )]
    NoTemporaryFile(PathBuf, io::Error),
}

/// A data folder that this process has to itself until it is unlocked or dropped.
pub struct DataFolder {
    pub disk: Disk,
    pub cluster_id: String,
    lock: Option<File>,
}

impl Drop for DataFolder {
    fn drop(&mut self) {
        self.unlock();
    }
}

impl DataFolder {
    /// Closing is not enough: a child process that another thread is starting shares the file until it has started.
    pub fn unlock(&self) {
        _ = self.lock.as_ref().map(File::unlock);
    }

    /// Makes the folder if need be. Nothing is synced here: the first acknowledged write waits for that.
    pub fn open(path: &Path, sync: bool) -> Result<Self, FolderError> {
        let unwritable = |cause| FolderError::Unwritable(path.to_owned(), cause);
        if path.join("meta.properties").exists() {
            return Err(FolderError::Kafka(path.to_owned()));
        }
        fs::create_dir_all(path).map_err(unwritable)?;
        // Looked at before the format file, which another process makes before anything else.
        let is_empty = is_empty(path).map_err(unwritable)?;
        let mut format = match File::options().read(true).write(true).create(is_empty).open(path.join(FORMAT_FILE)) {
            Err(error)
                if !is_empty && matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::IsADirectory) =>
            {
                return Err(FolderError::Foreign(path.to_owned()));
            }
            other => other.map_err(unwritable)?,
        };
        format.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => FolderError::InUse(path.to_owned()),
            TryLockError::Error(cause) => unwritable(cause),
        })?;

        let mut text = Vec::new();
        format.read_to_end(&mut text).map_err(unwritable)?;
        // A power cut before the first acknowledgement can leave the file empty, beside a journal.
        let cluster_id = if text.is_empty() && (is_empty || path.join("journal").is_dir()) {
            initialize(path, &mut format).map_err(unwritable)?
        } else {
            parse_format(path, &String::from_utf8_lossy(&text))?
        };
        Ok(Self { disk: Disk::real(path, sync), cluster_id, lock: Some(format) })
    }

    /// Refuses a folder that no broker has used.
    pub fn open_existing(path: &Path) -> Result<Self, FolderError> {
        if path.join(FORMAT_FILE).is_file() {
            Self::open(path, true)
        } else {
            Err(FolderError::Absent(path.to_owned()))
        }
    }

    #[cfg(test)]
    pub fn on(disk: Disk) -> Self {
        Self { disk, cluster_id: new_cluster_id(), lock: None }
    }

    pub fn ephemeral() -> Result<Self, FolderError> {
        let disk = Disk::ephemeral().map_err(|cause| FolderError::NoTemporaryFile(std::env::temp_dir(), cause))?;
        Ok(Self { disk, cluster_id: new_cluster_id(), lock: None })
    }
}

fn is_empty(path: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name();
        if !HARMLESS_NAMES.iter().any(|harmless| name == *harmless) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn initialize(path: &Path, format: &mut File) -> io::Result<String> {
    let ignore_file = path.join(".gitignore");
    if !ignore_file.exists() {
        fs::write(ignore_file, "*\n")?;
    }
    let cluster_id = new_cluster_id();
    format.write_all(format!("ottla.format={FORMAT_VERSION}\ncluster.id={cluster_id}\n").as_bytes())?;
    Ok(cluster_id)
}

/// Returns the cluster id.
fn parse_format(path: &Path, text: &str) -> Result<String, FolderError> {
    let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    match (value("ottla.format").and_then(|version| version.parse().ok()), value("cluster.id")) {
        (Some(FORMAT_VERSION), Some(cluster_id)) => Ok(cluster_id.to_owned()),
        (Some(version), _) if version > FORMAT_VERSION => Err(FolderError::NewerFormat(path.to_owned(), version)),
        _ => Err(FolderError::Foreign(path.to_owned())),
    }
}

/// Kafka gives clusters and topics the same kind of id.
fn new_cluster_id() -> String {
    TopicId::random().to_string()
}
