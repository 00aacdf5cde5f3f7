//! Judges a frame by its start.

use bytes::{Buf, Bytes};

use crate::api::{Incoming, Pipeline, Refusal};
use crate::observe::doctor::reach::Stray;

pub const SIZE_BYTES: usize = size_of::<i32>();

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("it sent a frame of {0} bytes, which cannot be a Kafka request")]
    TooSmall(i32),
    #[error("it speaks {}, but this is a plain Kafka port", if *.0 == Stray::Tls { "TLS" } else { "HTTP" })]
    OtherProtocol(Stray),
    #[error("it sent a frame of {size} bytes, over {setting} ({limit})")]
    TooLarge { size: i32, limit: i32, setting: &'static str },
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// The size that a frame's prefix gives. `setting` is the property that raises `limit`.
pub fn size(prefix: [u8; SIZE_BYTES], least: usize, limit: i32, setting: &'static str) -> Result<usize, FrameError> {
    let size = i32::from_be_bytes(prefix);
    if size < least as i32 {
        return Err(FrameError::TooSmall(size));
    }
    if size <= limit {
        return Ok(size as usize);
    }
    Err(match &prefix {
        [0x16, 0x03, ..] => FrameError::OtherProtocol(Stray::Tls),
        b"GET " | b"POST" | b"PUT " | b"HEAD" => FrameError::OtherProtocol(Stray::Http),
        _ => FrameError::TooLarge { size, limit, setting },
    })
}

/// Refuses a hopeless request of `size` bytes, of which `start` has arrived.
pub fn admit(start: &[u8], size: usize, pipeline: &Pipeline) -> Result<(), FrameError> {
    Ok(Incoming::admit(start, size).inspect_err(|_| note_client_id(start, pipeline))?)
}

pub fn arrive(frame: Bytes, pipeline: &Pipeline) -> Result<Incoming, FrameError> {
    Ok(Incoming::arrive(frame.clone(), pipeline).inspect_err(|_| note_client_id(&frame, pipeline))?)
}

/// Every version of every request has the client id in the same place, so even a refused one can be named in the log.
fn note_client_id(frame: &[u8], pipeline: &Pipeline) {
    let mut rest = &frame[Incoming::MIN_BYTES..];
    if let Some(client_id) = rest.try_get_u16().ok().and_then(|length| rest.get(..length.into())) {
        pipeline.connection.identify(&String::from_utf8_lossy(client_id));
    }
}
