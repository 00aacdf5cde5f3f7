//! From a message to a frame without copying stored records.

use std::sync::LazyLock;

use bytes::{Buf, BufMut, BytesMut};
use kafka_protocol::protocol::Encodable;
use uuid::Uuid;

use crate::broker::Payload;
use crate::disk::FileSlice;

/// Stands in a response for records that are sent from a file. It never leaves the process, so no client can forge it.
pub static FILE_PLACEHOLDER: LazyLock<[u8; 16]> = LazyLock::new(|| Uuid::new_v4().into_bytes());

/// What the connection does once a request is carried out.
pub enum Reply {
    /// Sends these pieces, which make one frame or none.
    Send(Vec<Payload>),
    Close(String),
    SendAndClose(Vec<Payload>, String),
}

impl Reply {
    /// What to send, and then why to close the connection.
    pub fn into_parts(self) -> (Vec<Payload>, Option<String>) {
        match self {
            Self::Send(pieces) => (pieces, None),
            Self::Close(reason) => (Vec::new(), Some(reason)),
            Self::SendAndClose(pieces, reason) => (pieces, Some(reason)),
        }
    }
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

/// The length that goes before a field of bytes, or a list.
pub fn encode_length(length: usize, flexible: bool) -> Vec<u8> {
    let mut encoded = Vec::new();
    if flexible {
        crate::batch::put_unsigned_varint(&mut encoded, length as u64 + 1);
    } else {
        encoded.put_i32(length as i32);
    }
    encoded
}

/// Writes a response in the layout that came before `version`, which added the throttle time as its first field.
pub fn encode_without_throttle_time(
    response: &impl Encodable,
    body: &mut BytesMut,
    version: i16,
) -> anyhow::Result<()> {
    let mut newer = BytesMut::new();
    response.encode(&mut newer, version)?;
    body.put_slice(&newer[size_of::<i32>()..]);
    Ok(())
}
