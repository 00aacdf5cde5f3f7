//! Kafka's v2 record batches: reading, checking and building them.
//!
//! Records are scanned in place, so a produced batch is stored and served as the bytes that arrived.

mod build;
mod codec;
mod header;
mod lz4;
mod marker;
mod record;
#[cfg(test)]
mod tests;
mod validate;
mod varint;

use std::borrow::Cow;

use bytes::Bytes;

pub use build::Builder;
pub use codec::{Codec, MAX_DECOMPRESSED_BYTES};
pub use header::{Attributes, HEADER_BYTES, Header};
pub use record::{Record, RecordHeaders, Records};
pub use validate::{MAX_REPORTED_FAULTS, RecordFault, RecordRule};
pub use varint::put_unsigned as put_unsigned_varint;

/// The timestamp of a record that has none.
pub const NO_TIMESTAMP: i64 = -1;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BatchError {
    #[error("the bytes end before the record batch does")]
    Truncated,
    #[error("a partition takes exactly one batch in a request")]
    SeveralBatches,
    #[error("the record batch is corrupt: {0}")]
    Corrupt(&'static str),
    #[error("the record batch has format version {0}; only version 2 (Kafka 0.11 and later) is accepted")]
    OldFormat(i8),
    #[error("the record batch is not valid: {0}")]
    Invalid(&'static str),
    #[error("the record batch names compression codec {0}, which does not exist")]
    UnknownCodec(i16),
    #[error("the records cannot be decompressed as {codec}: {cause}")]
    Undecodable { codec: Codec, cause: String },
    #[error("the records decompress to more than {MAX_DECOMPRESSED_BYTES} bytes; send smaller batches")]
    DecompressesTooLarge,
    #[error("the record batch is {size} bytes, over the topic's max.message.bytes of {limit}; send less or raise it")]
    TooLarge { size: usize, limit: i32 },
    #[error("the record batch is {size} bytes, over the topic's segment.bytes of {limit}; send less or raise it")]
    LargerThanSegment { size: usize, limit: i32 },
    /// Never empty.
    #[error("{} of the batch's records were refused; record {}: {}", .0.len(), .0[0].index, .0[0].rule)]
    Records(Vec<RecordFault>),
}

/// One batch: its fixed header, and its records as they are stored, compressed or not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The base offset and leader epoch lie outside the CRC, so they may be set freely.
    pub header: Header,
    pub body: Bytes,
}

impl Batch {
    /// Takes the first batch off `bytes` and checks its CRC. On an error `bytes` is unchanged.
    pub fn take(bytes: &mut Bytes) -> Result<Self, BatchError> {
        let header = Header::parse(bytes)?;
        header.verify(bytes)?;
        Ok(Self { header, body: bytes.split_to(header.size()).slice(HEADER_BYTES..) })
    }

    /// Completes `header` with the length and CRC that go with `body`.
    fn seal(mut header: Header, body: Bytes) -> Self {
        header.set_size(HEADER_BYTES + body.len());
        header.crc = header.checksum(&body);
        Self { header, body }
    }

    pub fn size(&self) -> usize {
        self.header.size()
    }

    /// The whole batch in one buffer.
    pub fn to_vec(&self) -> Vec<u8> {
        [&self.header.encode()[..], &self.body].concat()
    }

    /// The records, decompressed if need be.
    pub fn contents(&self) -> Result<Contents<'_>, BatchError> {
        self.contents_within(MAX_DECOMPRESSED_BYTES)
    }

    pub fn contents_within(&self, max_bytes: usize) -> Result<Contents<'_>, BatchError> {
        Ok(Contents { header: &self.header, bytes: self.header.attributes.codec()?.decompress(&self.body, max_bytes)? })
    }
}

/// A batch's records, uncompressed.
pub struct Contents<'a> {
    header: &'a Header,
    bytes: Cow<'a, [u8]>,
}

impl Contents<'_> {
    pub fn records(&self) -> Records<'_> {
        Records::new(self.header, &self.bytes)
    }
}
