//! The command line.

mod check;
mod connect;
mod consume;
mod controls;
mod doctor;
mod dump;
mod exit;
mod explain;
mod groups;
mod http;
mod kafka;
pub mod launch;
mod load;
mod logging;
mod output;
mod produce;
mod progress;
mod protection;
mod ready;
#[cfg(test)]
mod reference;
mod run;
mod seed;
mod serve;
mod topics;
mod values;
mod wait;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A Kafka wire-compatible broker for local development and CI.
///
/// With no command, it serves.
#[derive(Parser)]
#[command(name = "ottla", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Serve,
}

#[derive(Subcommand)]
enum Command {
    /// Run the broker
    Serve {
        /// One of Kafka's properties files, such as server.properties
        file: Option<std::path::PathBuf>,
        #[command(flatten)]
        serve: serve::Serve,
    },
    /// Run a command against a broker of its own, and leave nothing behind
    Run(run::Run),
    /// List, describe, create, alter and delete topics
    Topics(topics::Topics),
    /// List, describe, reset and delete groups
    Groups(groups::Groups),
    /// Write lines of text to a topic
    Produce(produce::Produce),
    /// Print a topic's records
    Consume(consume::Consume),
    /// Write topics, records and group offsets to stdout as JSON Lines
    Dump(dump::Dump),
    /// Read topics, records and group offsets from JSON Lines
    Load(load::Load),
    /// List what the broker has seen going wrong with its clients
    Doctor(doctor::Doctor),
    /// Wait until the broker, a group or a topic is ready
    Wait(wait::Wait),
    #[command(flatten)]
    Control(controls::Control),
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  source <(ottla completions bash)
  ottla completions fish > ~/.config/fish/completions/ottla.fish")]
    Completions {
        /// The shell to write for
        shell: clap_complete::Shell,
    },
    /// Verify a data folder, and repair it if asked
    Check(check::Check),
}

/// Runs the `ottla` program with this process's arguments.
pub fn main() -> ExitCode {
    let outcome = kafka::Tool::invoked().map_or_else(|| run(Cli::parse()), kafka::Tool::run);
    outcome.map_or_else(|error| exit::report(&error), |()| ExitCode::SUCCESS)
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command.unwrap_or(Command::Serve { file: None, serve: cli.serve }) {
        Command::Serve { file, serve } => serve.run(file.as_deref()),
        Command::Topics(topics) => topics.run(),
        Command::Groups(groups) => groups.run(),
        Command::Produce(produce) => produce.run(),
        Command::Consume(consume) => consume.run(),
        Command::Dump(dump) => dump.run(),
        Command::Load(load) => load.run(),
        Command::Run(run) => run.run(),
        Command::Control(control) => control.run(),
        Command::Doctor(doctor) => doctor.run(),
        Command::Wait(wait) => wait.run(),
        Command::Completions { shell } => completions(shell),
        Command::Check(check) => check.run(),
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ottla", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())
}
