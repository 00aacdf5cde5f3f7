//! Incremental fetch sessions: readers that are kept between requests.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::FetchRequest;
use super::reader::Reader;

const NO_SESSION: i32 = 0;
/// A request at either of these epochs names all its partitions, and ends the session that it names.
const OPENING_EPOCH: i32 = 0;
const SESSIONLESS_EPOCH: i32 = -1;
/// How long a session must have been unused before a full cache gives its slot to another.
const EVICTABLE_AFTER: Duration = Duration::from_secs(120);
/// Room for about 200,000 partitions. Clients do without a session that does not fit.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SessionError {
    #[error("there is no such fetch session")]
    NotFound,
    #[error("the fetch session is at another epoch")]
    WrongEpoch,
    #[error("a fetch session cannot switch between topic names and topic ids")]
    MixedNaming,
}

#[derive(Default)]
pub struct Sessions {
    by_id: HashMap<i32, Session>,
    /// The sum of their sizes.
    size_bytes: usize,
}

struct Session {
    next_epoch: i32,
    by_topic_id: bool,
    last_used: Instant,
    size_bytes: usize,
    /// `None` while a request has it.
    reader: Option<Reader>,
}

impl Sessions {
    /// Gives a request its session id and reader, which it must bring back to [`Self::check_in`].
    pub(super) fn check_out(&mut self, request: &FetchRequest, slots: usize) -> Result<(i32, Reader), SessionError> {
        if let OPENING_EPOCH | SESSIONLESS_EPOCH = request.session_epoch {
            self.end(request.session_id);
            let opens = request.session_epoch == OPENING_EPOCH && self.make_room(slots);
            return Ok((if opens { self.open(request.by_topic_id) } else { NO_SESSION }, Reader::default()));
        }
        let session = self.by_id.get_mut(&request.session_id).ok_or(SessionError::NotFound)?;
        if session.next_epoch != request.session_epoch {
            return Err(SessionError::WrongEpoch);
        }
        if session.by_topic_id != request.by_topic_id {
            return Err(SessionError::MixedNaming);
        }
        let reader = session.reader.take().ok_or(SessionError::WrongEpoch)?;
        session.next_epoch = session.next_epoch.checked_add(1).unwrap_or(1);
        session.last_used = Instant::now();
        Ok((request.session_id, reader))
    }

    /// Returns the id to tell the client. A session with no partitions ends, and so does one that has outgrown the room.
    pub(super) fn check_in(&mut self, id: i32, reader: Reader) -> i32 {
        match self.by_id.get_mut(&id) {
            Some(session)
                if !reader.is_empty() && self.size_bytes - session.size_bytes + reader.size_bytes <= MAX_BYTES =>
            {
                self.size_bytes = self.size_bytes - session.size_bytes + reader.size_bytes;
                (session.size_bytes, session.reader) = (reader.size_bytes, Some(reader));
                id
            }
            _ => {
                self.end(id);
                NO_SESSION
            }
        }
    }

    fn end(&mut self, id: i32) {
        self.size_bytes -= self.by_id.remove(&id).map_or(0, |session| session.size_bytes);
    }

    fn make_room(&mut self, slots: usize) -> bool {
        if self.by_id.len() >= slots || self.size_bytes > MAX_BYTES / 2 {
            let unused = self.by_id.extract_if(|_, session| session.last_used.elapsed() >= EVICTABLE_AFTER);
            self.size_bytes -= unused.map(|(_, session)| session.size_bytes).sum::<usize>();
        }
        self.by_id.len() < slots
    }

    /// Ids are random so that a client from before a restart does not land in another's session.
    fn open(&mut self, by_topic_id: bool) -> i32 {
        let mut ids = std::iter::repeat_with(|| fastrand::i32(1..));
        let id = ids.find(|id| !self.by_id.contains_key(id)).expect("the ids never run out");
        self.by_id
            .insert(id, Session { next_epoch: 1, by_topic_id, last_used: Instant::now(), size_bytes: 0, reader: None });
        id
    }
}
