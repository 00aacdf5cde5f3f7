//! Tables for people and JSON for scripts. Write through these rather than `println!`, which panics on a closed pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::model::{inert_json, steers_terminal};

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else what `for_people` makes.
    pub fn print<T: Display>(self, value: &impl Serialize, for_people: impl FnOnce() -> T) -> Result<()> {
        if self.json { print(inert_json(&serde_json::to_string_pretty(value)?)) } else { print(for_people()) }
    }
}

/// Prints `text` and a newline. A closed pipe is no error, so that a command still does all its work and gives its verdict.
pub fn print(text: impl Display) -> Result<()> {
    match io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Tells the user something on stderr, where nobody has to be reading.
pub fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}

/// Stdout for bulk output, without the line buffering of `io::stdout`.
pub fn bulk() -> io::Result<BufWriter<std::fs::File>> {
    Ok(BufWriter::with_capacity(64 << 10, crate::platform::files::duplicate(io::stdout())?))
}

/// Lines up rows under their titles. Cells may hold anyone's text.
pub fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(titles);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned())));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Escapes the characters that could start a line or steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    text.chars()
        .map(|one| if steers_terminal(one) { one.escape_default().to_string() } else { one.to_string() })
        .collect()
}

/// A cell's text, or a dash for nothing.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).filter(|text| !text.is_empty()).unwrap_or("-".into())
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// "1 record", "2 records".
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_cannot_break_its_row_or_steer_the_terminal() {
        let rows = [["a\nb\x1b[2J", "1"], ["größe", "22"]].map(|row| row.map(String::from));
        assert_eq!(table(["NAME", "LAG"], rows), "NAME           LAG\na\\nb\\u{1b}[2J  1\ngröße          22");
    }
}
