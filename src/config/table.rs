//! Looks properties up by name.

use super::property::Property;
use super::{ConfigError, Overrides};

/// All the properties of one kind of resource.
pub struct Table {
    /// What one of them is called in a message.
    pub noun: &'static str,
    /// Those that have a typed field.
    pub read: &'static [Property],
    pub others: &'static [Property],
}

impl Table {
    pub fn iter(&self) -> impl Iterator<Item = &'static Property> + use<> {
        self.read.iter().chain(self.others)
    }

    pub fn get(&self, name: &str) -> Option<&'static Property> {
        self.iter().find(|property| property.name == name)
    }

    pub fn require(&self, name: &str) -> Result<&'static Property, ConfigError> {
        self.get(name).ok_or_else(|| ConfigError::Unknown {
            noun: self.noun,
            name: name.to_owned(),
            nearest: self.nearest(name),
        })
    }

    /// Checks each name, and each value by itself.
    pub fn check(&self, overrides: &Overrides) -> Result<(), ConfigError> {
        overrides.iter().try_for_each(|(name, text)| self.require(name)?.check(text))
    }

    fn nearest(&self, name: &str) -> Option<&'static str> {
        // Comparing costs the product of the lengths, and a name this long is no slip of the finger.
        const MAX_BYTES: usize = 100;
        const LEAST_SIMILARITY: f64 = 0.5;
        if name.len() > MAX_BYTES {
            return None;
        }
        let name = name.to_ascii_lowercase();
        let scored = self.iter().map(|property| (strsim::normalized_levenshtein(&name, property.name), property.name));
        let (similarity, nearest) = scored.max_by(|left, right| left.0.total_cmp(&right.0))?;
        (similarity >= LEAST_SIMILARITY).then_some(nearest)
    }
}
