use crate::model::Quoted;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error("{} is not a {noun} of Kafka 4.4. {}", Quoted(name), suggestion(*nearest))]
    Unknown { noun: &'static str, name: String, nearest: Option<&'static str> },
    #[error("{name} cannot be {}: use {expected}", Quoted(value))]
    BadValue { name: &'static str, value: String, expected: String },
    #[error(
        "{name} asks for {feature}, which Ottla does not have, so anybody could connect and do anything. \
         To run without that protection, {fix}"
    )]
    Unprotected { name: &'static str, feature: String, fix: &'static str },
}

fn suggestion(nearest: Option<&str>) -> String {
    nearest.map_or_else(|| "Check its spelling, or leave it out.".into(), |name| format!("Did you mean {name}?"))
}
