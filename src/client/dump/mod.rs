//! Topics, records and group offsets as JSON Lines: writing them from a cluster, and loading them into one.

mod error;
mod limits;
mod load;
mod parse;
mod positions;
mod survey;
mod target;
#[cfg(test)]
mod tests;
mod write;

pub use error::{DumpError, LoadError};
pub use load::{LoadOptions, load_file};
pub use parse::record_for;
pub use target::OldRecords;
pub use write::{dump, write_record};

/// The version of the format, which a dump's first line states.
const VERSION: u32 = 1;

/// What a dump or a load moved.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Summary {
    pub topics: usize,
    pub records: u64,
    pub groups: usize,
    /// What the user should know about it.
    pub notes: Vec<String>,
}
