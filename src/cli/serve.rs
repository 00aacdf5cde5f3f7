use std::path::Path;

use anyhow::Result;
use clap::Args;
use tracing::Level;

use super::launch::Launch;
use super::{logging, output};
use crate::platform::process::{Parent, Signals};
use crate::server;

#[derive(Args)]
#[group(skip)]
#[command(after_help = "Examples:
  ottla
  ottla --ephemeral --listen localhost:0 --topic orders:6
  ottla --set num.partitions=3 --set auto.create.topics.enable=false
  ottla serve server.properties
  ottla --tls --user alice:secret")]
pub struct Serve {
    /// Print the addresses as one line of JSON when ready
    #[arg(long)]
    json: bool,

    /// Stop when the process that started this one ends (on Windows: when stdin closes)
    #[arg(long)]
    exit_with_parent: bool,

    #[command(flatten)]
    launch: Launch,
}

impl Serve {
    /// `file` is one of Kafka's properties files.
    pub fn run(self, file: Option<&Path>) -> Result<()> {
        let parent = Parent::now();
        logging::start(Level::INFO);
        let runtime = server::runtime()?;
        let served = runtime.block_on(async {
            let mut signals = Signals::to_stop()?;
            let launched = tokio::select! {
                biased;
                launched = self.launch.start(file) => launched?,
                _ = signals.next() => anyhow::bail!("stopped before the broker was ready"),
            };
            let ready = if self.json {
                serde_json::to_string(&launched.ready)?
            } else {
                launched.ready.lines.trim_end().into()
            };
            // Nobody has to be reading.
            _ = output::print(ready);
            tokio::select! {
                _ = signals.next() => {}
                ended = parent.ended(), if self.exit_with_parent => ended?,
            }
            launched.stop().await?;
            tracing::info!("stopped");
            Ok(())
        });
        // A load that was cut short may be waiting on its pipe.
        runtime.shutdown_background();
        served
    }
}
