//! Keeps the references in the docs true to the definitions. `OTTLA_UPDATE_DOCS=1` makes the tests rewrite them.

use clap::{Arg, Command, CommandFactory};

use super::Cli;
use super::kafka::Tool;
use super::output::join;
use crate::client::PROPERTIES;

/// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.
fn check(page: &str, name: &str, generated: &str) {
    let path = format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let (opening, closing) = (format!("<!-- {name} -->\n"), format!("\n<!-- /{name} -->"));
    let (before, after) = (text.split_once(&opening).unwrap().0, text.split_once(&closing).unwrap().1);
    let current = format!("{before}{opening}{}{closing}{after}", generated.trim_end());
    if std::env::var_os("OTTLA_UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(text == current, "docs/{page} is out of date: OTTLA_UPDATE_DOCS=1 cargo test --lib reference");
}

fn shown(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_id() != "help")
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let choices = join(argument.get_possible_values().iter().map(|value| value.get_name()), ", ");
        let default = join(argument.get_default_values().iter().map(|value| value.to_string_lossy()), ",");
        help.extend((!choices.is_empty()).then(|| format!(": {choices}")));
        help.extend((!default.is_empty()).then(|| format!(" [default: {default}]")));
    }
    let [argument, help] = [argument.to_string(), help].map(|cell| cell.replace('\\', r"\\").replace('|', r"\|"));
    format!("| `{short}{argument}` | {help} |\n")
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = arguments.map(row).collect();
    if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}\n") }
}

/// A section for each command that can be run, without the arguments in `common`.
fn sections(path: &str, command: &Command, common: &[&Arg]) -> String {
    let subcommands =
        command.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let section = |command: &Command| {
        let path = format!("{path} {}", command.get_name());
        if command.has_subcommands() {
            return sections(&path, command, common);
        }
        let own = shown(command).filter(|argument| !common.iter().any(|other| other.get_help() == argument.get_help()));
        format!("### {path}\n\n{}.\n\n{}", command.get_about().unwrap(), table(own))
    };
    subcommands.map(section).collect()
}

#[test]
fn the_commands_reference_is_current() {
    let mut cli = Cli::command();
    cli.build();
    let common = Vec::from_iter(shown(cli.find_subcommand("topics").unwrap()));
    check("cli.md", "common", &table(common.iter().copied()));
    check("cli.md", "commands", &sections("ottla", &cli, &common));
    let rows = PROPERTIES.iter().map(|names| join(names.iter().map(|name| format!("`{name}`")), " or "));
    check("cli.md", "properties", &join(rows.map(|row| format!("- {row}")), "\n"));
}

#[test]
fn the_tools_reference_is_current() {
    let mut tools = Tool::command();
    tools.build();
    let common = Vec::from_iter(shown(tools.find_subcommand("kafka-broker-api-versions").unwrap()).map(Arg::get_id));
    let rows = tools.get_subcommands().filter(|tool| tool.get_name() != "help").map(|tool| {
        let actions = tool.get_subcommands().map(Command::get_name).filter(|name| *name != "help").map(String::from);
        let flags = shown(tool).filter(|flag| !common.contains(&flag.get_id())).filter_map(Arg::get_long);
        let words = actions.chain(flags.map(|flag| format!("--{flag}"))).map(|word| format!("`{word}`"));
        format!("| `{}` | {} |\n", tool.get_name(), join(words, " "))
    });
    check("image.md", "tools", &format!("| Tool | Takes |\n|---|---|\n{}", join(rows, "")));
}

#[test]
fn the_settings_reference_is_current() {
    crate::config::reference::tables().iter().for_each(|(name, table)| check("settings.md", name, table));
}
