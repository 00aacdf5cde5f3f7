use bytes::{Buf, BufMut};
use crc_fast::{CrcAlgorithm, Digest};

use super::{BatchError, Codec, NO_TIMESTAMP};
use crate::model::Producer;

pub const HEADER_BYTES: usize = 61;
/// The base offset and the length field, which the length does not count.
const PREFIX_BYTES: usize = 12;
/// Every format has its version here, and is at least `OLDEST_FORMAT_BYTES` long.
const MAGIC_POSITION: usize = 16;
const OLDEST_FORMAT_BYTES: usize = 26;
const MAGIC: i8 = 2;
const CHECKSUMMED_FROM: usize = 21;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub i16);

impl Attributes {
    const CODEC: i16 = 0x07;
    pub const LOG_APPEND_TIME: Self = Self(0x08);
    pub const TRANSACTIONAL: Self = Self(0x10);
    pub const CONTROL: Self = Self(0x20);
    /// Set by compaction: the base timestamp is when the batch's tombstones or marker may go.
    pub const DELETE_HORIZON: Self = Self(0x40);

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    pub fn with(self, flag: Self, set: bool) -> Self {
        Self(if set { self.0 | flag.0 } else { self.0 & !flag.0 })
    }

    pub fn codec(self) -> Result<Codec, BatchError> {
        Codec::from_id(self.0 & Self::CODEC)
    }

    pub fn with_codec(self, codec: Codec) -> Self {
        Self(self.0 & !Self::CODEC | codec as i16)
    }
}

/// The fixed part of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub base_offset: i64,
    /// The bytes that follow this field.
    pub length: i32,
    pub leader_epoch: i32,
    pub crc: u32,
    pub attributes: Attributes,
    pub last_offset_delta: i32,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub record_count: i32,
}

/// An uncompressed batch with no records and no producer.
impl Default for Header {
    fn default() -> Self {
        Self {
            base_offset: 0,
            length: (HEADER_BYTES - PREFIX_BYTES) as i32,
            leader_epoch: 0,
            crc: 0,
            attributes: Attributes::default(),
            last_offset_delta: -1,
            base_timestamp: NO_TIMESTAMP,
            max_timestamp: NO_TIMESTAMP,
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            record_count: 0,
        }
    }
}

impl Header {
    /// Reads the header at the start of `bytes`, which need not hold the rest of the batch.
    pub fn parse(mut bytes: &[u8]) -> Result<Self, BatchError> {
        let magic = *bytes.get(MAGIC_POSITION).ok_or(BatchError::Truncated)? as i8;
        let available = bytes.len();
        let (base_offset, length) = (bytes.get_i64(), bytes.get_i32());
        let size = i64::from(length) + PREFIX_BYTES as i64;
        match magic {
            _ if size < OLDEST_FORMAT_BYTES as i64 => return Err(BatchError::Corrupt("its length is too small")),
            0 | 1 => return Err(BatchError::OldFormat(magic)),
            MAGIC if size < HEADER_BYTES as i64 => return Err(BatchError::Corrupt("its length is too small")),
            MAGIC if available < HEADER_BYTES => return Err(BatchError::Truncated),
            MAGIC => {}
            _ => return Err(BatchError::Corrupt("its format version does not exist")),
        }
        let leader_epoch = bytes.get_i32();
        bytes.advance(size_of_val(&magic));
        Ok(Self {
            base_offset,
            length,
            leader_epoch,
            crc: bytes.get_u32(),
            attributes: Attributes(bytes.get_i16()),
            last_offset_delta: bytes.get_i32(),
            base_timestamp: bytes.get_i64(),
            max_timestamp: bytes.get_i64(),
            producer_id: bytes.get_i64(),
            producer_epoch: bytes.get_i16(),
            base_sequence: bytes.get_i32(),
            record_count: bytes.get_i32(),
        })
    }

    pub fn encode(&self) -> [u8; HEADER_BYTES] {
        let mut encoded = [0; HEADER_BYTES];
        let mut rest = &mut encoded[..];
        rest.put_i64(self.base_offset);
        rest.put_i32(self.length);
        rest.put_i32(self.leader_epoch);
        rest.put_i8(MAGIC);
        rest.put_u32(self.crc);
        rest.put_i16(self.attributes.0);
        rest.put_i32(self.last_offset_delta);
        rest.put_i64(self.base_timestamp);
        rest.put_i64(self.max_timestamp);
        rest.put_i64(self.producer_id);
        rest.put_i16(self.producer_epoch);
        rest.put_i32(self.base_sequence);
        rest.put_i32(self.record_count);
        encoded
    }

    /// Checks that `bytes`, which start with this header, hold the whole batch, and that it matches its CRC.
    pub fn verify(&self, bytes: &[u8]) -> Result<(), BatchError> {
        let covered = bytes.get(CHECKSUMMED_FROM..self.size()).ok_or(BatchError::Truncated)?;
        if crc_fast::crc32_iscsi(covered) == self.crc {
            Ok(())
        } else {
            Err(BatchError::Corrupt("its CRC does not match its bytes"))
        }
    }

    pub(super) fn checksum(&self, body: &[u8]) -> u32 {
        let mut digest = Digest::new(CrcAlgorithm::Crc32Iscsi);
        digest.update(&self.encode()[CHECKSUMMED_FROM..]);
        digest.update(body);
        digest.finalize() as u32
    }

    /// The bytes of the whole batch.
    pub fn size(&self) -> usize {
        PREFIX_BYTES + self.length as usize
    }

    pub(super) fn set_size(&mut self, size: usize) {
        self.length = (size - PREFIX_BYTES) as i32;
    }

    // Damaged files and odd clients can put anything in these fields, so the sums must not overflow.
    pub fn last_offset(&self) -> i64 {
        self.base_offset.wrapping_add(self.last_offset_delta.into())
    }

    pub fn next_offset(&self) -> i64 {
        self.last_offset().wrapping_add(1)
    }

    /// Sequences wrap from `i32::MAX` to 0.
    pub fn last_sequence(&self) -> i32 {
        self.base_sequence.wrapping_add(self.last_offset_delta) & i32::MAX
    }

    pub fn producer(&self) -> Option<Producer> {
        (self.producer_id >= 0).then_some(Producer { id: self.producer_id, epoch: self.producer_epoch })
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes.has(Attributes::TRANSACTIONAL)
    }

    pub fn is_control(&self) -> bool {
        self.attributes.has(Attributes::CONTROL)
    }

    /// When compaction may drop this batch's tombstones or marker, if it has decided.
    pub fn delete_horizon_ms(&self) -> Option<i64> {
        self.attributes.has(Attributes::DELETE_HORIZON).then_some(self.base_timestamp)
    }
}
