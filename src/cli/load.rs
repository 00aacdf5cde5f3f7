use std::cell::RefCell;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};

use super::connect::Connect;
use super::dump::totals;
use super::output::{Output, note};
use super::produce::open_input;
use super::progress::Progress;
use super::values::codec;
use crate::batch::Codec;
use crate::client::dump::{LoadOptions, OldRecords, load_file};

#[derive(Args)]
#[command(after_help = r#"Examples:
  ottla load fixture.jsonl
  gunzip < orders.jsonl.gz | ottla load --append
  echo '{"topic":"orders","key":"7","value":{"total":12}}' | ottla load"#)]
pub struct Load {
    /// A dump, or lines written by hand [default: stdin]
    file: Option<PathBuf>,
    /// Add to topics that already have records
    #[arg(long)]
    append: bool,
    /// What to do with records that their topic's retention would delete [default: keep in new topics, else refuse]
    #[arg(long, value_name = "CHOICE")]
    old_records: Option<OldRecords>,
    /// How many replicas new topics get [default: the broker's default.replication.factor]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(i16).range(1..))]
    replication_factor: Option<i16>,
    /// Compress the batches
    #[arg(short = 'z', long, value_name = "CODEC", default_value = "none", value_parser = codec())]
    compression: Codec,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

struct Watched<'a> {
    file: &'a File,
    progress: &'a RefCell<Progress>,
    total: Option<u64>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|count| self.progress.borrow_mut().advance(*count as u64, self.total))
    }
}

impl Load {
    pub fn run(self) -> Result<()> {
        let Self { append, old_records, replication_factor, compression: codec, .. } = self;
        let options = LoadOptions { append, old_records, replication_factor, codec, ..LoadOptions::default() };
        let input = open_input(self.file.as_deref())?;
        let mut client = self.connect.client()?;
        if input.is_terminal() {
            note("Type one JSON object on each line, and Ctrl-D to end.");
        }
        // A file is read twice: checked, then loaded.
        let total = input.metadata().ok().filter(|file| file.is_file()).map(|file| 2 * file.len());
        let progress = RefCell::new(Progress::new("loading"));
        let summary = load_file(&mut client, &input, &options, |file| Watched { file, progress: &progress, total })?;
        drop(progress);
        summary.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        self.output.print(&summary, || format!("loaded {}", totals(&summary)))
    }
}
