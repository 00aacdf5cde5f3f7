use std::io::{IsTerminal, stderr};

use tracing::Level;

/// Sends one line for each event to stderr.
pub fn start(level: Level) {
    let colour = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    tracing_subscriber::fmt()
        .with_writer(stderr)
        .with_ansi(colour)
        .with_target(false)
        .with_max_level(level)
        // Reporting a closed stderr on stderr would panic.
        .log_internal_errors(false)
        .init();
}
