//! Writes and reads v2 record batches. It shares no code with the broker, and writes whatever its fields say.

use std::io::{Read, Write};

use bytes::{Buf, BufMut};

use super::*;

const XERIAL_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
/// The base offset and the length field, which the length does not count.
const PREFIX_BYTES: usize = 12;
/// The CRC covers everything from here on.
const ATTRIBUTES_POSITION: usize = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Uncompressed,
    Gzip,
    /// In xerial's framing, as Java writes it.
    Snappy,
    Lz4,
    Zstd,
}

impl Codec {
    /// In the order of their ids.
    pub const ALL: [Self; 5] = [Self::Uncompressed, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    pub fn compress(self, plain: &[u8]) -> Vec<u8> {
        match self {
            Self::Uncompressed => plain.to_vec(),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Self::Snappy => plain.chunks(32 * 1024).fold(XERIAL_HEADER.to_vec(), |mut framed, chunk| {
                let block = snap::raw::Encoder::new().compress_vec(chunk).unwrap();
                framed.put_i32(block.len() as i32);
                framed.put_slice(&block);
                framed
            }),
            Self::Lz4 => {
                let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
            Self::Zstd => zstd::encode_all(plain, 1).unwrap(),
        }
    }

    fn decompress(self, body: &[u8]) -> Vec<u8> {
        let read_all = |reader: &mut dyn Read| {
            let mut plain = Vec::new();
            reader.read_to_end(&mut plain).unwrap();
            plain
        };
        let unsnap = |block: &[u8]| snap::raw::Decoder::new().decompress_vec(block).unwrap();
        match (self, body.strip_prefix(XERIAL_HEADER)) {
            (Self::Uncompressed, _) => body.to_vec(),
            (Self::Gzip, _) => read_all(&mut flate2::read::GzDecoder::new(body)),
            (Self::Snappy, None) => unsnap(body),
            (Self::Snappy, Some(mut blocks)) => {
                let mut plain = Vec::new();
                while blocks.has_remaining() {
                    let length = blocks.get_i32() as usize;
                    plain.extend(unsnap(&blocks.copy_to_bytes(length)));
                }
                plain
            }
            (Self::Lz4, _) => read_all(&mut lz4_flex::frame::FrameDecoder::new(body)),
            (Self::Zstd, _) => zstd::decode_all(body).unwrap(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub offset: i64,
    /// As the producer wrote it, even in a batch that the broker has stamped.
    pub timestamp: i64,
    pub key: Option<Bytes>,
    pub value: Option<Bytes>,
    pub headers: Vec<(Bytes, Option<Bytes>)>,
}

impl Record {
    pub fn new(value: impl AsRef<[u8]>) -> Self {
        let value = Some(Bytes::copy_from_slice(value.as_ref()));
        Self { offset: 0, timestamp: now_ms(), key: None, value, headers: Vec::new() }
    }

    pub fn tombstone(key: impl AsRef<[u8]>) -> Self {
        Self { value: None, ..Self::new("").key(key) }
    }

    pub fn key(self, key: impl AsRef<[u8]>) -> Self {
        Self { key: Some(Bytes::copy_from_slice(key.as_ref())), ..self }
    }

    pub fn at(self, timestamp: i64) -> Self {
        Self { timestamp, ..self }
    }

    /// The value as text; empty for a tombstone.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.value.as_deref().unwrap_or_default()).into_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub base_offset: i64,
    pub leader_epoch: i32,
    pub magic: i8,
    pub codec: Codec,
    /// The attributes other than the codec.
    pub flags: i16,
    pub last_offset_delta: i32,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub count: i32,
    pub records: Vec<Record>,
}

impl Batch {
    pub const LOG_APPEND_TIME: i16 = 0x08;
    pub const TRANSACTIONAL: i16 = 0x10;
    pub const CONTROL: i16 = 0x20;

    /// A valid batch of keyless records.
    pub fn of(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::new(values.into_iter().map(Record::new))
    }

    /// A valid batch. Change its fields to break it.
    pub fn new(records: impl IntoIterator<Item = Record>) -> Self {
        let records: Vec<_> =
            records.into_iter().zip(0..).map(|(record, offset)| Record { offset, ..record }).collect();
        Self {
            base_offset: 0,
            leader_epoch: -1,
            magic: 2,
            codec: Codec::Uncompressed,
            flags: 0,
            last_offset_delta: records.len() as i32 - 1,
            base_timestamp: records.first().map_or(-1, |record| record.timestamp),
            max_timestamp: records.iter().map(|record| record.timestamp).max().unwrap_or(-1),
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            count: records.len() as i32,
            records,
        }
    }

    pub fn compressed(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    pub fn producer(self, producer_id: i64, producer_epoch: i16, base_sequence: i32) -> Self {
        Self { producer_id, producer_epoch, base_sequence, ..self }
    }

    pub fn flagged(self, flags: i16) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    pub fn encode(&self) -> Bytes {
        self.encode_around(&self.codec.compress(&self.plain_records()))
    }

    /// The records before compression.
    pub fn plain_records(&self) -> Vec<u8> {
        let mut plain = Vec::new();
        for record in &self.records {
            let mut fields = vec![0];
            put_varint(&mut fields, record.timestamp.wrapping_sub(self.base_timestamp));
            put_varint(&mut fields, record.offset - self.base_offset);
            put_field(&mut fields, record.key.as_deref());
            put_field(&mut fields, record.value.as_deref());
            put_varint(&mut fields, record.headers.len() as i64);
            for (key, value) in &record.headers {
                put_field(&mut fields, Some(key));
                put_field(&mut fields, value.as_deref());
            }
            put_field(&mut plain, Some(&fields));
        }
        plain
    }

    /// This batch's header, with a true length and CRC, in front of any bytes.
    pub fn encode_around(&self, body: &[u8]) -> Bytes {
        let mut checked = Vec::new();
        checked.put_i16(self.flags | self.codec as i16);
        checked.put_i32(self.last_offset_delta);
        checked.put_i64(self.base_timestamp);
        checked.put_i64(self.max_timestamp);
        checked.put_i64(self.producer_id);
        checked.put_i16(self.producer_epoch);
        checked.put_i32(self.base_sequence);
        checked.put_i32(self.count);
        checked.put_slice(body);

        let mut batch = Vec::new();
        batch.put_i64(self.base_offset);
        batch.put_i32((ATTRIBUTES_POSITION - PREFIX_BYTES + checked.len()) as i32);
        batch.put_i32(self.leader_epoch);
        batch.put_i8(self.magic);
        batch.put_u32(crc_fast::crc32_iscsi(&checked));
        batch.put_slice(&checked);
        batch.into()
    }

    /// Reads and checks the whole batches of a fetch. Like a client, it ignores a fragment at the end.
    pub fn decode_all(mut bytes: &[u8]) -> Vec<Self> {
        let mut batches = Vec::new();
        while let Some(mut length) = bytes.get(8..PREFIX_BYTES)
            && let Some(batch) = bytes.split_off(..PREFIX_BYTES + length.get_i32() as usize)
        {
            batches.push(Self::decode(batch));
        }
        batches
    }

    fn decode(mut bytes: &[u8]) -> Self {
        let (base_offset, _length, leader_epoch) = (bytes.get_i64(), bytes.get_i32(), bytes.get_i32());
        let (magic, crc) = (bytes.get_i8(), bytes.get_u32());
        assert_eq!(crc, crc_fast::crc32_iscsi(bytes), "the batch at offset {base_offset} has a wrong CRC");
        let attributes = bytes.get_i16();
        let mut batch = Self {
            base_offset,
            leader_epoch,
            magic,
            codec: Codec::ALL[attributes as usize & 7],
            flags: attributes & !7,
            last_offset_delta: bytes.get_i32(),
            base_timestamp: bytes.get_i64(),
            max_timestamp: bytes.get_i64(),
            producer_id: bytes.get_i64(),
            producer_epoch: bytes.get_i16(),
            base_sequence: bytes.get_i32(),
            count: bytes.get_i32(),
            records: Vec::new(),
        };
        let mut plain = Bytes::from(batch.codec.decompress(bytes));
        for _ in 0..batch.count {
            let fields = &mut get_field(&mut plain).unwrap();
            let _attributes = fields.get_i8();
            batch.records.push(Record {
                timestamp: batch.base_timestamp.wrapping_add(get_varint(fields)),
                offset: base_offset + get_varint(fields),
                key: get_field(fields),
                value: get_field(fields),
                headers: (0..get_varint(fields)).map(|_| (get_field(fields).unwrap(), get_field(fields))).collect(),
            });
        }
        assert!(plain.is_empty(), "the batch at offset {base_offset} has more records than it counts");
        batch
    }
}

fn put_varint(bytes: &mut Vec<u8>, value: i64) {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
}

fn get_varint(bytes: &mut Bytes) -> i64 {
    let mut zigzag = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.get_u8();
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}

fn put_field(bytes: &mut Vec<u8>, field: Option<&[u8]>) {
    put_varint(bytes, field.map_or(-1, |field| field.len() as i64));
    bytes.put_slice(field.unwrap_or_default());
}

fn get_field(bytes: &mut Bytes) -> Option<Bytes> {
    usize::try_from(get_varint(bytes)).ok().map(|length| bytes.split_to(length))
}
