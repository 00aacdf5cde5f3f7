use std::borrow::Cow;
use std::fmt;

/// Shows a client's text in a message: quoted, with control characters escaped, and cut if very long.
pub struct Quoted<'a>(pub &'a str);

/// Like [`Quoted`], for a command that somebody may paste into a shell.
pub struct ShellWord<'a>(pub &'a str);

/// What is shown of a text, and what follows it.
fn cut(text: &str) -> (&str, &str) {
    const MAX_BYTES: usize = 300;
    let shown = &text[..text.floor_char_boundary(MAX_BYTES)];
    (shown, if shown.len() < text.len() { "..." } else { "" })
}

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, ellipsis) = cut(self.0);
        write!(formatter, "'{}{ellipsis}'", shown.escape_debug())
    }
}

impl fmt::Display for ShellWord<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, ellipsis) = cut(self.0);
        if shown.chars().all(|character| r#"'"\"#.contains(character) || character.escape_debug().len() == 1) {
            return write!(formatter, "'{}{ellipsis}'", shown.replace('\'', r"'\''"));
        }
        // No quote is left in it, so it stays one word even in a shell that lacks this form.
        write!(formatter, "$'{}{ellipsis}'", shown.as_bytes().escape_ascii().to_string().replace(r"\'", r"\x27"))
    }
}

/// Whether it is a control character, or changes the direction of the text around it.
pub fn steers_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same JSON, with escapes also for the characters that JSON allows in a string but a terminal obeys.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    let (mut inert, mut done) = (String::new(), 0);
    for (place, character) in json.char_indices().filter(|(_, it)| *it >= '\x7f' && steers_terminal(*it)) {
        inert.extend([&json[done..place], &format!("\\u{:04x}", u32::from(character))]);
        done = place + character.len_utf8();
    }
    if done == 0 { json.into() } else { (inert + &json[done..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_start_a_line_or_steer_a_terminal() {
        assert_eq!(Quoted("a\n\x1b[2Jé").to_string(), r"'a\n\u{1b}[2Jé'");
    }

    #[test]
    fn a_shell_word_cannot_end_its_quotes() {
        let words = ["x'; rm #", r"CN=a\,b", "a\n'$(b)"].map(|text| ShellWord(text).to_string());
        assert_eq!(words, [r"'x'\''; rm #'", r"'CN=a\,b'", r"$'a\n\x27$(b)'"]);
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(Quoted(&format!("a{}", "é".repeat(200))).to_string(), format!("'a{}...'", "é".repeat(149)));
    }
}
