//! Kafka's rules for topic names.

use super::TopicError;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub const METADATA_LOG: &str = "__cluster_metadata";

pub fn is_internal(name: &str) -> bool {
    matches!(name, OFFSETS_TOPIC | "__transaction_state" | "__share_group_state")
}

pub fn check_name(name: &str) -> Result<(), TopicError> {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-');
    let fix = match name {
        "" => "use at least one character",
        "." | ".." => "use something other than '.' and '..'",
        _ if !name.bytes().all(is_legal) => "use only ASCII letters, digits, '.', '_' and '-'",
        _ if name.len() > 249 => "use at most 249 characters",
        _ => return Ok(()),
    };
    Err(TopicError::IllegalName { name: name.to_owned(), fix })
}

/// Two topics whose names give the same key cannot exist together.
pub fn collision_key(name: &str) -> String {
    name.replace('.', "_")
}
