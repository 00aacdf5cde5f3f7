//! Sockets: accepting clients, cutting their bytes into frames, and sending replies in order.

mod connection;
mod inbox;
mod listener;
mod outbox;

pub use listener::{ListenError, Listener};
