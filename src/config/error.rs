use crate::model::Quoted;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error("{} is not a {noun} of Kafka 4.4. {}", Quoted(name), suggestion(*nearest))]
    Unknown { noun: &'static str, name: String, nearest: Option<&'static str> },
    #[error("{name} cannot be {}: use {expected}", Quoted(value))]
    BadValue { name: &'static str, value: String, expected: String },
    #[error("{} needs a value. To go back to its default, delete it or leave it out", Quoted(.0))]
    NoValue(String),
    #[error("the value of {} is too long: use at most {max_bytes} bytes", Quoted(name))]
    TooLong { name: String, max_bytes: usize },
    #[error("nothing can be appended to {0} or subtracted from it: set it instead")]
    NotAList(&'static str),
    #[error("{} cannot be changed this way: {fix}", Quoted(name))]
    NotDynamic { name: String, fix: &'static str },
}

fn suggestion(nearest: Option<&str>) -> String {
    nearest.map_or_else(|| "Check its spelling, or leave it out.".into(), |name| format!("Did you mean {name}?"))
}
