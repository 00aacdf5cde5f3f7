//! Choosing and binding the HTTP port.

use std::net::TcpListener;
use std::str::FromStr;

use crate::config::Endpoint;
use crate::net::{self, ListenError};

const USUAL_PORT: u16 = 8092;

#[derive(Clone, Debug, Default)]
pub enum Http {
    /// On localhost: the usual port, or a free one.
    #[default]
    Anywhere,
    At(Endpoint),
    Off,
}

impl FromStr for Http {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("off") {
            return Ok(Self::Off);
        }
        text.parse().map(Self::At).map_err(|_| "use HOST:PORT, such as localhost:8092, or off")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot serve HTTP on {0}: {1}\n  Choose another address with --http HOST:PORT, or do without: --http off")]
pub struct HttpPortError(Endpoint, std::io::Error);

pub struct HttpPort {
    /// With the real port.
    pub address: Endpoint,
    pub sockets: Vec<TcpListener>,
}

impl Http {
    /// A broker on a free port is one of many, so it leaves the usual HTTP port to the one that people will look for.
    pub fn bind(self, is_one_of_many: bool) -> Result<Option<HttpPort>, HttpPortError> {
        let local = |port| bind(Endpoint { host: "localhost".into(), port });
        match self {
            Self::Off => Ok(None),
            Self::At(address) => bind(address).map(Some),
            Self::Anywhere if is_one_of_many => local(0).map(Some),
            Self::Anywhere => local(USUAL_PORT).or_else(|_| local(0)).map(Some),
        }
    }
}

fn bind(address: Endpoint) -> Result<HttpPort, HttpPortError> {
    match net::bind_port(&address) {
        Ok((sockets, port)) => Ok(HttpPort { address: Endpoint { port, ..address }, sockets }),
        Err(ListenError::InUse(_)) => Err(HttpPortError(address, std::io::ErrorKind::AddrInUse.into())),
        Err(ListenError::Other(_, cause)) => Err(HttpPortError(address, cause)),
    }
}
