//! Changes to a resource's overrides.

use std::fmt::Write;

use super::property::{Kind, items, trim};
use super::table::Table;
use super::tables::{GROUP, TOPIC};
use super::{ConfigError, Overrides};
use crate::model::Quoted;

/// Kafka's limit, which comes from how it stores values.
const MAX_VALUE_BYTES: usize = i16::MAX as usize;

#[derive(Clone, Debug)]
pub enum Edit {
    Set(String),
    Delete,
    Append(String),
    Subtract(String),
}

#[derive(Clone, Debug, Default)]
pub struct Alteration {
    /// Whether what the edits do not name goes back to its default.
    pub resets_others: bool,
    pub edits: Vec<(String, Edit)>,
}

impl Alteration {
    /// A topic's overrides after this, not yet validated.
    pub fn on_topic(&self, current: &Overrides) -> Result<Overrides, ConfigError> {
        self.apply(&TOPIC, current)
    }

    pub(super) fn apply(&self, table: &Table, current: &Overrides) -> Result<Overrides, ConfigError> {
        let mut next = if self.resets_others { Overrides::new() } else { current.clone() };
        for (name, edit) in &self.edits {
            let text = match edit {
                Edit::Delete => {
                    next.remove(name);
                    continue;
                }
                Edit::Set(text) => text.clone(),
                Edit::Append(added) => {
                    let mut list = list_to_edit(table, &next, name)?;
                    list.extend(items(added));
                    if trim(added).is_empty() {
                        return Err(table.require(name)?.refuse(added, "at least one item to append"));
                    }
                    Vec::from_iter(list).join(",")
                }
                Edit::Subtract(removed) => {
                    let list = list_to_edit(table, &next, name)?;
                    Vec::from_iter(&list - &items(removed).collect::<List>()).join(",")
                }
            };
            if text.len() > MAX_VALUE_BYTES {
                return Err(ConfigError::TooLong { name: name.clone(), max_bytes: MAX_VALUE_BYTES });
            }
            next.insert(name.clone(), text);
        }
        Ok(next)
    }
}

type List<'a> = indexmap::IndexSet<&'a str>;

/// A list that was never set starts from its own default, not from what it inherits.
fn list_to_edit<'a>(table: &Table, overrides: &'a Overrides, name: &str) -> Result<List<'a>, ConfigError> {
    let property = table.require(name)?;
    // Kafka edits no list of a group.
    if property.kind != Kind::List || std::ptr::eq(table, &GROUP) {
        return Err(ConfigError::NotAList(property.name));
    }
    let text = overrides.get(name).map(String::as_str).or(property.default).unwrap_or_default();
    Ok(items(text).filter(|item| !item.is_empty()).collect())
}

/// Says for a log line how a topic's overrides changed, or gives `None` if they did not.
pub fn topic_difference(before: &Overrides, after: &Overrides) -> Option<String> {
    difference(&TOPIC, before, after)
}

pub(super) fn difference(table: &Table, before: &Overrides, after: &Overrides) -> Option<String> {
    let mut text = String::new();
    let set = after.iter().filter(|&(name, value)| before.get(name) != Some(value));
    let reset = before.keys().filter(|name| !after.contains_key(*name));
    for (name, value) in set.map(|(name, value)| (name, Some(value))).chain(reset.map(|name| (name, None))) {
        let separator = if text.is_empty() { "" } else { ", " };
        let is_open = table.get(name).is_some_and(|property| property.kind != Kind::Password);
        let name = name.escape_debug();
        let _ = match value {
            Some(value) if is_open => write!(text, "{separator}{name}={}", Quoted(value)),
            Some(_) => write!(text, "{separator}{name} set"),
            None => write!(text, "{separator}{name} reset"),
        };
    }
    (!text.is_empty()).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::overrides;
    use crate::config::tables::BROKER;

    fn edit(current: &[(&str, &str)], name: &str, edit: Edit) -> Result<Overrides, ConfigError> {
        Alteration { resets_others: false, edits: vec![(name.into(), edit)] }.on_topic(&overrides(current))
    }

    #[test]
    fn lists_are_edited_from_their_default() {
        let policy = |text| Ok(overrides(&[("cleanup.policy", text)]));
        assert_eq!(edit(&[], "cleanup.policy", Edit::Append("compact,delete".into())), policy("delete,compact"));
        assert_eq!(edit(&[], "cleanup.policy", Edit::Subtract("delete".into())), policy(""));
        assert_eq!(edit(&[], "retention.ms", Edit::Append("1".into())), Err(ConfigError::NotAList("retention.ms")));
    }

    #[test]
    fn a_log_line_never_shows_what_may_be_a_secret() {
        let before = overrides(&[("log.roll.ms", "1"), ("message.max.bytes", "5")]);
        let after = overrides(&[("custom", "s3cret"), ("message.max.bytes", "6"), ("ssl.key.password", "s3cret")]);
        assert_eq!(
            difference(&BROKER, &before, &after).unwrap(),
            "custom set, message.max.bytes='6', ssl.key.password set, log.roll.ms reset"
        );
    }
}
