//! Java's properties files.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};

use super::SourceError;

/// UTF-8, unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(UTF_8.decode(&std::fs::read(path)?).0.into_owned())
}

/// Of two values for one key, the later counts.
pub fn read_properties(path: &Path) -> Result<BTreeMap<String, String>, SourceError> {
    Ok(read_lines(path)?.into_iter().map(|(key, text, _)| (key, text.trim_end().into())).collect())
}

/// Each key with its value and the number of its line.
pub(super) fn read_lines(path: &Path) -> Result<Vec<(String, String, usize)>, SourceError> {
    let text = read_text(path).map_err(|cause| SourceError::Unreadable(path.into(), cause))?;
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
        let line = line.map_err(|error| {
            let origin = format!("{}, line {}", path.display(), error.line_number().unwrap_or_default());
            SourceError::At(origin, r"\u must be followed by four hex digits. Write a backslash itself as \\".into())
        })?;
        let number = line.line_number();
        if let LineContent::KVPair(key, text) = line.consume_content() {
            pairs.push((key, text, number));
        }
    }
    Ok(pairs)
}
