//! `--load`: fills a broker from a dump before it serves anyone else.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::client::dump::{LoadOptions, load_file};
use crate::client::{self, Client, Login};
use crate::security::sasl::User;
use crate::security::{ListenerPolicy, Policy};
use crate::server::Server;
use crate::topic::NewTopic;

pub struct Seed {
    dump: File,
    user: User,
    entrance: Arc<ListenerPolicy>,
}

impl Seed {
    pub fn open(path: &Path, policy: &mut Policy) -> Result<Self> {
        let dump = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let (user, entrance) = policy.private_entrance();
        Ok(Self { dump, user, entrance })
    }

    /// The load also creates the `wanted` topics, each with its partition count, so that they get the dump's configs.
    async fn load(self, server: &Server, wanted: &[(NewTopic, Option<i32>)]) -> Result<()> {
        let Self { dump, user: User { name: user, password }, entrance } = self;
        let mut options = LoadOptions::default();
        for (NewTopic { name, configs, .. }, partitions) in wanted {
            let configs = configs.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))).collect();
            let topic =
                client::NewTopic { name: name.clone(), partitions: *partitions, replication_factor: None, configs };
            options.topics.insert(name.clone(), options.complete(topic));
        }
        let load = move |address| -> Result<_> {
            let login = Some(Login::Plain { user, password });
            let mut client = Client::connect(client::Options { login, ..client::Options::new(vec![address]) })?;
            Ok(load_file(&mut client, &dump, &options, |file| file)?)
        };
        server.serve_privately(entrance, load).await??.notes.iter().for_each(|note| tracing::info!("{note}"));
        Ok(())
    }
}

/// Leaves the broker with all of the dump or none of it.
pub async fn fill(server: &Server, seed: Option<Seed>, wanted: &[(NewTopic, Option<i32>)]) -> Result<()> {
    let broker = &server.broker;
    let was_cut_off = broker.has_unfinished_load()?;
    let Some(seed) = seed else {
        ensure!(
            !was_cut_off,
            "the data folder holds only part of a dump, as its --load was interrupted\n  \
             Start with --load again, which begins anew, or remove the folder."
        );
        return Ok(());
    };
    if was_cut_off {
        tracing::warn!("the last --load was interrupted, so it begins anew");
        broker.undo_load().await?;
    } else if broker.topics().iter().any(|topic| !topic.spec.is_internal()) {
        tracing::info!("--load is skipped, as the data folder already has topics");
        return Ok(());
    }
    broker.begin_load()?;
    let loaded = seed.load(server, wanted).await;
    if loaded.is_ok() || broker.undo_load().await.is_ok() {
        broker.end_load()?;
    }
    loaded.context("cannot load the dump")
}
