use super::{Attributes, Batch, Codec, HEADER_BYTES, Header, NO_TIMESTAMP, Record, varint};

/// Builds a batch record by record.
pub struct Builder {
    header: Header,
    records: Vec<u8>,
    /// One record, which has to be measured before it is written.
    scratch: Vec<u8>,
}

impl Default for Builder {
    fn default() -> Self {
        Self::like(Header::default())
    }
}

impl Builder {
    /// Starts a batch with the base offset, flags, producer and sequence of `header`, covering at least its offsets.
    pub fn like(header: Header) -> Self {
        let header = Header { record_count: 0, max_timestamp: NO_TIMESTAMP, ..header };
        Self { header, records: Vec::new(), scratch: Vec::new() }
    }

    /// Adds `record` at the offset after the batch's last, whatever offset it has.
    pub fn append(&mut self, record: Record<'_>) {
        self.keep(Record { offset: self.header.next_offset(), ..record });
    }

    /// Adds `record` at its own offset, which must follow those already added.
    pub fn keep(&mut self, record: Record<'_>) {
        let header = &mut self.header;
        if header.record_count == 0 && !header.attributes.has(Attributes::DELETE_HORIZON) {
            header.base_timestamp = record.timestamp;
        }
        let offset_delta = record.offset - header.base_offset;
        header.last_offset_delta = header.last_offset_delta.max(offset_delta as i32);
        header.max_timestamp = header.max_timestamp.max(record.timestamp);
        header.record_count += 1;

        self.scratch.clear();
        self.scratch.push(0);
        varint::put(&mut self.scratch, record.timestamp.wrapping_sub(header.base_timestamp));
        varint::put(&mut self.scratch, offset_delta);
        varint::put_bytes(&mut self.scratch, record.key);
        varint::put_bytes(&mut self.scratch, record.value);
        record.headers.put(&mut self.scratch);
        varint::put_bytes(&mut self.records, Some(&self.scratch));
    }

    /// The size that the batch has so far, before compression.
    pub fn size(&self) -> usize {
        HEADER_BYTES + self.records.len()
    }

    pub fn finish(self, codec: Codec) -> Batch {
        let header = Header { attributes: self.header.attributes.with_codec(codec), ..self.header };
        Batch::seal(header, codec.compress(self.records).into())
    }
}
