//! Splits input into lines without copying each one.

use std::io::{self, ErrorKind, Read};

const READ_BYTES: usize = 256 << 10;
/// Room for the largest request that a broker takes by default, in base64.
const MAX_LINE_BYTES: usize = 256 << 20;

/// Drops a byte-order mark, and turns the UTF-16 that Windows tools write into UTF-8. Other bytes pass unchanged.
pub fn decoded<R: Read>(input: R) -> encoding_rs_io::DecodeReaderBytes<R, Vec<u8>> {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Yields the input in pieces that hold whole lines, each as soon as it has arrived.
pub struct Chunks<R> {
    input: R,
    buffer: Box<[u8]>,
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    ended: bool,
}

impl<R: Read> Chunks<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: vec![0; READ_BYTES].into(), partial: Vec::new(), ended: false }
    }

    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        while !self.ended {
            let arrived = match self.input.read(&mut self.buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                count => &self.buffer[..count?],
            };
            self.ended = arrived.is_empty();
            if let Some(last) = memchr::memrchr(b'\n', arrived) {
                let mut chunk = std::mem::replace(&mut self.partial, arrived[last + 1..].to_vec());
                chunk.extend_from_slice(&arrived[..=last]);
                return Ok(Some(chunk));
            }
            if self.partial.len() + arrived.len() > MAX_LINE_BYTES {
                return Err(io::Error::other(format!("a line is longer than {} MiB", MAX_LINE_BYTES >> 20)));
            }
            self.partial.extend_from_slice(arrived);
        }
        Ok(Some(std::mem::take(&mut self.partial)).filter(|rest| !rest.is_empty()))
    }
}

impl<R: Read> Iterator for Chunks<R> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// A chunk's lines, without their LF or CRLF.
pub fn lines(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let line = match memchr::memchr(b'\n', chunk) {
            Some(end) => &chunk.split_off(..=end)?[..end],
            None if chunk.is_empty() => return None,
            None => std::mem::take(&mut chunk),
        };
        Some(line.strip_suffix(b"\r").unwrap_or(line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_lines(input: impl Read) -> Vec<Vec<u8>> {
        let chunks = Chunks::new(decoded(input)).map(Result::unwrap);
        chunks.flat_map(|chunk| lines(&chunk).map(<[u8]>::to_vec).collect::<Vec<_>>()).collect()
    }

    #[test]
    fn lines_are_the_same_wherever_reads_end() {
        let input = b"\xef\xbb\xbfone\r\n\nt\xffo\nlast";
        for cut in 0..input.len() {
            assert_eq!(all_lines(input[..cut].chain(&input[cut..])), [&b"one"[..], b"", b"t\xffo", b"last"]);
        }
    }

    #[test]
    fn utf16_becomes_utf8() {
        let input: Vec<u8> = "\u{feff}größe\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(all_lines(&input[..]), ["größe".as_bytes()]);
    }
}
