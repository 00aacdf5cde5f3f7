//! Signals, parents and children on Linux and macOS.

use std::io;
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::process::ExitStatus;
use std::task::Poll;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::signal::unix::{self, SignalKind};

const PARENT_CHECK_PERIOD: Duration = Duration::from_millis(100);

/// Signals that no longer end this process, from the moment that this is made.
pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn to_stop() -> io::Result<Self> {
        Self::of(&[Signal::INT, Signal::TERM])
    }

    pub fn to_pass_on() -> io::Result<Self> {
        Self::of(&[Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2])
    }

    fn of(signals: &[Signal]) -> io::Result<Self> {
        let listen = |signal: &Signal| Ok((*signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        signals.iter().map(listen).collect::<io::Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// The child may have ended already, which its status will show.
pub fn pass_on(signal: Signal, child: u32) {
    _ = Pid::from_raw(child as i32).map(|child| kill_process(child, signal));
}

/// The status that a shell would report.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

pub struct Parent(u32);

impl Parent {
    pub fn now() -> Self {
        Self(parent_id())
    }

    /// Linux could signal this, but does so when the parent's starting thread ends, and test runners use many.
    pub async fn ended(&self) -> io::Result<()> {
        while parent_id() == self.0 {
            tokio::time::sleep(PARENT_CHECK_PERIOD).await;
        }
        Ok(())
    }
}
