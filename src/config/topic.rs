//! Resolves and checks a topic's configs.

use super::field::Field;
use super::tables::TOPIC;
use super::{ConfigError, Overrides, Settings, TopicConfig};

impl TopicConfig {
    pub fn resolve(settings: &Settings, overrides: &Overrides) -> Self {
        let mut config = Self::read(|property| {
            overrides.get(property.name).cloned().or_else(|| property.inherited(|name| settings.layers.get(name)))
        });
        // Kafka's way for tests to get segments below the least `segment.bytes`.
        config.segment_bytes = config.internal_segment_bytes.unwrap_or(config.segment_bytes);
        config
    }

    /// Whether a topic may have these overrides.
    pub fn validate(settings: &Settings, overrides: &Overrides) -> Result<(), ConfigError> {
        TOPIC.check(overrides)?;
        let remote_storage = TOPIC.require("remote.storage.enable")?;
        if bool::of(remote_storage, |property| overrides.get(property.name).cloned()) {
            return Err(remote_storage.refuse("true", "false, since this broker has no tiered storage"));
        }
        Self::resolve(settings, overrides).check()
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        if self.min_compaction_lag_ms > self.max_compaction_lag_ms {
            let expected = format!("at most max.compaction.lag.ms, which is {}", self.max_compaction_lag_ms);
            return Err(TOPIC
                .require("min.compaction.lag.ms")?
                .refuse(&self.min_compaction_lag_ms.to_string(), expected));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::field::CleanupPolicy;
    use crate::config::overrides;

    fn retention_ms(broker: &[(&str, &str)], topic: &[(&str, &str)]) -> i64 {
        TopicConfig::resolve(&Settings::from_pairs(overrides(broker)).unwrap(), &overrides(topic)).retention_ms
    }

    #[test]
    fn the_topic_beats_the_broker_and_the_finer_unit_beats_the_coarser() {
        let (hours, minutes) = (("log.retention.hours", "2"), ("log.retention.minutes", "3"));
        assert_eq!(retention_ms(&[], &[]), 604_800_000);
        assert_eq!(retention_ms(&[hours], &[]), 7_200_000);
        assert_eq!(retention_ms(&[hours, minutes], &[]), 180_000);
        assert_eq!(retention_ms(&[hours, minutes], &[("retention.ms", "5")]), 5);
        assert_eq!(retention_ms(&[("log.retention.hours", "-1")], &[]), -1);
    }

    #[test]
    fn a_cleanup_policy_may_hold_both_or_neither() {
        let policy = |text| TopicConfig::resolve(&Settings::default(), &overrides(&[("cleanup.policy", text)]));
        assert_eq!(policy("compact, delete").cleanup_policy, CleanupPolicy { delete: true, compact: true });
        assert_eq!(policy("").cleanup_policy, CleanupPolicy { delete: false, compact: false });
    }

    #[test]
    fn overrides_are_checked_against_what_the_topic_inherits() {
        let settings = Settings::from_pairs([("log.cleaner.max.compaction.lag.ms", "10")]).unwrap();
        let validate = |lag| TopicConfig::validate(&settings, &overrides(&[("min.compaction.lag.ms", lag)]));
        assert!(validate("10").is_ok());
        assert!(validate("11").is_err());
    }
}
