use super::{Attributes, BatchError, Header, varint};

/// One record, borrowed from its batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record<'a> {
    pub offset: i64,
    /// As a consumer sees it: under LogAppendTime, the batch's.
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    /// `None` is a tombstone.
    pub value: Option<&'a [u8]>,
    pub headers: RecordHeaders<'a>,
}

/// A record's headers, still encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordHeaders<'a> {
    count: usize,
    encoded: &'a [u8],
}

impl<'a> RecordHeaders<'a> {
    /// Encodes names and values into `buffer`, replacing what it held.
    pub fn new<'h, Name: AsRef<[u8]>>(
        buffer: &'a mut Vec<u8>,
        headers: impl IntoIterator<Item = (Name, Option<&'h [u8]>)>,
    ) -> Self {
        buffer.clear();
        let mut count = 0;
        for (name, value) in headers {
            varint::put_bytes(buffer, Some(name.as_ref()));
            varint::put_bytes(buffer, value);
            count += 1;
        }
        Self { count, encoded: buffer }
    }

    /// Accepts `bytes` if they are a count, that many headers with names, and nothing more.
    #[inline(always)]
    fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let headers = Self { count: usize::try_from(varint::take(&mut bytes)?).ok()?, encoded: bytes };
        for _ in 0..headers.count {
            varint::take_bytes(&mut bytes)??;
            varint::take_bytes(&mut bytes)?;
        }
        bytes.is_empty().then_some(headers)
    }

    /// Each header's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> + use<'a> {
        let mut rest = self.encoded;
        std::iter::from_fn(move || Some((varint::take_bytes(&mut rest)??, varint::take_bytes(&mut rest)?)))
    }

    /// The bytes that they take in a record.
    pub fn size(&self) -> usize {
        self.encoded.len()
    }

    pub(super) fn put(&self, bytes: &mut Vec<u8>) {
        varint::put(bytes, self.count as i64);
        bytes.extend_from_slice(self.encoded);
    }
}

/// Scans uncompressed records. It ends after an error, which includes a count that disagrees with the header's.
pub struct Records<'a> {
    header: &'a Header,
    remaining_count: i32,
    max_record_bytes: usize,
    rest: &'a [u8],
}

impl<'a> Records<'a> {
    pub(super) fn new(header: &'a Header, bytes: &'a [u8]) -> Self {
        Self { header, remaining_count: header.record_count, max_record_bytes: usize::MAX, rest: bytes }
    }

    pub(super) fn at_most(self, max_record_bytes: usize) -> Self {
        Self { max_record_bytes, ..self }
    }

    #[inline(always)]
    fn take(&mut self) -> Result<Record<'a>, &'static str> {
        const MALFORMED: &str = "a record's fields do not fit its length";
        let bytes = varint::take_bytes(&mut self.rest).flatten().ok_or(MALFORMED)?;
        if bytes.len() > self.max_record_bytes {
            return Err("a record is larger than the topic's max.decompressed.message.bytes");
        }
        self.parse(bytes).ok_or(MALFORMED)
    }

    #[inline(always)]
    fn parse(&self, mut bytes: &'a [u8]) -> Option<Record<'a>> {
        let _unused_attributes = bytes.split_off_first()?;
        let created = self.header.base_timestamp.wrapping_add(varint::take(&mut bytes)?);
        let stamped_by_broker = self.header.attributes.has(Attributes::LOG_APPEND_TIME);
        Some(Record {
            timestamp: if stamped_by_broker { self.header.max_timestamp } else { created },
            offset: self.header.base_offset.wrapping_add(varint::take(&mut bytes)?),
            key: varint::take_bytes(&mut bytes)?,
            value: varint::take_bytes(&mut bytes)?,
            headers: RecordHeaders::parse(bytes)?,
        })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, BatchError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let fault = match (self.remaining_count > 0, self.rest.is_empty()) {
            (false, true) => return None,
            (false, false) => "it holds more than its record count says",
            (true, true) => "it holds fewer records than its record count says",
            (true, false) => match self.take() {
                Ok(record) => {
                    self.remaining_count -= 1;
                    return Some(Ok(record));
                }
                Err(fault) => fault,
            },
        };
        (self.remaining_count, self.rest) = (0, &[]);
        Some(Err(BatchError::Invalid(fault)))
    }
}
