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
