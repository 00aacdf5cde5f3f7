//! `kafka-configs` for users, clients and addresses: their quotas, and users' SCRAM credentials.

use anyhow::{Context, Result, bail, ensure};

use super::configs::pairs;
use crate::cli::output::{join, print, printable};
use crate::client::{Client, ConfigChange, QuotaPart};
use crate::model::Quoted;
use crate::security::scram::{Hash, MIN_ITERATIONS};
use crate::security::{EntityKind, Wanted};

pub fn alter(client: &mut Client, entity: &[(EntityKind, Wanted)], changes: &[ConfigChange]) -> Result<()> {
    let hash = |key: &str| Hash::ALL.into_iter().find(|hash| hash.mechanism() == key);
    let credentials: Vec<_> = changes.iter().filter_map(|(key, value)| Some((hash(key)?, value.as_deref()))).collect();
    match entity {
        _ if credentials.is_empty() => alter_quotas(client, entity, changes)?,
        _ if credentials.len() < changes.len() => bail!("SCRAM credentials and quotas are changed in separate calls"),
        // A broker takes one change for each user in a request.
        [(EntityKind::User, Wanted::Named(user))] => {
            credentials.into_iter().try_for_each(|(hash, value)| alter_credential(client, user, hash, value))?;
        }
        _ => bail!("SCRAM credentials are for one user, who must be named"),
    }
    let (kind, wanted) = &entity[0];
    let noun = kind.name().trim_end_matches("-id");
    match wanted {
        Wanted::Named(name) => print(format_args!("Completed updating config for {noun} {}.", printable(name))),
        _ => print(format_args!("Completed updating default config for {noun}s in the cluster.")),
    }
}

fn alter_quotas(client: &mut Client, entity: &[(EntityKind, Wanted)], changes: &[ConfigChange]) -> Result<()> {
    let present = client.quotas(entity)?.into_values().next().unwrap_or_default();
    let mut limits = Vec::new();
    for (key, value) in changes {
        ensure!(value.is_some() || present.contains_key(key), "there is no quota {} to delete", Quoted(key));
        let limit = value.as_deref().map(str::parse).transpose();
        limits.push((
            key.as_str(),
            limit.ok().with_context(|| format!("{} must be a quota, with a number", Quoted(key)))?,
        ));
    }
    let parts = entity.iter().map(|(kind, wanted)| match wanted {
        Wanted::Named(name) => (*kind, Some(name.clone())),
        _ => (*kind, None),
    });
    Ok(client.alter_quotas(&Vec::from_iter(parts), &limits)?)
}

fn alter_credential(client: &mut Client, user: &str, hash: Hash, value: Option<&str>) -> Result<()> {
    let Some(value) = value else { return Ok(client.delete_credential(user, hash)?) };
    let settings = pairs(value)?;
    let setting = |wanted: &str| settings.iter().find(|(key, _)| key == wanted).map(|(_, value)| value);
    let iterations = setting("iterations").map_or(Ok(MIN_ITERATIONS), |count| count.parse());
    let password = setting("password").context("a credential is given as SCRAM-SHA-256=[password=SECRET]")?;
    Ok(client.set_credential(user, hash, password, iterations.context("iterations must be a number")?)?)
}

pub fn describe(client: &mut Client, filter: &[(EntityKind, Wanted)]) -> Result<()> {
    for (entity, limits) in client.quotas(filter)? {
        let limits = join(limits.iter().map(|(key, limit)| format!("{key}={}", as_java_prints(*limit))), ", ");
        print(printable(&format!("Quota configs for {} are {limits}", join(entity.iter().map(part), ", "))))?;
    }
    match filter {
        [(EntityKind::User, Wanted::Any)] => describe_users(client, None),
        [(EntityKind::User, Wanted::Named(user))] => describe_users(client, Some(user)),
        _ => Ok(()),
    }
}

fn part((kind, name): &QuotaPart) -> String {
    let noun = if *kind == EntityKind::User { "user-principal" } else { kind.name() };
    name.as_ref().map_or(format!("the default {noun}"), |name| format!("{noun} '{name}'"))
}

fn as_java_prints(limit: f64) -> String {
    if (1e-3..1e7).contains(&limit) {
        return format!("{limit:?}");
    }
    let text = format!("{limit:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}

fn describe_users(client: &mut Client, only: Option<&str>) -> Result<()> {
    client.credentials()?.iter().filter(|(user, _)| only.is_none_or(|only| only == *user)).try_for_each(
        |(user, held)| {
            let held = held.iter().map(|(hash, iterations)| format!("{}=iterations={iterations}", hash.mechanism()));
            print(format_args!(
                "SCRAM credential configs for user-principal '{}' are {}",
                printable(user),
                join(held, ", ")
            ))
        },
    )
}
