//! A message as a tree that can be compared. It is read from the message's `Debug` form, so it suits every API.

use std::fmt::{self, Debug, Display};
use std::iter::Peekable;

/// What two brokers cannot or need not agree on: wording, addresses, disks, and ids drawn at random.
const IGNORED_FIELDS: &[&str] = &[
    "error_message",
    "batch_index_error_message",
    "documentation",
    "unknown_tagged_fields",
    "throttle_time_ms",
    "cluster_id",
    "log_dir",
    "total_bytes",
    "usable_bytes",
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
        Self::read(&mut printed.lines().map(|line| rename(line.trim().trim_end_matches(','))).peekable())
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
        }
        tree
    }

    fn field(&self) -> &str {
        self.line.split_once(": ").map_or("", |(field, _)| field)
    }

    /// Where the trees first differ, and the smallest structure around that place in each.
    pub fn first_difference(&self, other: &Self) -> Option<(String, String, String)> {
        if self == other {
            return None;
        }
        let is_same_shape = self.line == other.line && self.children.len() == other.children.len();
        if !is_same_shape {
            let only_in = |one: &Self, another: &Self| {
                let own = one.children.iter().filter(|child| !another.children.contains(child));
                format!("{} {}", one.line, Vec::from_iter(own.map(Self::to_string)).join(", "))
            };
            let is_code = self.field().ends_with("error_code");
            let place = if is_code { format!("{} / {}", self.line, other.line) } else { self.field().to_owned() };
            return Some((place, only_in(self, other), only_in(other, self)));
        }
        let (left, right) = self.children.iter().zip(&other.children).find(|(left, right)| left != right)?;
        let (path, expected, found) = left.first_difference(right)?;
        let path = if self.field().is_empty() { path } else { format!("{}.{path}", self.field()) };
        Some(if left.children.is_empty() {
            (path, self.to_string(), other.to_string())
        } else {
            (path, expected, found)
        })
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
            _ => write!(formatter, "{:.100}", self.line),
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
    assert_eq!(expected.first_difference(&reply(&[("b {", 36, "is there"), ("a", 0, "")])), None);
    let (path, ..) = expected.first_difference(&reply(&[("a", 0, ""), ("b {", 37, "exists")])).unwrap();
    assert_eq!(path, "topics.error_code: 36 / error_code: 37");
    assert!(expected.first_difference(&reply(&[("a", 0, "")])).is_some());
}
