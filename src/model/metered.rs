//! Decoding a client's bytes within bounded memory.

use std::ops::Range;

use bytes::{Buf, Bytes};
use kafka_protocol::protocol::buf::{ByteBuf, NotEnoughBytesError};

/// The most values that one request may hold. A Fetch of 50,000 partitions has about 350,000.
pub const MAX_FIELDS: usize = 400_000;

/// A frame that seems to end after [`MAX_FIELDS`] reads.
///
/// An array item of one byte can decode to a hundred, and the message crate reserves room for as many items as there
/// are bytes remaining, so the frame's size alone is no bound on memory.
pub struct Metered {
    bytes: Bytes,
    fields_left: usize,
}

impl Metered {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, fields_left: MAX_FIELDS }
    }

    /// The same bytes from here on, with a limit of their own.
    pub fn rest(&self, max_fields: usize) -> Self {
        Self { bytes: self.bytes.clone(), fields_left: max_fields }
    }

    /// Whether the limit, and not the frame's end, is what decoding would run into.
    pub fn is_limiting(&self) -> bool {
        self.fields_left < self.bytes.len()
    }
}

impl Buf for Metered {
    fn remaining(&self) -> usize {
        self.bytes.len().min(self.fields_left)
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes[..self.remaining()]
    }

    fn advance(&mut self, count: usize) {
        self.fields_left = self.fields_left.saturating_sub(1);
        self.bytes.advance(count);
    }
}

/// Strings and records are shared with the frame and take no memory, so only its real end limits their length.
impl ByteBuf for Metered {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.get_bytes(size)
    }

    fn try_get_bytes(&mut self, size: usize) -> Result<Bytes, NotEnoughBytesError> {
        self.bytes.try_get_bytes(size)
    }
}
