//! The tables of docs/settings.md, made from the tables of properties.

use super::property::{Property, Update};
use super::settings::has_effect;
use super::tables::{BROKER, GROUP, TOPIC};

fn sorted(
    properties: impl Iterator<Item = &'static Property>,
    last_title: &str,
    last: impl Fn(&Property) -> String,
) -> String {
    let mut rows = Vec::from_iter(properties.filter(|property| !property.is_internal).map(|property| {
        let default = property.default.filter(|text| !text.is_empty()).map(|text| format!("`{text}`"));
        format!("| `{}` | {} | {} |\n", property.name, default.unwrap_or_default(), last(property))
    }));
    rows.sort_unstable();
    format!("| Name | Default | {last_title} |\n|---|---|---|\n{}", rows.concat())
}

/// Each table with its name in the page.
pub fn tables() -> [(&'static str, String); 3] {
    let while_running = |property: &Property| if property.update == Update::ReadOnly { "" } else { "yes" }.to_owned();
    let inherited =
        |property: &Property| Vec::from_iter(property.synonyms.iter().map(|name| format!("`{name}`"))).join(", ");
    [
        (
            "broker",
            sorted(BROKER.iter().filter(|property| has_effect(property.name)), "Changes while running", while_running),
        ),
        ("topic", sorted(TOPIC.read.iter(), "Inherits", inherited)),
        ("group", sorted(GROUP.read.iter(), "Inherits", inherited)),
    ]
}
