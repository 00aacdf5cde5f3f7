//! HTTP over the sockets and the TLS that Kafka's protocol uses, so that one set of settings serves both.

use std::fmt;
use std::io;
use std::time::Duration;

use ureq::Agent;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport};

use super::connection::{Stream, open_stream};
use super::{ClientError, Options};
use crate::config::Endpoint;

/// A reply may have to wait for a snapshot of a large data folder.
const PATIENCE: Duration = Duration::from_secs(3600);

/// Sends every request to `address`, through no proxy. Whether it uses TLS is up to `options`, and not to the URL.
pub fn http_agent(address: Endpoint, options: Options) -> Agent {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0).build();
    Agent::with_parts(config, Dialer(address, Options { timeout: PATIENCE, ..options }), DefaultResolver::default())
}

struct Dialer(Endpoint, Options);

struct Line(Box<dyn Stream>, LazyBuffers);

impl Connector for Dialer {
    type Out = Line;

    fn connect(&self, details: &ConnectionDetails<'_>, _: Option<()>) -> Result<Option<Line>, ureq::Error> {
        let stream = open_stream(&self.0, &self.1).map_err(|error| match error {
            ClientError::NoBroker { cause, .. } => cause,
            other => io::Error::other(other),
        })?;
        Ok(Some(Line(
            stream,
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size()),
        )))
    }
}

impl Transport for Line {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.1
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        self.0.write_all(&self.1.output()[..amount])?;
        Ok(self.0.flush()?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        let amount = self.0.read(self.1.input_append_buf())?;
        self.1.input_appended(amount);
        Ok(amount > 0)
    }

    /// A command makes a request or two, so no connection is used again.
    fn is_open(&mut self) -> bool {
        false
    }
}

impl fmt::Debug for Dialer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Dialer({})", self.0)
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Line")
    }
}
