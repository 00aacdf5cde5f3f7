use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::Quoted;

/// Far more than a pattern over names needs.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A client's regular expression, which has to match the whole of a name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    anchored: Regex,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not a regular expression: {cause}", Quoted(text))]
pub struct PatternError {
    text: String,
    cause: String,
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, name: &str) -> bool {
        self.anchored.is_match(name)
    }
}

impl TryFrom<String> for Pattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        let compile = |text: &str| RegexBuilder::new(text).size_limit(MAX_COMPILED_BYTES).build();
        // Compiling it alone first keeps a stray parenthesis from pairing with ours.
        match compile(&text).and_then(|_| compile(&format!("^(?:{text})$"))) {
            Ok(anchored) => Ok(Self { text, anchored }),
            Err(error) => {
                let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                Err(PatternError { text, cause })
            }
        }
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
