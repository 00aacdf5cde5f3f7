//! Java's login configuration, as in `sasl.jaas.config` and in a JAAS file.

use std::collections::BTreeMap;
use std::iter::Peekable;

/// `class required name="value" ...;`
#[derive(Clone)]
pub struct LoginModule {
    pub class: String,
    pub options: BTreeMap<String, String>,
}

/// It never quotes the text, which holds passwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}. A login module is written as: some.LoginModule required name=\"value\";")]
pub struct JaasError(&'static str);

#[derive(PartialEq)]
enum Token {
    Text(String),
    Mark(char),
}

type Tokens = Peekable<std::vec::IntoIter<Token>>;

/// The value of `sasl.jaas.config`.
pub fn parse(text: &str) -> Result<Vec<LoginModule>, JaasError> {
    let mut tokens = tokenize(text)?;
    let modules = modules(&mut tokens)?;
    if modules.is_empty() || tokens.next().is_some() { Err(JaasError("a class name")) } else { Ok(modules) }
}

/// The sections of a file, such as `KafkaServer { ... };`.
pub fn parse_file(text: &str) -> Result<BTreeMap<String, Vec<LoginModule>>, JaasError> {
    let (mut tokens, mut sections) = (tokenize(text)?, BTreeMap::new());
    while tokens.peek().is_some() {
        let name = next_text(&mut tokens, "the name of a section")?;
        expect(&mut tokens, '{', "{ after the name of a section")?;
        sections.insert(name, modules(&mut tokens)?);
        expect(&mut tokens, '}', "} at the end of a section")?;
        tokens.next_if_eq(&Token::Mark(';'));
    }
    Ok(sections)
}

fn modules(tokens: &mut Tokens) -> Result<Vec<LoginModule>, JaasError> {
    let mut modules = Vec::new();
    while let Some(Token::Text(_)) = tokens.peek() {
        const FLAG: &str = "required, requisite, sufficient or optional after the class name";
        let class = next_text(tokens, "a class name")?;
        if !["required", "requisite", "sufficient", "optional"].contains(&&*next_text(tokens, FLAG)?.to_lowercase()) {
            return Err(JaasError(FLAG));
        }
        let mut options = BTreeMap::new();
        while tokens.next_if_eq(&Token::Mark(';')).is_none() {
            let name = next_text(tokens, "; after the last option")?;
            expect(tokens, '=', "= after the name of an option")?;
            options.insert(name, next_text(tokens, "a value after =")?);
        }
        modules.push(LoginModule { class, options });
    }
    Ok(modules)
}

fn next_text(tokens: &mut Tokens, expected: &'static str) -> Result<String, JaasError> {
    match tokens.next() {
        Some(Token::Text(text)) => Ok(text),
        _ => Err(JaasError(expected)),
    }
}

fn expect(tokens: &mut Tokens, mark: char, expected: &'static str) -> Result<(), JaasError> {
    tokens.next_if_eq(&Token::Mark(mark)).map(drop).ok_or(JaasError(expected))
}

fn tokenize(mut text: &str) -> Result<Tokens, JaasError> {
    const MARKS: [char; 4] = ['=', ';', '{', '}'];
    const QUOTES: [char; 2] = ['"', '\''];
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let rest = &text[first.len_utf8()..];
        // A lone backslash is left over where a property's continued lines were pasted into a compose file.
        text = if first.is_whitespace() || first == '\\' {
            rest
        } else if let Some(comment) = text.strip_prefix("//") {
            comment.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(comment) = text.strip_prefix("/*") {
            comment.split_once("*/").ok_or(JaasError("*/ at the end of a comment"))?.1
        } else if MARKS.contains(&first) {
            tokens.push(Token::Mark(first));
            rest
        } else if QUOTES.contains(&first) {
            let (value, after) = unquote(rest, first).ok_or(JaasError("a closing quote"))?;
            tokens.push(Token::Text(value));
            after
        } else {
            let ends_word = |next: char| next.is_whitespace() || MARKS.contains(&next) || QUOTES.contains(&next);
            let (word, after) = text.split_at(text.find(ends_word).unwrap_or(text.len()));
            tokens.push(Token::Text(word.into()));
            after
        };
    }
    Ok(tokens.into_iter().peekable())
}

/// The text up to the closing quote, and what follows it.
fn unquote(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut value, mut characters) = (String::new(), text.chars());
    loop {
        value.push(match characters.next()? {
            character if character == quote => return Some((value, characters.as_str())),
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            character => character,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_may_have_comments_and_any_quoting() {
        let text = "// users\r\nKafkaServer {\r\n a.Plain REQUIRED /* x */ user_ann=\"a;\\\"b//\" user_bo = 'c' \\ user_cy=d-1;\r\n};\
                    Client { b.Other optional; };";
        let sections = parse_file(text).unwrap();
        let options: Vec<_> = sections["KafkaServer"][0].options.iter().map(|(k, v)| format!("{k} {v}")).collect();
        assert_eq!(options, ["user_ann a;\"b//", "user_bo c", "user_cy d-1"]);
        assert_eq!(sections["Client"][0].class, "b.Other");
    }

    #[test]
    fn a_mistake_is_named_without_the_password() {
        let error = |text| parse(text).err().map(|JaasError(expected)| expected);
        assert_eq!(error("a.Plain required password=\"secret\""), Some("; after the last option"));
        assert_eq!(error("a.Plain required password=\"secret;"), Some("a closing quote"));
        assert_eq!(error(""), Some("a class name"));
    }
}
