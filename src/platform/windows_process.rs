//! Signals, parents and children on Windows.

use std::io;
use std::process::ExitStatus;

use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// Console events that no longer end this process, from the moment that this is made.
pub struct Signals(CtrlC, CtrlBreak);

#[derive(Clone, Copy)]
pub struct Signal;

impl Signals {
    pub fn to_stop() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?))
    }

    pub fn to_pass_on() -> io::Result<Self> {
        Self::to_stop()
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.0.recv() => Signal,
            _ = self.1.recv() => Signal,
        }
    }
}

/// The console has sent the event to the child too.
pub fn pass_on(_signal: Signal, _child: u32) {}

/// A failure must not look like success once it is cut to a byte.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}

pub struct Parent;

impl Parent {
    pub fn now() -> Self {
        Self
    }

    /// A process here is not told of its parent's end, but a pipe from the parent closes then.
    pub async fn ended(&self) -> io::Result<()> {
        let (sender, closed) = tokio::sync::oneshot::channel();
        // A task would keep the runtime from stopping.
        std::thread::spawn(|| sender.send(io::copy(&mut io::stdin(), &mut io::sink())));
        closed.await.map_err(io::Error::other)?.map(drop)
    }
}
