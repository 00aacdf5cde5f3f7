//! Topics that clients create by asking for them, when they meant another or none.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Finding, Kind};
use crate::model::Quoted;

const REMEMBERED_DELETIONS: usize = 1_000;
/// A client that still uses a deleted topic asks for it again within one refresh of its metadata.
const RECREATION_MS: i64 = 600_000;
const MAX_UNCHECKED: usize = 100;
const STOP_CREATING: &str =
    "set allow.auto.create.topics=false on consumers, or auto.create.topics.enable=false on the broker";

#[derive(Default)]
pub struct Names {
    /// When each was deleted, oldest first.
    deleted: IndexMap<Arc<str>, i64>,
    /// The topics that have yet to be compared with the others, and who created each.
    unchecked: IndexMap<Arc<str>, Arc<str>>,
}

impl Names {
    pub fn note_deletion(&mut self, topic: &Arc<str>, now_ms: i64) {
        self.unchecked.shift_remove(topic);
        self.deleted.insert(Arc::clone(topic), now_ms);
        if self.deleted.len() > 2 * REMEMBERED_DELETIONS {
            self.deleted.drain(..REMEMBERED_DELETIONS);
        }
    }

    pub fn note_auto_creation(&mut self, topic: &str, client_id: &Arc<str>, now_ms: i64) -> Option<Finding> {
        if self.unchecked.len() < MAX_UNCHECKED {
            self.unchecked.entry(topic.into()).or_insert(Arc::clone(client_id));
        }
        let after_ms =
            self.deleted.get(topic).map(|deleted_ms| now_ms - deleted_ms).filter(|ms| *ms < RECREATION_MS)?;
        let evidence = format!(
            "Client {} auto-created topic {} again, {:.1} s after it was deleted, with the default partitions and configs.",
            Quoted(client_id),
            Quoted(topic),
            after_ms as f64 / 1000.0,
        );
        let fix = format!("Stop the client before you delete the topic, or {STOP_CREATING}.");
        Some(Finding::new(Kind::TopicRecreated, topic, evidence, fix).in_topic(topic).by(client_id))
    }

    pub fn has_unchecked(&self) -> bool {
        !self.unchecked.is_empty()
    }

    /// Compares each new topic with those that were there before it.
    pub fn check(&mut self, existing: &[Arc<str>]) -> Vec<Finding> {
        let unchecked = std::mem::take(&mut self.unchecked);
        let findings = unchecked.iter().enumerate().filter_map(|(place, (topic, client_id))| {
            let is_older = |other: &&Arc<str>| unchecked.get_index_of(*other).is_none_or(|other| other < place);
            let meant = existing.iter().filter(|other| is_near_miss(topic, other)).find(is_older)?;
            let [client, new, old] = [client_id, topic, meant].map(|name| Quoted(name));
            let evidence =
                format!("Client {client} auto-created topic {new}, which is nearly the name of topic {old}.");
            let fix = format!("Check the name in the client. To make such a slip an error, {STOP_CREATING}.");
            Some(Finding::new(Kind::TopicNearMiss, topic, evidence, fix).in_topic(topic).by(client_id))
        });
        findings.collect()
    }
}

/// Whether two names differ only in case and separators, or by one slip in a word. Names that differ in a number or in
/// a final letter, like `input-1` and `topicB`, are a series.
pub(super) fn is_near_miss(one: &str, other: &str) -> bool {
    const SHORTEST_WORD: usize = 5;
    let plain = |name| str::bytes(name).filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    let numbers = |name| str::split(name, |it: char| !it.is_ascii_digit()).filter(|digits| !digits.is_empty());
    if plain(one).eq(plain(other)) {
        return one != other && numbers(one).eq(numbers(other));
    }
    let words = |name| str::split(name, ['.', '-', '_']);
    let mut differing = words(one).zip(words(other)).filter(|(one, other)| one != other);
    let (Some((one_word, other_word)), None) = (differing.next(), differing.next()) else { return false };
    let (shorter, longer) =
        if one_word.len() <= other_word.len() { (one_word, other_word) } else { (other_word, one_word) };
    let is_series = !longer.ends_with('s') && longer.len() > 1 && shorter.starts_with(&longer[..longer.len() - 1]);
    longer.len() >= SHORTEST_WORD
        && !is_series
        && longer.bytes().chain(shorter.bytes()).all(|byte| byte.is_ascii_alphabetic())
        && words(one).count() == words(other).count()
        && strsim::osa_distance(shorter, longer) == 1
}
