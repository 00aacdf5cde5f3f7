use anyhow::{Result, bail};
use clap::Args;
use serde::{Deserialize, Serialize};

use super::http::Target;
use super::output::{counted, join, printable};
use crate::observe::doctor::Finding;

#[derive(Args)]
#[command(after_help = "It exits with 1 if there are findings, so it can end a test run.

Examples:
  ottla doctor
  ottla doctor --json | jq -r '.findings[].kind'
  ottla doctor --clear")]
pub struct Doctor {
    /// First forget what has happened so far; faults that last are found again
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize, Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        const PATH: &str = "/api/findings";
        let api = self.target.api()?;
        let report: Report = if self.clear { api.delete(PATH) } else { api.get(PATH) }?;
        let describe = |Finding { kind, evidence, fix, .. }: &Finding| {
            format!("{kind}\n  {}\n  Fix: {}\n", printable(evidence), printable(fix))
        };
        self.target.output.print(&report, || match report.findings.is_empty() {
            true => "No findings.".into(),
            false => join(report.findings.iter().map(describe), "\n"),
        })?;
        if !report.findings.is_empty() {
            bail!(counted(report.findings.len(), "finding"));
        }
        Ok(())
    }
}
