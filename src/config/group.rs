//! Resolves and checks a group's configs.

use std::ops::RangeInclusive;

use super::field::Field;
use super::property::{Property, items, trim};
use super::tables::GROUP;
use super::{ConfigError, GroupConfig, Overrides, Settings};

impl GroupConfig {
    pub fn resolve(settings: &Settings, overrides: &Overrides) -> Self {
        Self::read(|property| value(property, settings, overrides))
    }

    /// Whether a group may have these overrides.
    pub fn validate(settings: &Settings, overrides: &Overrides) -> Result<(), ConfigError> {
        GROUP.check(overrides)?;
        for (name, text) in overrides {
            let property = GROUP.require(name)?;
            if let Some(expected) = objection(property, trim(text), settings) {
                return Err(property.refuse(text, expected));
            }
        }
        for protocol in ["consumer", "share", "streams"] {
            let session = GROUP.require(&format!("{protocol}.session.timeout.ms"))?;
            let heartbeat = GROUP.require(&format!("{protocol}.heartbeat.interval.ms"))?;
            let [session_ms, heartbeat_ms] =
                [session, heartbeat].map(|property| i32::of(property, |_| value(property, settings, overrides)));
            let is_chosen = overrides.contains_key(session.name) || overrides.contains_key(heartbeat.name);
            if is_chosen && session_ms <= heartbeat_ms {
                let expected = format!("more than {}, which is {heartbeat_ms}", heartbeat.name);
                return Err(session.refuse(&session_ms.to_string(), expected));
            }
        }
        Ok(())
    }
}

/// What the group chose or inherits. A choice is kept within the broker's bounds, which may have moved since.
pub fn value(property: &Property, settings: &Settings, overrides: &Overrides) -> Option<String> {
    let Some(text) = overrides.get(property.name) else {
        return property.inherited(|name| settings.layers.get(name));
    };
    let bounds = bounds(property, settings);
    Some(match trim(text).parse::<i64>() {
        Ok(number) if !bounds.contains(&number) => number.max(*bounds.start()).min(*bounds.end()).to_string(),
        _ => text.clone(),
    })
}

fn bounds(property: &Property, settings: &Settings) -> RangeInclusive<i64> {
    let bound = |name: Option<&str>| settings.text(name?)?.parse().ok();
    bound(property.floor).unwrap_or(i64::MIN)..=bound(property.ceiling).unwrap_or(i64::MAX)
}

/// What to use instead, if this broker does not allow a value that is well formed.
fn objection(property: &Property, text: &str, settings: &Settings) -> Option<String> {
    let bounds = bounds(property, settings);
    match (property.name, text.parse::<i64>()) {
        ("streams.assignor.name", _) => {
            let assignors = settings.text("group.streams.assignors")?;
            items(assignors).all(|assignor| assignor != text).then(|| format!("one of: {assignors}"))
        }
        ("streams.rack.aware.assignment.tags", _) => {
            (!property.has_each_item_once(text)).then(|| "each tag once".into())
        }
        ("errors.deadletterqueue.topic.name", _) => {
            text.starts_with("__").then(|| "a name that does not start with __".into())
        }
        (_, Ok(number)) if number < *bounds.start() => {
            Some(format!("at least {}, or lower the broker's {}", bounds.start(), property.floor?))
        }
        (_, Ok(number)) if number > *bounds.end() => {
            Some(format!("at most {}, or raise the broker's {}", bounds.end(), property.ceiling?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::overrides;

    #[test]
    fn a_group_chooses_within_the_brokers_bounds() {
        let short_session = overrides(&[("consumer.session.timeout.ms", "6000")]);
        assert_eq!(
            GroupConfig::validate(&Settings::default(), &short_session).unwrap_err().to_string(),
            "consumer.session.timeout.ms cannot be '6000': \
             use at least 45000, or lower the broker's group.consumer.min.session.timeout.ms"
        );

        let lenient = Settings::from_pairs([("group.consumer.min.session.timeout.ms", "1000")]).unwrap();
        assert_eq!(GroupConfig::validate(&lenient, &short_session), Ok(()));
        assert_eq!(GroupConfig::resolve(&lenient, &short_session).consumer_session_timeout_ms, 6000);
        assert_eq!(GroupConfig::resolve(&Settings::default(), &short_session).consumer_session_timeout_ms, 45000);
    }

    #[test]
    fn a_session_must_outlast_a_heartbeat_interval() {
        let lenient = Settings::from_pairs([("group.consumer.min.session.timeout.ms", "1000")]).unwrap();
        assert!(GroupConfig::validate(&lenient, &overrides(&[("consumer.session.timeout.ms", "5000")])).is_err());
    }
}
