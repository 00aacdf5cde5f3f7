use std::fmt;

/// Shows a client's text in a message: quoted, with control characters escaped, and cut if very long.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_BYTES: usize = 300;
        let shown = &self.0[..self.0.floor_char_boundary(MAX_BYTES)];
        let ellipsis = if shown.len() < self.0.len() { "..." } else { "" };
        write!(formatter, "'{}{ellipsis}'", shown.escape_debug())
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
    fn long_text_is_cut_between_characters() {
        assert_eq!(Quoted(&format!("a{}", "é".repeat(200))).to_string(), format!("'a{}...'", "é".repeat(149)));
    }
}
