use std::ffi::OsString;
use std::io::ErrorKind;

use anyhow::Result;
use clap::Args;
use tokio::process::Command;
use tracing::Level;

use super::exit::Status;
use super::launch::Launch;
use super::ready::Ready;
use super::{logging, output};
use crate::model::Quoted;
use crate::platform::process::{self, Signals};
use crate::server;

/// As a shell has them.
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Args)]
#[command(
    after_help = "The broker is ephemeral, listens on free ports and allows test controls. The command finds it in
KAFKA_BOOTSTRAP_SERVERS and SPRING_KAFKA_BOOTSTRAP_SERVERS, and ottla's own commands find it by themselves.

Examples:
  ottla run -- cargo test
  ottla run --topic orders:6 --brokers 3 -- ./gradlew test"
)]
pub struct Run {
    /// Log every event, and not only warnings
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    launch: Launch,

    /// The program to run, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Run {
    pub fn run(self) -> Result<()> {
        logging::start(if self.verbose { Level::INFO } else { Level::WARN });
        server::runtime()?.block_on(async {
            let signals = Signals::to_pass_on()?;
            let launched = self.launch.for_a_test().start(None).await?;
            let status = supervise(&self.command, &launched.ready, signals).await;
            launched.stop().await?;
            match status? {
                0 => Ok(()),
                status => Err(Status(status).into()),
            }
        })
    }
}

async fn supervise(words: &[OsString], ready: &Ready, mut signals: Signals) -> Result<u8> {
    let mut command = Command::new(&words[0]);
    // OTTLA_HTTP would send the command's controls to some other broker.
    command.args(&words[1..]).env_remove("OTTLA_HTTP").envs(ready.http.iter().map(|url| ("OTTLA_URL", url)));
    for name in ["KAFKA_BOOTSTRAP_SERVERS", "SPRING_KAFKA_BOOTSTRAP_SERVERS", "OTTLA_BOOTSTRAP_SERVER"] {
        command.env(name, &ready.bootstrap_servers);
    }
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            output::note(format_args!("error: cannot run {}: {error}", Quoted(&words[0].to_string_lossy())));
            return Ok(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN });
        }
    };
    loop {
        tokio::select! {
            status = child.wait() => return Ok(process::exit_code(status?)),
            signal = signals.next() => child.id().into_iter().for_each(|child| process::pass_on(signal, child)),
        }
    }
}
