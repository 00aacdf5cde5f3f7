//! A message as a tree that can be compared. It is read from the message's `Debug` form, so it suits every API.

use std::fmt::{self, Debug, Display};
use std::iter::Peekable;

/// What two brokers cannot or need not agree on: wording, addresses, disks, and ids drawn at random.
const IGNORED_FIELDS: &[&str] = &[
    "error_message",
    "batch_index_error_message",
    "documentation",
    "status_detail",
    "unknown_tagged_fields",
    "throttle_time_ms",
    "cluster_id",
    "log_dir",
    "total_bytes",
    "usable_bytes",
];

const NAMING_FIELDS: &[&str] = &[
    "name",
    "topic",
    "topic_id",
    "resource_type",
    "resource_name",
    "group_id",
    "member_id",
    "index",
    "partition_index",
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tree {
    line: String,
    children: Vec<Tree>,
}

impl Tree {
    /// `rename` replaces the ids in a line. Lists are sorted, since Kafka fills most of them from hash tables.
    pub fn of(message: &impl Debug, rename: impl Fn(&str) -> String) -> Self {
        let printed = format!("{message:#?}");
        Self::read(&mut printed.lines().map(|line| rename(line.trim()).trim_end_matches(',').to_owned()).peekable())
    }

    fn read(lines: &mut Peekable<impl Iterator<Item = String>>) -> Self {
        let mut tree = Self { line: lines.next().unwrap(), children: Vec::new() };
        if tree.line.ends_with(['{', '[', '(']) {
            while lines.next_if(|line| ["}", "]", ")"].contains(&line.as_str())).is_none() {
                let child = Self::read(lines);
                if !IGNORED_FIELDS.contains(&child.field()) {
                    tree.children.push(child);
                }
            }
        }
        if tree.line.ends_with('[') && tree.field() != "synonyms" {
            tree.children.sort();
            tree.children.sort_by_cached_key(Self::identity);
            tree.children.dedup_by(|later, earlier| earlier.absorb(later));
        }
        tree
    }

    /// Takes over the partitions of another entry for the same topic, since Kafka may or may not list a topic twice.
    fn absorb(&mut self, other: &mut Self) -> bool {
        let is_topic = self.children.len() == self.identity().len() + 1 && self.identity() == other.identity();
        match (self.children.last_mut(), other.children.last_mut()) {
            (Some(own), Some(more)) if is_topic && own.field() == "partitions" => {
                own.line = "partitions: [".into();
                own.children.append(&mut more.children);
                own.children.sort();
                true
            }
            _ => false,
        }
    }

    fn field(&self) -> &str {
        self.line.split_once(": ").map_or("", |(field, _)| field)
    }

    /// What tells an item of a list from its neighbours.
    fn identity(&self) -> Vec<String> {
        let naming = self.children.iter().filter(|child| NAMING_FIELDS.contains(&child.field()));
        naming.map(Self::to_string).collect()
    }

    pub fn contains(&self, line: &str) -> bool {
        self.line == line || self.children.iter().any(|child| child.contains(line))
    }

    /// Each place where the trees differ, with what each has there.
    pub fn differences(&self, other: &Self) -> Vec<[String; 3]> {
        if self == other {
            return Vec::new();
        }
        let under = |path: &str| format!("{}.{path}", self.field()).trim_matches('.').to_owned();
        if self.line != other.line || self.children.len() != other.children.len() {
            let [left, right] = [self, other].map(|tree| {
                tree.children
                    .iter()
                    .filter(|child| !self.children.contains(child) || !other.children.contains(child))
                    .fold(format!("{} {}:", tree.line, tree.children.len()), |text, child| format!("{text} {child}"))
            });
            return vec![[under(""), left, right]];
        }
        let pairs = Vec::from_iter(self.children.iter().zip(&other.children).filter(|(left, right)| left != right));
        if let Some((left, right)) = pairs.iter().find(|(left, _)| left.field() == "error_code") {
            return vec![[under(&format!("{left} / {right}")), self.to_string(), other.to_string()]];
        }
        let within = pairs.into_iter().flat_map(|(left, right)| left.differences(right));
        let identity = self.identity().concat();
        within
            .map(|[path, left, right]| [under(&path), format!("{identity} {left}"), format!("{identity} {right}")])
            .collect()
    }
}

impl Display for Tree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let children = Vec::from_iter(self.children.iter().map(Self::to_string)).join(", ");
        let label = if self.field().is_empty() { String::new() } else { format!("{}: ", self.field()) };
        match self.line.chars().last() {
            Some('{') => write!(formatter, "{label}{{{children}}}"),
            Some('[') => write!(formatter, "{label}[{children}]"),
            Some('(') => write!(formatter, "{label}{children}"),
            _ => write!(formatter, "{:.90}", self.line),
        }
    }
}

#[test]
fn trees_ignore_order_and_wording_but_not_codes() {
    use crate::support::*;
    let reply = |results: &[(&str, i16, &str)]| {
        let results = results.iter().map(|&(name, error_code, message)| {
            let result = create_topics_response::CreatableTopicResult::default().with_name(text(name));
            result.with_error_code(error_code).with_error_message(Some(text(message)))
        });
        Tree::of(&CreateTopicsResponse::default().with_topics(results.collect()), str::to_owned)
    };
    let expected = reply(&[("a", 0, ""), ("b {", 36, "exists")]);
    assert_eq!(expected, reply(&[("b {", 36, "is there"), ("a", 0, "")]));
    let [path, ..] = expected.differences(&reply(&[("a", 0, ""), ("b {", 37, "exists")])).remove(0);
    assert_eq!(path, "topics.error_code: 36 / error_code: 37");
    assert_eq!(expected.differences(&reply(&[("a", 0, "")])).len(), 1);
}
