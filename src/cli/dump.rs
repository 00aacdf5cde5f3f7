use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Args;

use super::connect::Connect;
use super::output::{bulk, counted, note};
use super::progress::Progress;
use crate::client::dump::{Summary, dump};

#[derive(Args)]
#[command(after_help = "Examples:
  ottla dump > fixture.jsonl
  ottla dump --topic orders --topic refunds | gzip > orders.jsonl.gz
  ottla dump | ottla load -b kafka-1:9092 --replication-factor 3")]
pub struct Dump {
    /// Only this topic, and the groups' offsets in it; may be repeated [default: all but internal topics]
    #[arg(short, long = "topic", value_name = "TOPIC", value_delimiter = ',')]
    topics: Vec<String>,
    #[command(flatten)]
    connect: Connect,
}

impl Dump {
    pub fn run(self) -> Result<()> {
        let topics: Vec<_> = self.topics.iter().map(String::as_str).collect();
        // A bar would be drawn over the lines.
        let mut progress = (!io::stdout().is_terminal()).then(|| Progress::new("dumping"));
        let show = move |done, total| progress.iter_mut().for_each(|progress| progress.show(done, Some(total)));
        let summary = dump(&mut self.connect.client()?, &topics, &mut bulk()?, show)?;
        summary.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        if io::stderr().is_terminal() {
            note(format_args!("dumped {}", totals(&summary)));
        }
        Ok(())
    }
}

pub fn totals(summary: &Summary) -> String {
    let Summary { topics, records, groups, .. } = summary;
    format!("{}, {} and {}", counted(topics, "topic"), counted(records, "record"), counted(groups, "group"))
}
