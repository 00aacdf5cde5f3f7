//! Sockets: accepting clients, logging them in, cutting their bytes into frames, and sending replies in order.

mod accept;
mod budget;
mod connection;
mod frame;
mod gate;
mod inbox;
mod listener;
mod login;
mod outbox;
mod stream;

pub use accept::Network;
pub use listener::{ListenError, Listener, bind_port};
