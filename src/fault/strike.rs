//! The faults that one request meets.
//!
//! Which topics and groups a request names is learnt as its handler admits them, so an injected error lands exactly
//! where that API carries a refusal.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;

use super::{Active, Faults, Loss};
use crate::security::{Resource, ResourceKind};

pub struct Strikes(Vec<Candidate>);

struct Candidate {
    active: Arc<Active>,
    awaits_topic: bool,
    awaits_group: bool,
    /// `None` until the request is known to match.
    has_struck: Option<bool>,
}

impl Faults {
    /// `None` if no fault can bear on the request.
    pub fn for_request(&self, api: i16, client_id: &str) -> Option<Strikes> {
        let may_match = |active: &&Arc<Active>| {
            active.api == api && active.fault.client_id.as_ref().is_none_or(|id| id == client_id)
        };
        let candidates = self.active.iter().filter(may_match).map(|active| Candidate {
            active: Arc::clone(active),
            awaits_topic: active.fault.topic.is_some(),
            awaits_group: active.fault.group.is_some(),
            has_struck: None,
        });
        let mut strikes = Strikes(candidates.collect());
        // An error strikes only once there is a place for it.
        strikes.decide(|candidate| candidate.active.error.is_none());
        (!strikes.0.is_empty()).then_some(strikes)
    }
}

impl Strikes {
    /// The error with which to refuse one of the request's resources, or the request as a whole.
    pub fn meet(&mut self, resource: Option<Resource<'_>>) -> Option<ResponseError> {
        let is =
            |kind, name: &Option<String>| name.as_deref().is_some_and(|name| resource == Some(Resource { kind, name }));
        for Candidate { active, awaits_topic, awaits_group, .. } in &mut self.0 {
            *awaits_topic &= !is(ResourceKind::Topic, &active.fault.topic);
            *awaits_group &= !is(ResourceKind::Group, &active.fault.group);
        }
        let is_aimed_here = |candidate: &Candidate| match &candidate.active.fault {
            fault if fault.topic.is_some() => is(ResourceKind::Topic, &fault.topic),
            fault => fault.group.is_none() || is(ResourceKind::Group, &fault.group),
        };
        self.decide(is_aimed_here);
        if self.loss() == Some(Loss::Request) {
            // Nobody sees this one. It only keeps the handler from acting.
            return Some(ResponseError::NetworkException);
        }
        self.struck().filter(|candidate| is_aimed_here(candidate)).find_map(|candidate| candidate.active.error)
    }

    /// Like [`Self::meet`] for the whole request, for an API that carries only some errors at its top level.
    pub fn meet_if(&mut self, fits: impl Fn(ResponseError) -> bool) -> Option<ResponseError> {
        self.decide(|candidate| candidate.active.error.is_some_and(&fits));
        self.struck().find_map(|candidate| candidate.active.error.filter(|error| fits(*error)))
    }

    pub fn loss(&self) -> Option<Loss> {
        self.struck().find_map(|candidate| candidate.active.fault.drop)
    }

    pub fn delay(&self) -> Duration {
        Duration::from_millis(self.struck().filter_map(|candidate| candidate.active.fault.delay_ms).sum())
    }

    fn struck(&self) -> impl Iterator<Item = &Candidate> {
        self.0.iter().filter(|candidate| candidate.has_struck == Some(true))
    }

    /// A request meets one failure at most, so that faults added in turn strike in turn.
    fn decide(&mut self, is_due: impl Fn(&Candidate) -> bool) {
        let fails = |candidate: &Candidate| candidate.active.error.is_some() || candidate.active.fault.drop.is_some();
        let mut failed_topics = Vec::from_iter(
            self.struck().filter(|struck| fails(struck)).map(|struck| struck.active.fault.topic.clone()),
        );
        for candidate in
            self.0.iter_mut().filter(|it| it.has_struck.is_none() && !it.awaits_topic && !it.awaits_group && is_due(it))
        {
            let topic = &candidate.active.fault.topic;
            let is_preempted =
                fails(candidate) && failed_topics.iter().any(|failed| failed.is_none() || failed == topic);
            let strikes = !is_preempted && candidate.active.strikes();
            failed_topics.extend((strikes && fails(candidate)).then(|| topic.clone()));
            candidate.has_struck = Some(strikes);
        }
    }
}
