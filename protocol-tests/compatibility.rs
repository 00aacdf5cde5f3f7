//! Keeps the tables of `docs/compatibility.md` true. `OTTLA_UPDATE_DOCS=1` makes the test rewrite them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn table(heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    format!("| {} |\n|{}\n", heading.join(" | "), "---|".repeat(heading.len()))
        + &String::from_iter(rows.map(|row| line(&row)))
}

fn api_table() -> String {
    let mut apis = Broker::ottla(&[]).client().call(0, &ApiVersionsRequest::default()).api_keys;
    apis.sort_by_key(|api| api.api_key);
    let rows = apis.iter().map(|api| {
        let (min, max) = (api.min_version, api.max_version);
        let versions = if min == max { min.to_string() } else { format!("{min} to {max}") };
        vec![api.api_key.to_string(), format!("{:?}", ApiKey::try_from(api.api_key).unwrap()), versions]
    });
    table(&["Key", "API", "Versions"], rows)
}

fn difference_table(under_strict: bool) -> String {
    let listed = differences::ALL.iter().filter(|difference| difference.under_strict == under_strict);
    let rows =
        listed.map(|difference| [difference.kafka, difference.ottla, difference.reason].map(String::from).into());
    table(&["Kafka", "Ottla", "Why"], rows)
}

#[test]
fn the_compatibility_page_is_current() {
    let path = Path::new(ROOT).join("docs/compatibility.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let tables =
        [("conveniences", difference_table(false)), ("differences", difference_table(true)), ("apis", api_table())];
    let current = tables.iter().fold(page.clone(), |page, (name, table)| {
        let (before, rest) = page.split_once(&format!("<!-- generated: {name} -->\n")).expect(name);
        let (_, after) = rest.split_once("<!-- end -->").expect(name);
        format!("{before}<!-- generated: {name} -->\n{table}<!-- end -->{after}")
    });
    if std::env::var_os("OTTLA_UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(page == current, "it is out of date: OTTLA_UPDATE_DOCS=1 cargo test --test protocol compatibility");
}

fn sources(folder: &Path) -> String {
    let read = |path: std::path::PathBuf| match path.is_dir() {
        true => sources(&path),
        false => std::fs::read_to_string(path).unwrap_or_default(),
    };
    folder.read_dir().unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn every_listed_difference_is_shown_by_a_test() {
    let tests = sources(&Path::new(ROOT).join("protocol-tests"));
    for difference in differences::ALL {
        assert!(tests.contains(&format!("differs(differences::{})", difference.name)), "{}", difference.name);
    }
}

#[test]
fn the_apis_left_out_are_exactly_those_that_the_page_names() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/compatibility.md")).unwrap();
    let versions = |broker: &Broker| -> BTreeMap<_, _> {
        let apis = broker.client().call(0, &ApiVersionsRequest::default()).api_keys;
        apis.iter().map(|api| (api.api_key, api.max_version)).collect()
    };
    let (broker, ottla) = (Broker::start(), versions(&Broker::ottla(&[])));
    let advertised = versions(&broker);
    assert_eq!(advertised.len() == ottla.len(), broker.differs(differences::APIS_LEFT_OUT));
    for (key, max_version) in advertised {
        let name = format!("`{:?}`", ApiKey::try_from(key).unwrap());
        assert_eq!(ottla.get(&key), (!page.contains(&name)).then_some(&max_version), "{name}");
    }
}
