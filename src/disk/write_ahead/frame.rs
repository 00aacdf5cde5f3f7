//! The format of a write-ahead file: one frame for each round.
//!
//! A frame is a CRC-32C of all that follows, the lap, the length of the entries, and the entries. An entry is a path
//! behind its length, a position in that file, and bytes behind their length.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Component, Path};

use bytes::{Buf, BufMut};

use super::FULL_BYTES;
use crate::disk::backend::Handle;

pub const HEADER_BYTES: usize = 16;
const CRC_BYTES: usize = 4;
/// Fresh memory is slower to get than the page cache is to read, so a file is read a part at a time.
const READ_BYTES: usize = FULL_BYTES as usize / 16;

/// Returns the room for the entry's bytes.
pub fn add_entry<'a>(frame: &'a mut Vec<u8>, path: &str, range: Range<u64>) -> &'a mut [u8] {
    let length = (range.end - range.start) as usize;
    frame.put_u16(path.len() as u16);
    frame.put_slice(path.as_bytes());
    frame.put_u64(range.start);
    frame.put_u32(length as u32);
    let start = frame.len();
    frame.resize(start + length, 0);
    &mut frame[start..]
}

/// Fills in the header.
pub fn seal(frame: &mut [u8], lap: u64) {
    let entries_bytes = frame.len() - HEADER_BYTES;
    let mut fields = &mut frame[CRC_BYTES..];
    fields.put_u64(lap);
    fields.put_u32(entries_bytes as u32);
    let crc = crc_fast::crc32_iscsi(&frame[CRC_BYTES..]);
    frame[..CRC_BYTES].copy_from_slice(&crc.to_be_bytes());
}

/// For each path, the positions and bytes of its entries, with neighbours joined.
pub type Runs<'a> = BTreeMap<&'a str, Vec<(u64, Vec<u8>)>>;

/// Reads the frames of the latest lap, up to the first that is not whole.
pub struct Frames<'a> {
    handle: &'a dyn Handle,
    unread: Range<u64>,
    lap: Option<u64>,
    window: Vec<u8>,
}

impl<'a> Frames<'a> {
    pub fn new(handle: &'a dyn Handle, size: u64) -> Self {
        Self { handle, unread: 0..size, lap: None, window: Vec::new() }
    }

    /// Gives the entries of the next few frames.
    pub fn next_runs(&mut self) -> io::Result<Option<Runs<'_>>> {
        self.read_window(HEADER_BYTES)?;
        let Some((_, _, first_bytes)) = parse_header(&self.window) else { return Ok(None) };
        self.read_window(first_bytes.max(READ_BYTES))?;

        let (mut rest, mut runs) = (&self.window[..], Runs::new());
        while let Some((crc, lap, size)) = parse_header(rest)
            && let Some(frame) = rest.split_off(..size)
            && crc_fast::crc32_iscsi(&frame[CRC_BYTES..]) == crc
            && lap == *self.lap.get_or_insert(lap)
        {
            self.unread.start += size as u64;
            let mut entries = &frame[HEADER_BYTES..];
            while !entries.is_empty() {
                let unknown = || io::Error::other("it holds an entry that this version does not write");
                let (path, position, bytes) = split_entry(&mut entries).ok_or_else(unknown)?;
                let runs = runs.entry(path).or_default();
                match runs.last_mut() {
                    Some((start, run)) if position.checked_sub(*start) == Some(run.len() as u64) => run.extend(bytes),
                    _ => runs.push((position, bytes.to_vec())),
                }
            }
        }
        Ok((!runs.is_empty()).then_some(runs))
    }

    fn read_window(&mut self, length: usize) -> io::Result<()> {
        self.window.resize(length.min((self.unread.end - self.unread.start) as usize), 0);
        self.handle.read(self.unread.start, &mut self.window)
    }
}

/// Gives a frame's CRC, lap and whole size.
fn parse_header(bytes: &[u8]) -> Option<(u32, u64, usize)> {
    let mut header = bytes.get(..HEADER_BYTES)?;
    Some((header.get_u32(), header.get_u64(), HEADER_BYTES + header.get_u32() as usize))
}

fn split_entry<'a>(bytes: &mut &'a [u8]) -> Option<(&'a str, u64, &'a [u8])> {
    let path_length = bytes.try_get_u16().ok()?;
    let path = str::from_utf8(bytes.split_off(..path_length.into())?).ok()?;
    let (position, length) = (bytes.try_get_u64().ok()?, bytes.try_get_u32().ok()?);
    let stays_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    stays_inside.then_some((path, position, bytes.split_off(..length as usize)?))
}
