use std::io;

use crate::client::ClientError;
use crate::model::Quoted;

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("cannot write the dump")]
    Write(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("cannot read the dump")]
    Read(#[from] io::Error),
    #[error("the input is empty; whatever was to write the dump may have failed")]
    Empty,
    #[error("line {line}: {cause}")]
    BadLine { line: u64, cause: String },
    #[error(
        "the dump that starts on line {0} is cut short: it has no {{\"end\":true}} line\n  \
         Make the dump again, or remove line {0} to load the part that is there."
    )]
    CutShort(u64),
    #[error(
        "topic {} already has records\n  Delete the topic first, or pass --append to add to it.", Quoted(.0)
    )]
    NotEmpty(String),
    #[error(
        "topic {} has {existing} partitions, and the dump needs {needed}\n  \
         Delete the topic, or add partitions with `ottla topics alter`.", Quoted(.topic)
    )]
    TooFewPartitions { topic: String, existing: i32, needed: i32 },
    #[error(
        "line {line}: the record is older than the retention.ms of topic {}, so the broker would soon delete it\n  \
         Choose with --old-records: keep (turn the topic's time limit off), restamp or expire.", Quoted(.topic)
    )]
    TooOld { line: u64, topic: String },
    #[error(
        "line {line}: the records outgrow the retention.bytes of topic {}, so the broker would soon delete the first\n  \
         Choose with --old-records: keep (turn the topic's size limit off) or expire.", Quoted(.topic)
    )]
    TooMuch { line: u64, topic: String },
    #[error(
        "line {line}: the {config} of topic {} refuses the record\n  \
         Raise it with `ottla topics alter`, or delete the topic, so that the load creates it.", Quoted(.topic)
    )]
    Limited { line: u64, topic: String, config: &'static str },
    #[error("the load stopped after {records} record{}, and what it wrote stays", if *.records == 1 { "" } else { "s" })]
    Partial { records: u64, source: Box<LoadError> },
}

impl LoadError {
    /// The failure of the connection or the broker behind this one, if that is what it was.
    pub fn of_client(&self) -> Option<&ClientError> {
        match self {
            Self::Client(error) => Some(error),
            Self::Partial { source, .. } => source.of_client(),
            _ => None,
        }
    }
}
