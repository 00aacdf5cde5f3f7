//! LZ4 frames, as Kafka's clients write them.
//!
//! The frame readers of the libraries set up a whole block of the declared size, which Go's clients make far larger
//! than their batches. That costs more than all else that the broker does with one, so this hands them only the blocks.

use std::io::{self, Write};

use bytes::Buf;
use lz4_flex::block::{DecompressError, decompress_into, decompress_into_with_dict};
use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};
use twox_hash::XxHash32;

use super::codec::{TYPICAL_RATIO, check_cap, make_room};

const MAGIC: u32 = 0x184d_2204;
const VERSION_1: u8 = 0x40;
const INDEPENDENT_BLOCKS: u8 = 0x20;
const BLOCK_CHECKSUMS: u8 = 0x10;
const CONTENT_SIZE: u8 = 0x08;
const CONTENT_CHECKSUM: u8 = 0x04;
/// Marks a block's length if the block is not compressed.
const STORED: u32 = 1 << 31;

pub fn compress(input: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = FrameEncoder::with_frame_info(FrameInfo::new().block_size(BlockSize::Max64KB), Vec::new());
    encoder.write_all(input)?;
    Ok(encoder.finish()?)
}

pub fn decompress(mut input: &[u8], max_bytes: usize) -> io::Result<Vec<u8>> {
    require(input.try_get_u32_le()? == MAGIC, "it is not an LZ4 frame")?;
    let descriptor = input;
    let (flags, size_code) = (input.try_get_u8()?, input.try_get_u8()?);
    let has = |flag| flags & flag != 0;
    let is_known = flags & !(INDEPENDENT_BLOCKS | BLOCK_CHECKSUMS | CONTENT_SIZE | CONTENT_CHECKSUM) == VERSION_1;
    require(is_known && matches!(size_code, 0x40 | 0x50 | 0x60 | 0x70), "its frame has unknown options")?;
    let max_block_bytes = 256 << (2 * (size_code >> 4));
    let content_bytes = has(CONTENT_SIZE).then(|| input.try_get_u64_le()).transpose()?;
    let descriptor_hash = XxHash32::oneshot(0, &descriptor[..descriptor.len() - input.len()]);
    require(input.try_get_u8()? == (descriptor_hash >> 8) as u8, "its frame's header has a wrong checksum")?;

    let mut output = Vec::new();
    while let length @ 1.. = input.try_get_u32_le()? {
        let block = input.split_off(..(length & !STORED) as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        require(block.len() <= max_block_bytes, "a block is larger than its frame allows")?;
        if has(BLOCK_CHECKSUMS) {
            require(input.try_get_u32_le()? == XxHash32::oneshot(0, block), "a block has a wrong checksum")?;
        }
        match length & STORED {
            0 => add_block(&mut output, block, max_block_bytes, has(INDEPENDENT_BLOCKS))?,
            _ => output.extend_from_slice(block),
        }
        let size = output.len();
        check_cap(size, max_bytes)?;
        make_room(&mut output, size);
    }
    require(content_bytes.is_none_or(|size| size == output.len() as u64), "its frame gives a wrong size")?;
    if has(CONTENT_CHECKSUM) {
        require(input.try_get_u32_le()? == XxHash32::oneshot(0, &output), "its frame has a wrong checksum")?;
    }
    Ok(output)
}

/// A block does not say how large it will be, so one that outgrows a guess is tried again with more room.
fn add_block(output: &mut Vec<u8>, block: &[u8], max_bytes: usize, is_independent: bool) -> io::Result<()> {
    let start = output.len();
    let mut room_bytes = 2 * block.len();
    loop {
        room_bytes = (room_bytes * TYPICAL_RATIO).min(max_bytes);
        output.resize(start + room_bytes, 0);
        let (earlier, room) = output.split_at_mut(start);
        match if is_independent {
            decompress_into(block, room)
        } else {
            decompress_into_with_dict(block, room, earlier)
        } {
            Ok(size) => {
                output.truncate(start + size);
                return Ok(());
            }
            Err(DecompressError::OutputTooSmall { .. }) if room_bytes < max_bytes => {}
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}

fn require(holds: bool, fault: &'static str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(fault)) }
}

#[cfg(test)]
mod tests {
    use lz4_flex::frame::BlockMode;

    use super::*;

    fn frame(info: FrameInfo, text: &[u8]) -> Vec<u8> {
        let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn frames_with_any_options_and_any_ratio_are_read_whole() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter((0..70_000).map(|_| random.u8(..)));
        for text in [Vec::new(), vec![7; 300_000], noise.clone(), noise[..9000].repeat(20)] {
            for options in 0..32 {
                let has = |bit: u8| options >> bit & 1 == 1;
                let info = FrameInfo::new()
                    .block_size(if has(0) { BlockSize::Max4MB } else { BlockSize::Max64KB })
                    .block_mode(if has(1) { BlockMode::Linked } else { BlockMode::Independent })
                    .block_checksums(has(2))
                    .content_checksum(has(3))
                    .content_size(has(4).then_some(text.len() as u64));
                assert!(
                    decompress(&frame(info, &text), text.len()).unwrap() == text,
                    "options {options}, {} bytes",
                    text.len()
                );
            }
        }
    }

    #[test]
    fn a_frame_that_is_cut_short_or_changed_anywhere_is_refused() {
        let text = b"order 42 is paid; ".repeat(300);
        let info = FrameInfo::new().block_checksums(true).content_checksum(true).content_size(Some(text.len() as u64));
        for whole in [compress(&text).unwrap(), frame(info.clone(), &text)] {
            assert!((0..whole.len()).all(|length| decompress(&whole[..length], usize::MAX).is_err()));
        }
        let whole = frame(info, &text);
        for position in 0..whole.len() {
            let mut changed = whole.clone();
            changed[position] ^= 0x10;
            assert!(decompress(&changed, usize::MAX).is_err(), "byte {position}");
        }
    }
}
