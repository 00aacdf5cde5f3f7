//! How a command's failure becomes a message and an exit status.

use std::io;
use std::process::ExitCode;

use super::http::ApiFailure;
use super::output::note;
use crate::client::ClientError;
use crate::client::dump::{DumpError, LoadError};

const FAILED: u8 = 1;
// 2 is clap's, for a wrong command line.
const UNREACHABLE: u8 = 3;
const MISSING: u8 = 4;
const TIMED_OUT: u8 = 5;

/// What was waited for did not happen in time.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TimedOut(pub String);

/// Whoever reads the output has what they want, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// A command has said all that there is to say, and ends with this status.
#[derive(Debug, thiserror::Error)]
#[error("exit status {0}")]
pub struct Status(pub u8);

pub fn report(error: &anyhow::Error) -> ExitCode {
    if let Some(Status(status)) = error.downcast_ref() {
        return ExitCode::from(*status);
    }
    if is_closed_pipe(error) {
        return ExitCode::SUCCESS;
    }
    note(format_args!("error: {error:#}"));
    let from_client = match (error.downcast_ref(), error.downcast_ref::<LoadError>()) {
        (Some(DumpError::Client(error)), _) => Some(error),
        (_, Some(error)) => error.of_client(),
        _ => error.downcast_ref::<ClientError>(),
    };
    ExitCode::from(match from_client {
        Some(error) if error.is_unreachable() => UNREACHABLE,
        Some(error) if error.is_missing() => MISSING,
        _ if matches!(error.downcast_ref(), Some(ApiFailure::Unreachable(..))) => UNREACHABLE,
        _ if matches!(error.downcast_ref(), Some(ApiFailure::Missing(_))) => MISSING,
        _ if error.is::<TimedOut>() => TIMED_OUT,
        _ => FAILED,
    })
}
