//! Starts a broker with its listeners, and stops it.

mod http;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::task::JoinSet;

pub use self::http::Http;
use self::http::{HttpPort, HttpPortError};
use crate::broker::Broker;
use crate::config::{Endpoint, ListenerConfig, Settings};
use crate::disk::{DataFolder, FolderError};
use crate::model::StorageError;
use crate::net::{ListenError, Listener, Network};
use crate::security::{ListenerPolicy, Policy};

/// More threads than this only add memory and start-up time on a developer's machine.
const MAX_WORKERS: usize = 8;

#[derive(Clone)]
pub enum Storage {
    Folder { path: PathBuf, sync: bool },
    Ephemeral,
}

pub struct Options {
    pub listeners: Vec<ListenerConfig>,
    pub http: Http,
    pub storage: Storage,
    pub settings: Settings,
    /// What [`Policy::read`] gave for these listeners and settings.
    pub policy: Policy,
    /// Reported in place of the data folder's own.
    pub cluster_id: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Listen(#[from] ListenError),
    #[error(transparent)]
    Http(#[from] HttpPortError),
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("cannot start the broker's threads: {0}")]
    Runtime(#[from] io::Error),
}

/// A broker that has its ports and its data. Clients that connect wait until [`Self::serve`] is called.
pub struct Server {
    pub broker: Arc<Broker>,
    listeners: Vec<Listener>,
    http: Option<HttpPort>,
}

/// The kind of runtime that a server needs: slow disk work moves its thread's other tasks to another.
pub fn runtime() -> Result<Runtime, StartError> {
    let workers = std::thread::available_parallelism()?.get().min(MAX_WORKERS);
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(workers).thread_name("ottla").enable_all().build()?)
}

impl Server {
    /// Ports come first, so that a start that fails on one leaves no folder behind.
    pub fn open(options: Options) -> Result<Self, StartError> {
        let is_one_of_many = options.listeners.iter().any(|listener| listener.bind.port == 0);
        let listeners = bind(options.listeners, &options.settings)?;
        let http = options.http.bind(is_one_of_many)?;
        let http_port = http.as_ref().map(|http| http.address.port);
        let mut folder = match options.storage {
            Storage::Folder { path, sync } => DataFolder::open(&path, sync)?,
            Storage::Ephemeral => DataFolder::ephemeral()?,
        };
        if let Some(cluster_id) = options.cluster_id {
            folder.cluster_id = cluster_id;
        }
        let broker = Broker::open(folder, options.settings, options.policy)?;
        broker.http_port.get_or_init(|| http_port);
        Ok(Self { broker, listeners, http })
    }

    /// With its real port.
    pub fn http_address(&self) -> Option<&Endpoint> {
        self.http.as_ref().map(|http| &http.address)
    }

    pub fn listeners(&self) -> &[Listener] {
        &self.listeners
    }

    /// Lets `work` be the broker's only client, through a loopback port that is open only for as long as it runs.
    /// That port is guarded by `policy`, and otherwise set up like the first listener.
    pub async fn serve_privately<R: Send + 'static>(
        &self,
        policy: Arc<ListenerPolicy>,
        work: impl FnOnce(Endpoint) -> R + Send + 'static,
    ) -> Result<R, StartError> {
        let config =
            ListenerConfig { bind: Endpoint { host: "127.0.0.1".into(), port: 0 }, ..self.listeners[0].config.clone() };
        let mut listeners = bind(vec![config], &self.broker.settings())?;
        listeners[0].private_policy = Some(policy);
        let address = listeners[0].config.bind.clone();
        let worked = listen(&self.broker, listeners, tokio::task::spawn_blocking(|| work(address))).await?;
        Ok(worked.map_err(io::Error::from)?)
    }

    /// Serves until `stop` ends, then answers the requests under way and closes the data folder.
    pub async fn serve(self, stop: impl Future) -> Result<(), StartError> {
        let http =
            self.http.map(|http| crate::http::spawn(&self.broker, &http.address.host, http.sockets)).transpose()?;
        let stop = async move {
            stop.await;
            if let Some(mut tasks) = http {
                tasks.shutdown().await;
            }
        };
        listen(&self.broker, self.listeners, stop).await?;
        Ok(self.broker.close().await?)
    }
}

/// Every port that was asked for is taken before further nodes choose theirs.
fn bind(configs: Vec<ListenerConfig>, settings: &Settings) -> Result<Vec<Listener>, ListenError> {
    let bound = configs.into_iter().map(|config| Listener::bind(config, settings.node_id));
    let mut listeners = bound.collect::<Result<Vec<_>, _>>()?;
    for listener in &mut listeners {
        settings.node_ids().skip(1).try_for_each(|node| listener.add_node(node))?;
    }
    Ok(listeners)
}

/// Serves clients until `until` ends and their connections have drained.
async fn listen<R>(broker: &Arc<Broker>, listeners: Vec<Listener>, until: impl Future<Output = R>) -> io::Result<R> {
    let (network, mut tasks) = (Arc::new(Network::new(Arc::clone(broker))), JoinSet::new());
    listeners.into_iter().try_for_each(|listener| listener.spawn(&mut tasks, &network))?;
    let outcome = until.await;
    _ = network.stop.set(());
    tasks.join_all().await;
    Ok(outcome)
}
