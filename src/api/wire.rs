//! From a frame to a message within bounded memory, and from a message to a frame without copying stored records.

use std::ops::Range;
use std::sync::LazyLock;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use kafka_protocol::protocol::buf::{ByteBuf, NotEnoughBytesError};
use uuid::Uuid;

use crate::broker::Payload;
use crate::disk::FileSlice;

/// The most values that one request may hold. A Fetch of 100,000 partitions has about 700,000.
pub const MAX_FIELDS: usize = 1_000_000;

/// Stands in a response for records that are sent from a file. It never leaves the process, so no client can forge it.
pub static FILE_PLACEHOLDER: LazyLock<[u8; 16]> = LazyLock::new(|| Uuid::new_v4().into_bytes());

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

/// What the connection does once a request is carried out.
pub enum Reply {
    /// Sends these pieces, which make one frame or none.
    Send(Vec<Payload>),
    Close(String),
}

/// Makes a frame of `message`, which starts with room for its size, putting each file where its placeholder is.
pub fn frame(mut message: BytesMut, files: Vec<FileSlice>, flexible: bool) -> Vec<Payload> {
    let placeholder_length_bytes = if flexible { 1 } else { size_of::<i32>() };
    let lengths: Vec<_> = files.iter().map(|file| encode_length(file.len(), flexible)).collect();
    let added: usize = files.iter().zip(&lengths).map(|(file, length)| file.len() + length.len()).sum();
    let removed = files.len() * (FILE_PLACEHOLDER.len() + placeholder_length_bytes);
    let size = message.len() - size_of::<i32>() + added - removed;
    (&mut message[..]).put_i32(size as i32);

    let mut message = message.freeze();
    let mut pieces = Vec::with_capacity(3 * files.len() + 1);
    for (file, length) in files.into_iter().zip(lengths) {
        let position = memchr::memmem::find(&message, &*FILE_PLACEHOLDER).expect("each file has a placeholder");
        pieces.push(Payload::Memory(message.slice(..position - placeholder_length_bytes)));
        pieces.extend([Payload::Memory(length.into()), Payload::File(file)]);
        message.advance(position + FILE_PLACEHOLDER.len());
    }
    pieces.extend((!message.is_empty()).then_some(Payload::Memory(message)));
    pieces
}

/// The length that goes before a field of bytes.
fn encode_length(length: usize, flexible: bool) -> Vec<u8> {
    let mut encoded = Vec::new();
    if flexible {
        crate::batch::put_unsigned_varint(&mut encoded, length as u64 + 1);
    } else {
        encoded.put_i32(length as i32);
    }
    encoded
}
