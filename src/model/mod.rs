//! The vocabulary that every other layer shares.

mod error;
mod ids;
mod metered;
mod pattern;
mod step;
mod text;
mod time;

pub use error::StorageError;
pub use ids::{ConnectionId, Isolation, Outcome, Producer, TopicId, TopicPartition};
pub use metered::{MAX_FIELDS, Metered};
pub use pattern::{Pattern, PatternError};
pub use step::{Machine, Step};
pub use text::{Quoted, ShellWord, inert_json, steers_terminal};
pub use time::Now;
