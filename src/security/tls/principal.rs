//! From a client's certificate to its user name, by `ssl.principal.mapping.rules`.

use std::fmt::Write;
use std::str::FromStr;

use regex::Regex;
use x509_parser::asn1_rs::ToDer;
use x509_parser::x509::{AttributeTypeAndValue, X509Name};

use crate::model::Quoted;
use crate::security::PolicyError;

/// The attributes that RFC 2253 has a word for. Java writes any other as its number and its encoding.
const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];

enum Rule {
    Default,
    Replace { pattern: Regex, replacement: String, case: fn(&str) -> String },
}

pub struct PrincipalRules(Vec<Rule>);

impl FromStr for PrincipalRules {
    type Err = PolicyError;

    fn from_str(mut text: &str) -> Result<Self, PolicyError> {
        let syntax = Regex::new(r"^\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,\s*|$)");
        let (syntax, group) = (syntax.expect("a valid pattern"), Regex::new(r"\$([0-9])|\\(.)").expect("likewise"));
        let mut rules = Vec::new();
        while !text.is_empty() {
            let malformed = || PolicyError::MappingRule(text.into());
            let parts = syntax.captures(text).ok_or_else(malformed)?;
            rules.push(match parts.get(1) {
                None => Rule::Default,
                Some(pattern) => Rule::Replace {
                    pattern: Regex::new(&format!("^(?:{})$", pattern.as_str())).map_err(|_| malformed())?,
                    // Without braces, the letters after a group's number would count as its name.
                    replacement: (group.replace_all(&parts[2], |found: &regex::Captures<'_>| match found.get(1) {
                        Some(number) => format!("${{{}}}", number.as_str()),
                        None => found[2].replace('$', "$$"),
                    }))
                    .into_owned(),
                    case: match &parts[3] {
                        "L" => str::to_lowercase,
                        "U" => str::to_uppercase,
                        _ => str::to_owned,
                    },
                },
            });
            text = &text[parts[0].len()..];
        }
        Ok(Self(rules))
    }
}

impl PrincipalRules {
    pub fn user(&self, certificate: &[u8]) -> Result<String, String> {
        let (_, certificate) = x509_parser::parse_x509_certificate(certificate).map_err(|error| error.to_string())?;
        let subject = distinguished_name(certificate.subject());
        self.apply(&subject).ok_or_else(|| format!("none of ssl.principal.mapping.rules fits {}", Quoted(&subject)))
    }

    fn apply(&self, subject: &str) -> Option<String> {
        self.0.iter().find_map(|rule| match rule {
            Rule::Default => Some(subject.to_owned()),
            Rule::Replace { pattern, replacement, case } => {
                pattern.is_match(subject).then(|| case(&pattern.replace(subject, replacement)))
            }
        })
    }
}

/// As Java writes it, since people's ACLs hold that text.
fn distinguished_name(name: &X509Name<'_>) -> String {
    let mut parts: Vec<_> = name.iter().map(|part| part.iter().map(attribute).collect::<Vec<_>>().join("+")).collect();
    parts.reverse();
    parts.join(",")
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> String {
    let number = attribute.attr_type().to_id_string();
    let keyword = KEYWORDS.iter().find(|(known, _)| *known == number).map(|(_, keyword)| *keyword);
    let mut text = format!("{}=", keyword.unwrap_or(&number));
    if let (Some(_), Ok(value)) = (keyword, attribute.as_str()) {
        for (index, character) in value.char_indices() {
            let is_outer_space =
                character == ' ' && (value[..index].trim().is_empty() || value[index..].trim().is_empty());
            text.extend((",=+<>#;\"\\".contains(character) || is_outer_space).then_some('\\'));
            text.push(character);
        }
    } else {
        text.push('#');
        for byte in attribute.attr_value().to_der_vec().unwrap_or_default() {
            _ = write!(text, "{byte:02x}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, DistinguishedName, DnType, DnValue, KeyPair};

    use super::*;

    #[test]
    fn a_subject_is_written_as_java_writes_it() {
        let mut params = CertificateParams::default();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::OrganizationName, "Shop, Inc");
        params.distinguished_name.push(DnType::CommonName, "ann");
        let email = DnType::CustomDnType(vec![1, 2, 840, 113_549, 1, 9, 1]);
        params.distinguished_name.push(email, DnValue::Ia5String("a@b".try_into().unwrap()));
        let certificate = params.self_signed(&KeyPair::generate().unwrap()).unwrap();
        let user = PrincipalRules(vec![Rule::Default]).user(certificate.der()).unwrap();
        assert_eq!(user, r"1.2.840.113549.1.9.1=#1603614062,CN=ann,O=Shop\, Inc");
    }

    #[test]
    fn the_first_rule_that_fits_the_whole_subject_decides() {
        let rules: PrincipalRules = r"RULE:^CN=(.*?),OU=a\/b$/$1_x/U, RULE:CN=([^,]*),OU=(.*)/$1@$2/".parse().unwrap();
        assert_eq!(rules.apply("CN=ann,OU=a/b").as_deref(), Some("ANN_X"));
        assert_eq!(rules.apply("CN=ann,OU=Shop").as_deref(), Some("ann@Shop"));
        assert_eq!(rules.apply("O=x,CN=ann,OU=Shop"), None);
        assert!("RULE:(/x/".parse::<PrincipalRules>().is_err() && "CN=x".parse::<PrincipalRules>().is_err());
    }
}
