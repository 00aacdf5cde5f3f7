//! Describing and changing the configs of topics, groups and the broker.

use std::sync::Arc;

use super::Broker;
use super::control::{Control, Hosted};
use super::state::State;
use crate::config::{Alteration, Configs, Described, Reconfigured, Scope, Settings};
use crate::topic::{TopicError, check_name};

#[derive(Clone, Debug)]
pub enum Configurable {
    Topic(String),
    Other(Scope),
}

impl Broker {
    pub async fn describe_configs(&self, resource: &Configurable) -> Result<Vec<Described>, TopicError> {
        let settings = self.settings();
        Ok(match resource {
            Configurable::Topic(name) => {
                check_name(name)?;
                let topic = self.topic_named(name).map_err(|_| TopicError::UnknownName(name.clone()))?;
                settings.describe_topic(&topic.spec.overrides)
            }
            Configurable::Other(Scope::Cluster) => settings.describe_cluster(),
            Configurable::Other(Scope::Node) => settings.describe_node(),
            Configurable::Other(Scope::Group(id)) => {
                settings.describe_group(&self.read(|state| state.configs.group_overrides(id).clone()).await)
            }
        })
    }

    pub async fn alter_configs(
        self: &Arc<Self>,
        resource: Configurable,
        alteration: &Alteration,
        validate_only: bool,
    ) -> Result<(), TopicError> {
        match resource {
            Configurable::Topic(name) => {
                let alter = |state: &State| state.topics.reconfigure(&name, alteration, &self.settings());
                self.decide(|state, _| Ok(alter(state)?.unless(validate_only).map(drop))).await
            }
            Configurable::Other(scope) => {
                let alter = |state: &State| state.configs.alter(scope, alteration, &self.start_settings);
                self.decide(|state, _| Ok(alter(state)?.unless(validate_only))).await
            }
        }
    }

    pub async fn configured_groups(&self) -> Vec<String> {
        self.read(|state| state.configs.configured_groups().map(str::to_owned).collect()).await
    }
}

impl Hosted for Configs {
    fn on_effect(broker: &Arc<Broker>, control: &mut Control, settings: Settings) {
        broker.publish_settings(&control.state, settings);
    }

    fn on_event(_broker: &Arc<Broker>, _state: &State, event: Reconfigured) {
        tracing::info!("{event}");
    }
}
