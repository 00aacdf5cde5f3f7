use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::io::{self, Read, Write};

use bytes::{Buf, BufMut};
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::{BatchError, lz4};

/// The most that one batch may decompress to.
pub const MAX_DECOMPRESSED_BYTES: usize = 100 << 20;
const SMALL_OUTPUT_BYTES: usize = 2 << 20;

pub(super) const TYPICAL_RATIO: usize = 4;

/// Java wraps snappy blocks in this framing: a magic, two versions, then each block behind its length.
const SNAPPY_FRAME_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const SNAPPY_MAGIC_BYTES: usize = 8;
const SNAPPY_BLOCK_BYTES: usize = 32 << 10;

thread_local! {
    /// Making a context costs more than decompressing a typical batch.
    static ZSTD_CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    None = 0,
    Gzip = 1,
    Snappy = 2,
    Lz4 = 3,
    Zstd = 4,
}

impl Codec {
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    pub(super) fn from_id(id: i16) -> Result<Self, BatchError> {
        Self::ALL.get(id as usize).copied().ok_or(BatchError::UnknownCodec(id))
    }

    pub(super) fn decompress(self, input: &[u8], max_bytes: usize) -> Result<Cow<'_, [u8]>, BatchError> {
        let output = match self {
            Self::None => return Ok(Cow::Borrowed(input)),
            Self::Gzip => read_capped(flate2::bufread::MultiGzDecoder::new(input), input.len(), max_bytes),
            Self::Snappy => decompress_snappy(input, max_bytes),
            Self::Lz4 => lz4::decompress(input, max_bytes),
            Self::Zstd => decompress_zstd(input, max_bytes),
        };
        output.map(Cow::Owned).map_err(|error| match error.kind() {
            io::ErrorKind::QuotaExceeded => BatchError::DecompressesTooLarge,
            _ => BatchError::Undecodable { codec: self, cause: error.to_string() },
        })
    }

    pub(super) fn compress(self, input: Vec<u8>) -> Vec<u8> {
        let output = match self {
            Self::None => return input,
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(&input).and_then(|()| encoder.finish())
            }
            Self::Snappy => compress_snappy(&input),
            Self::Lz4 => lz4::compress(&input),
            Self::Zstd => zstd::bulk::compress(&input, zstd::DEFAULT_COMPRESSION_LEVEL),
        };
        output.expect("compressing into memory cannot fail")
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

pub(super) fn check_cap(size: usize, max_bytes: usize) -> io::Result<()> {
    if size > max_bytes { Err(io::ErrorKind::QuotaExceeded.into()) } else { Ok(()) }
}

/// Allocators keep freed buffers of a few megabytes for each thread, but hand the largest back to the system, which
/// supplies only the pages that are used. So output that is not small gets the largest buffer.
pub(super) fn make_room(output: &mut Vec<u8>, size: usize) {
    if size > SMALL_OUTPUT_BYTES {
        output.reserve_exact(MAX_DECOMPRESSED_BYTES + 1 - output.len());
    }
}

fn read_capped(decoder: impl Read, compressed_bytes: usize, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut output = Vec::with_capacity((compressed_bytes * TYPICAL_RATIO).min(SMALL_OUTPUT_BYTES));
    let mut decoder = decoder.take(max_bytes as u64 + 1);
    if decoder.by_ref().take(SMALL_OUTPUT_BYTES as u64).read_to_end(&mut output)? == SMALL_OUTPUT_BYTES {
        make_room(&mut output, max_bytes + 1);
        decoder.read_to_end(&mut output)?;
    }
    check_cap(output.len(), max_bytes)?;
    Ok(output)
}

/// Streaming keeps a second copy of the output, up to the frame's window, so large output is made in one piece.
fn decompress_zstd(input: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    match stream_zstd(input, max_bytes.min(SMALL_OUTPUT_BYTES)) {
        Err(error) if error.kind() == io::ErrorKind::QuotaExceeded && max_bytes > SMALL_OUTPUT_BYTES => {
            // Zeroed pages cost nothing until they are written.
            let mut output = vec![0; MAX_DECOMPRESSED_BYTES];
            let size = zstd::bulk::decompress_to_buffer(input, &mut output[..max_bytes]).map_err(|_| error)?;
            output.truncate(size);
            Ok(output)
        }
        outcome => outcome,
    }
}

fn stream_zstd(input: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    /// A frame with a large window leaves a buffer of that size in the context.
    const MAX_KEPT_CONTEXT_BYTES: usize = 4 << 20;
    ZSTD_CONTEXT.with_borrow_mut(|context| {
        let output = read_capped(zstd::Decoder::with_context(input, context), input.len(), max_bytes);
        if context.sizeof() > MAX_KEPT_CONTEXT_BYTES || context.reset(ResetDirective::SessionOnly).is_err() {
            *context = DCtx::create();
        }
        output
    })
}

fn decompress_snappy(mut input: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut output = Vec::new();
    let mut add_block = |block: &[u8]| -> io::Result<()> {
        let start = output.len();
        let end = start.saturating_add(snap::raw::decompress_len(block)?);
        check_cap(end, max_bytes)?;
        make_room(&mut output, end);
        output.resize(end, 0);
        snap::raw::Decoder::new().decompress(block, &mut output[start..])?;
        Ok(())
    };
    if input.starts_with(&SNAPPY_FRAME_HEADER[..SNAPPY_MAGIC_BYTES]) {
        input.split_off(..SNAPPY_FRAME_HEADER.len()).ok_or(io::ErrorKind::UnexpectedEof)?;
        while !input.is_empty() {
            let length = input.try_get_u32()? as usize;
            add_block(input.split_off(..length).ok_or(io::ErrorKind::UnexpectedEof)?)?;
        }
    } else {
        add_block(input)?;
    }
    Ok(output)
}

/// Writes the framed form, as Kafka does, which every client reads.
fn compress_snappy(input: &[u8]) -> io::Result<Vec<u8>> {
    let mut output = SNAPPY_FRAME_HEADER.to_vec();
    let mut encoder = snap::raw::Encoder::new();
    for chunk in input.chunks(SNAPPY_BLOCK_BYTES) {
        let block = encoder.compress_vec(chunk)?;
        output.put_u32(block.len() as u32);
        output.extend_from_slice(&block);
    }
    Ok(output)
}
