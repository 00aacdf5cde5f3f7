//! One row of a table: a property's type, default and rules, and the reading of its text as Kafka reads it.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::ConfigError;
use super::field::{Field, OffsetReset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    String,
    Int,
    Short,
    Long,
    Double,
    List,
    Class,
    Password,
}

/// What a value must be, beyond its kind. For a list, it applies to each item.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Any,
    Between(i64, i64),
    /// From 0 to this.
    Fraction(f64),
    OneOf(&'static [&'static str]),
    AnyCaseOf(&'static [&'static str]),
    GzipLevel,
    Replicas,
    OffsetReset,
}

/// Whether a broker property may change while the broker runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    ReadOnly,
    PerNode,
    /// For one node, or as the default of all.
    ClusterWide,
}

#[derive(Clone, Copy, Debug)]
pub struct Property {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub update: Update,
    /// Kafka describes an internal property only once it is set.
    pub is_internal: bool,
    /// The broker properties that supply the value when this one is not set, the strongest first.
    pub synonyms: &'static [&'static str],
    /// The broker properties that hold the least and the greatest value that a group may choose.
    pub floor: Option<&'static str>,
    pub ceiling: Option<&'static str>,
    rule: Rule,
    may_be_empty: bool,
}

macro_rules! constructors {
    ($($function:ident => $kind:ident),*) => {
        $(pub const fn $function(name: &'static str) -> Property {
            Property::new(name, Kind::$kind)
        })*
    };
}

constructors! {
    boolean => Boolean, string => String, int => Int, short => Short, long => Long, double => Double, list => List,
    class => Class, password => Password
}

impl Property {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            default: None,
            update: Update::ReadOnly,
            is_internal: false,
            synonyms: &[],
            floor: None,
            ceiling: None,
            rule: Rule::Any,
            may_be_empty: true,
        }
    }

    pub const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub const fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    pub const fn at_least(self, least: i64) -> Self {
        self.between(least, i64::MAX)
    }

    pub const fn between(self, least: i64, greatest: i64) -> Self {
        self.rule(Rule::Between(least, greatest))
    }

    pub const fn one_of(self, choices: &'static [&'static str]) -> Self {
        self.rule(Rule::OneOf(choices))
    }

    pub const fn not_empty(self) -> Self {
        Self { may_be_empty: false, ..self }
    }

    pub const fn dynamic(self) -> Self {
        Self { update: Update::ClusterWide, ..self }
    }

    pub const fn per_node(self) -> Self {
        Self { update: Update::PerNode, ..self }
    }

    pub const fn internal(self) -> Self {
        Self { is_internal: true, ..self }
    }

    pub const fn inherits(self, synonyms: &'static [&'static str]) -> Self {
        Self { synonyms, ..self }
    }

    pub const fn floor(self, name: &'static str) -> Self {
        Self { floor: Some(name), ..self }
    }

    pub const fn ceiling(self, name: &'static str) -> Self {
        Self { ceiling: Some(name), ..self }
    }

    /// Every broker property that bears on this one.
    pub fn broker_names(&self) -> impl Iterator<Item = &'static str> {
        self.synonyms.iter().copied().chain(self.floor).chain(self.ceiling)
    }

    /// The value of the strongest synonym that `broker` has one for, in this property's unit.
    pub fn inherited<'a>(&self, broker: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        let (name, text) = self.synonyms.iter().find_map(|name| Some((name, trim(broker(name)?))))?;
        let unit_ms = match name.rsplit('.').next() {
            Some("hours") => 3_600_000,
            Some("minutes") => 60_000,
            _ => 1,
        };
        Some(match (text.parse::<i64>(), self.rule) {
            // Any negative retention on the broker means "for ever", which a topic spells -1.
            (Ok(number), Rule::Between(least, _)) => number.saturating_mul(unit_ms).max(least).to_string(),
            _ => text.to_owned(),
        })
    }

    pub fn check(&self, text: &str) -> Result<(), ConfigError> {
        let trimmed = trim(text);
        let is_valid = match self.kind {
            _ if trimmed.is_empty() && !self.may_be_empty => false,
            Kind::Boolean => ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(trimmed)),
            Kind::Short | Kind::Int | Kind::Long => {
                let (least, greatest) = self.whole_range();
                trimmed.parse().is_ok_and(|number| (least..=greatest).contains(&number)) && self.rule.allows(trimmed)
            }
            Kind::Double => trimmed.parse::<f64>().is_ok_and(f64::is_finite) && self.rule.allows(trimmed),
            Kind::List if matches!(self.rule, Rule::Replicas) => self.rule.allows(trimmed),
            Kind::List => items(trimmed).all(|item| !item.is_empty() && self.rule.allows(item)),
            Kind::String | Kind::Class | Kind::Password => self.rule.allows(trimmed),
        };
        if is_valid { Ok(()) } else { Err(self.refuse(text, self.expected())) }
    }

    pub fn refuse(&self, text: &str, expected: impl Into<String>) -> ConfigError {
        ConfigError::BadValue { name: self.name, value: text.to_owned(), expected: expected.into() }
    }

    pub(super) fn has_each_item_once(&self, list: &str) -> bool {
        items(&self.canonical(list)).count() >= items(list).count()
    }

    /// A checked value as Kafka shows it after parsing it.
    pub fn canonical(&self, text: &str) -> String {
        let text = trim(text);
        let parsed = match self.kind {
            Kind::Boolean => Some(text.to_ascii_lowercase()),
            Kind::Short | Kind::Int | Kind::Long => text.parse::<i64>().ok().map(|number| number.to_string()),
            Kind::Double => text.parse().ok().map(java_double),
            Kind::List => Some(Vec::from_iter(items(text).collect::<IndexSet<_>>()).join(",")),
            Kind::String | Kind::Class | Kind::Password => None,
        };
        parsed.unwrap_or_else(|| text.to_owned())
    }

    fn whole_range(&self) -> (i64, i64) {
        let (least, greatest) = match self.kind {
            Kind::Short => (i16::MIN.into(), i16::MAX.into()),
            Kind::Int => (i32::MIN.into(), i32::MAX.into()),
            _ => (i64::MIN, i64::MAX),
        };
        match self.rule {
            Rule::Between(from, to) => (least.max(from), greatest.min(to)),
            _ => (least, greatest),
        }
    }

    /// Completes "use ...".
    fn expected(&self) -> String {
        match (self.rule, self.kind) {
            (Rule::OneOf(choices), Kind::List) => format!("a comma-separated list of: {}", choices.join(", ")),
            (Rule::OneOf(choices) | Rule::AnyCaseOf(choices), _) => format!("one of: {}", choices.join(", ")),
            (Rule::Fraction(greatest), _) => format!("a number from 0 to {greatest}"),
            (Rule::GzipLevel, _) => "a level from 1 to 9, or -1 for the default".into(),
            (Rule::Replicas, _) => "a comma-separated list of PARTITION:BROKER, or *".into(),
            (Rule::OffsetReset, _) => "latest, earliest, or an ISO 8601 duration as in by_duration:PT1H".into(),
            (_, Kind::Boolean) => "true or false".into(),
            (_, Kind::Short | Kind::Int | Kind::Long) => match self.whole_range() {
                (i64::MIN, i64::MAX) => "a whole number".into(),
                (least, i64::MAX) => format!("a whole number of at least {least}"),
                (least, greatest) => format!("a whole number from {least} to {greatest}"),
            },
            (_, Kind::Double) => "a number".into(),
            (_, Kind::List) => "a comma-separated list with nothing left empty".into(),
            (_, Kind::String | Kind::Class | Kind::Password) => "a value that is not empty".into(),
        }
    }
}

impl Rule {
    fn allows(self, text: &str) -> bool {
        static REPLICA: LazyLock<Regex> = LazyLock::new(|| Regex::new("^([0-9]+:[0-9]+)?$").expect("a valid pattern"));
        match self {
            Self::Any | Self::Between(..) => true,
            Self::Fraction(greatest) => text.parse().is_ok_and(|number| (0.0..=greatest).contains(&number)),
            Self::OneOf(choices) => choices.contains(&text),
            Self::AnyCaseOf(choices) => choices.iter().any(|choice| choice.eq_ignore_ascii_case(text)),
            Self::GzipLevel => matches!(text.parse(), Ok(-1 | 1..=9)),
            Self::Replicas => text == "*" || items(text).all(|item| REPLICA.is_match(item)),
            Self::OffsetReset => OffsetReset::parse(text).is_some(),
        }
    }
}

/// Trims as Java does.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

/// The items of a list. Empty text has none.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    let is_empty = trim(text).is_empty();
    text.split(',').map(trim).filter(move |_| !is_empty)
}

fn java_double(number: f64) -> String {
    if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let scientific = format!("{number:E}");
    if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_shown_as_kafka_parses_them() {
        assert_eq!(long("a").canonical(" +007 "), "7");
        assert_eq!(boolean("a").canonical("TRUE"), "true");
        assert_eq!(list("a").canonical("compact , delete,compact"), "compact,delete");
        assert_eq!(["1", ".25", "0.0001"].map(|text| double("a").canonical(text)), ["1.0", "0.25", "1.0E-4"]);
    }

    #[test]
    fn a_number_must_fit_both_its_type_and_its_bounds() {
        let property = int("a").at_least(1);
        let accepted = ["0", "1", "2147483647", "2147483648", "1.0", ""].map(|text| property.check(text).is_ok());
        assert_eq!(accepted, [false, true, true, false, false, false]);
    }

    #[test]
    fn an_offset_reset_takes_a_duration() {
        let allows = |text| Rule::OffsetReset.allows(text);
        assert!(["earliest", "by_duration:P2D", "by_duration:PT1H0.5S"].into_iter().all(allows));
        assert!(
            !["none", "by_duration", "by_duration:P", "by_duration:P1DT", "by_duration:-PT1H"].into_iter().any(allows)
        );
    }
}
