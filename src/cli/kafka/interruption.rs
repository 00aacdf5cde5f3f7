//! Gives a command a moment after Ctrl-C, in which to leave its group.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::cli::exit::Status;
use crate::platform::process::Signals;

/// After this, the command is taken to be stuck in a write or a join, and is ended.
const GRACE: Duration = Duration::from_secs(2);
/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub struct Interruption(Arc<AtomicBool>);

impl Interruption {
    pub fn watch() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut signals = runtime.block_on(async { Signals::to_stop() })?;
        let has_come = Arc::new(AtomicBool::new(false));
        let interruption = Self(Arc::clone(&has_come));
        std::thread::spawn(move || {
            runtime.block_on(signals.next());
            has_come.store(true, Ordering::Relaxed);
            std::thread::sleep(GRACE);
            std::process::exit(INTERRUPTED.into());
        });
        Ok(interruption)
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn outcome(&self) -> Result<()> {
        ensure!(!self.has_come(), Status(INTERRUPTED));
        Ok(())
    }
}
