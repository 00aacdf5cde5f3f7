use anyhow::{Context, Result, bail};
use clap::Args;
use memchr::memmem::Finder;

use super::{Broker, Format};
use crate::batch::{Codec, Record, RecordHeaders};
use crate::cli::produce::{Feed, open_input, split};
use crate::cli::values::codec;
use crate::model::Quoted;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct ConsoleProducer {
    #[arg(long)]
    topic: String,
    /// parse.key, key.separator, parse.headers, headers.delimiter, headers.separator, headers.key.separator,
    /// null.marker or ignore.error
    #[arg(long, visible_alias = "property", value_name = "KEY=VALUE", value_parser = Format::pair)]
    reader_property: Vec<(String, String)>,
    #[arg(long, value_name = "CODEC", num_args = 0..=1, default_missing_value = "gzip", value_parser = codec())]
    compression_codec: Option<Codec>,
    /// Every record is acknowledged by all replicas, whatever this says
    #[arg(long, allow_negative_numbers = true, value_parser = ["all", "-1", "0", "1"])]
    request_required_acks: Option<String>,
    /// Records are always written in order
    #[arg(long)]
    sync: bool,
    #[command(flatten)]
    broker: Broker,
}

/// How a line is laid out: headers, then the key, then the value.
struct Layout {
    headers_end: Option<String>,
    between_headers: String,
    within_header: String,
    key_end: Option<String>,
    null: Option<String>,
    ignore_error: bool,
}

impl ConsoleProducer {
    pub fn run(self) -> Result<()> {
        let mut format = Format::new(&self.reader_property);
        let layout = Layout {
            headers_end: Some(format.text("headers.delimiter", "\t")).filter(|_| format.flag("parse.headers", false)),
            between_headers: format.text("headers.separator", ","),
            within_header: format.text("headers.key.separator", ":"),
            key_end: Some(format.text("key.separator", "\t")).filter(|_| format.flag("parse.key", false)),
            null: format.0.remove("null.marker"),
            ignore_error: format.flag("ignore.error", false),
        };
        format.finish()?;
        if layout.between_headers.is_empty() {
            bail!("headers.separator cannot be empty");
        }
        let (mut client, properties) = self.broker.open()?;
        let configured = properties.get("compression.type").map(|name| {
            Codec::ALL.into_iter().find(|codec| codec.to_string() == *name).context("compression.type names no codec")
        });
        let codec = self.compression_codec.or(configured.transpose()?).unwrap_or(Codec::None);
        let feed = Feed { topic: &self.topic, partition: None, codec };
        feed.run(&mut client, open_input(None)?, |line, buffer| layout.parse(line, buffer).map(Some)).map(drop)
    }
}

impl Layout {
    fn parse<'a>(&self, line: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<Record<'a>> {
        let (mut listed, rest) = self.cut(line, self.headers_end.as_deref())?;
        let (key, value) = self.cut(rest, self.key_end.as_deref())?;
        let present = |bytes: &'a [u8]| self.null.as_ref().is_none_or(|null| null.as_bytes() != bytes).then_some(bytes);
        let mut headers = Vec::new();
        while let Some(list) = listed.take().and_then(present) {
            let cut = split(list, &Finder::new(&self.between_headers));
            listed = cut.map(|(_, rest)| rest);
            headers.push(match self.cut(cut.map_or(list, |(header, _)| header), Some(&self.within_header))? {
                (Some(name), value) => (name, present(value)),
                (None, name) => (name, None),
            });
        }
        let headers = RecordHeaders::new(buffer, headers);
        Ok(Record { key: key.and_then(present), value: present(value), headers, ..Record::default() })
    }

    /// Takes a field off the front, if the layout has that field.
    fn cut<'a>(&self, line: &'a [u8], end: Option<&str>) -> Result<(Option<&'a [u8]>, &'a [u8])> {
        let Some(end) = end else { return Ok((None, line)) };
        match split(line, &Finder::new(end)) {
            Some((field, rest)) => Ok((Some(field), rest)),
            None if self.ignore_error => Ok((None, line)),
            None => bail!("it lacks the separator {}", Quoted(end)),
        }
    }
}
