//! `ottla check`: verifies a data folder, and repairs it.

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;

use super::output::{counted, print};
use crate::broker::{self, Checked};
use crate::disk::DataFolder;
use crate::log::Finding;

#[derive(Args)]
#[command(after_help = "Examples:
  ottla check
  ottla check --data-dir /var/lib/ottla --repair")]
pub struct Check {
    /// The data folder, which no broker may be using
    #[arg(long, value_name = "DIR", default_value = super::launch::DEFAULT_DATA_DIR)]
    data_dir: PathBuf,

    /// Keep every whole record, and move damaged bytes to side files
    #[arg(long)]
    repair: bool,
}

impl Check {
    pub fn run(self) -> anyhow::Result<()> {
        let folder = DataFolder::open_existing(&self.data_dir)?;
        let (mut partition_count, mut damaged_count, mut size_bytes) = (0, 0, 0);
        // A failure to print must not stop a repair halfway.
        let mut printed = Ok(());
        broker::check(&folder.disk, self.repair, |checked| {
            partition_count += usize::from(checked.partition.is_some());
            damaged_count += usize::from(checked.is_damaged());
            size_bytes += checked.size_bytes;
            if printed.is_ok() {
                printed = checked.findings.iter().try_for_each(|finding| print(describe(checked, finding)));
            }
        })?;
        printed?;

        let (partitions, bytes) = (counted(partition_count, "partition"), counted(size_bytes, "byte"));
        print(format_args!("Read {bytes} in the journal and {partitions}."))?;
        let damaged = counted(damaged_count, "damaged log");
        match damaged_count {
            0 => print("Nothing is damaged."),
            _ if self.repair => {
                print(format_args!("Repaired {damaged}. All other records were kept, at their offsets."))
            }
            _ => bail!("found {damaged}\n  Restore the folder from a copy, or add --repair to keep what is whole"),
        }
    }
}

fn describe(checked: &Checked, finding: &Finding) -> String {
    let name = checked.partition.as_deref().unwrap_or("journal");
    match finding {
        Finding::Note(text) => format!("{name}: {text}"),
        Finding::Damage { cause, lost } if lost.is_empty() => format!("{name}: {cause}"),
        Finding::Damage { cause, lost } if checked.partition.is_some() => {
            format!("{name}: {cause}\n  lost: offsets {} to {}", lost.start, lost.end - 1)
        }
        Finding::Damage { cause, lost } => {
            let changes = counted(lost.end - lost.start, "change");
            format!("{name}: {cause}\n  lost: {changes} to topics, configs, offsets, groups, transactions or ACLs")
        }
    }
}
