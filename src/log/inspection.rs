//! Reading every byte of a log that is not in use, and saving what is whole if some of it is not.

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use super::names::Name;
use super::pieces::{Piece, Pieces};
use super::recovery::read_checkpoint;
use super::scan::{REPAIR_HINT, damage};
use super::{Derived, Log, Rewrite, Summary, tail};
use crate::batch::Batch;
use crate::disk::{Disk, File};
use crate::model::{Now, StorageError};

#[derive(Debug, PartialEq, Eq)]
pub enum Finding {
    /// Something that the next start sees to, or that an earlier one did.
    Note(String),
    Damage {
        cause: String,
        /// The offsets whose records cannot be read. More may have followed the end of a log.
        lost: Range<i64>,
    },
}

impl Finding {
    pub fn damage(cause: &StorageError, lost: Range<i64>) -> Self {
        Self::Damage { cause: cause.to_string().trim_end_matches(REPAIR_HINT).to_owned(), lost }
    }

    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damage { .. })
    }
}

pub struct Inspection<S> {
    pub findings: Vec<Finding>,
    pub size_bytes: u64,
    /// As [`Log::has_lost_batches`].
    pub has_lost_batches: bool,
    disk: Disk,
    folder: PathBuf,
    now: Now,
    segments: Vec<Inspected>,
    state: S,
    checkpointed_offset: i64,
}

struct Inspected {
    file: File,
    /// What the checkpoint says, or an empty summary.
    listed: Summary,
    /// How much of the file to read, and the offset that nothing in it is beyond.
    size: u64,
    limit_offset: i64,
    /// The whole batches.
    found: Summary,
    /// The offset after the last that the segment is known to have given out.
    end_offset: i64,
    is_sound: bool,
}

impl Inspected {
    fn pieces(&self) -> Pieces {
        Pieces::new(self.listed.scan(&self.file, self.listed.start(), self.size), self.limit_offset)
    }
}

impl<S: Derived> Inspection<S> {
    /// Changes nothing. `visit` sees each whole batch.
    pub fn new(disk: Disk, folder: PathBuf, now: Now, mut visit: impl FnMut(Batch)) -> Result<Self, StorageError> {
        let names = Name::list(&disk, &folder)?;
        let (mut listed, state) = read_checkpoint::<S>(&disk, &folder, &names)?.unwrap_or_default();
        let (listed_count, checkpointed_offset) = (listed.len(), listed.last().map_or(0, Summary::end_offset));
        let has_lost_batches = names.iter().any(|name| matches!(name, Name::Lost(_)));
        let (findings, segments) = Default::default();
        let mut this =
            Self { findings, size_bytes: 0, has_lost_batches, disk, folder, now, segments, state, checkpointed_offset };

        let active_base = listed.last().map_or(-1, |summary| summary.base_offset);
        for name in &names {
            let path = this.disk.locate(&name.within(&this.folder));
            match *name {
                // Only a checkpoint can tell compaction's gaps from damage.
                Name::Segment(base) if base > active_base => {
                    listed.push(Summary { generation: (listed_count == 0).into(), ..Summary::empty(base) });
                }
                Name::Checkpoint if listed_count == 0 => {
                    this.note(format!("{} is damaged, and can be rebuilt", path.display()))
                }
                Name::Lost(_) => this.note(format!("{} holds damaged records that were set aside", path.display())),
                _ => {}
            }
        }
        if let Some(last) = listed.last_mut().filter(|_| listed_count == 0) {
            last.generation = 0;
        }

        let names: HashSet<&Name> = names.iter().collect();
        for (number, summary) in listed.iter().enumerate() {
            let name = summary.stored_name(&names);
            let file = this.disk.file(&name.unwrap_or(Name::Segment(summary.base_offset)).within(&this.folder));
            let size = name.map(|_| file.size()).transpose()?;
            let (max_size, limit_offset) = match listed.get(number + 1) {
                Some(_) if number + 1 < listed_count => (summary.size_bytes(), summary.end_offset()),
                Some(next) => (u64::MAX, next.base_offset),
                None => (u64::MAX, i64::MAX),
            };
            let shortfall = summary.check_size(&file, size).err();
            let segment = Inspected {
                file,
                listed: *summary,
                size: size.unwrap_or(0).min(max_size),
                limit_offset,
                found: Summary { generation: summary.generation, ..Summary::empty(summary.base_offset) },
                end_offset: summary.end_offset(),
                is_sound: shortfall.is_none(),
            };
            // After the checkpoint, each segment begins where the one before it ends.
            let adjoins_next = listed_count > 0 && number + 1 >= listed_count && limit_offset < i64::MAX;
            this.inspect(segment, shortfall, adjoins_next, &mut visit)?;
        }
        Ok(this)
    }

    fn note(&mut self, text: String) {
        self.findings.push(Finding::Note(text));
    }

    fn inspect(
        &mut self,
        mut segment: Inspected,
        shortfall: Option<StorageError>,
        adjoins_next: bool,
        visit: &mut impl FnMut(Batch),
    ) -> Result<(), StorageError> {
        let mut bad = None;
        for piece in segment.pieces() {
            match piece? {
                Piece::Bad { cause, .. } => (bad, segment.is_sound) = (Some(cause), false),
                Piece::Whole(batch) => {
                    let lost = segment.found.end_offset()..batch.header.base_offset;
                    self.findings.extend(bad.take().map(|cause| Finding::damage(&cause, lost)));
                    segment.found.add(&batch.header, self.now.wall_ms);
                    if batch.header.base_offset >= self.checkpointed_offset {
                        self.state.observe(&batch, self.now);
                    }
                    visit(batch);
                }
            }
        }

        let reached = segment.found.end;
        let is_last = segment.limit_offset == i64::MAX;
        let expected =
            if adjoins_next || bad.is_some() && !is_last { segment.limit_offset } else { segment.end_offset };
        segment.end_offset = expected.max(reached.offset);
        match shortfall.or(bad) {
            Some(_) if is_last && reached.offset >= expected => {
                let path = self.disk.locate(segment.file.path());
                self.note(format!("{} ends in an unfinished write, which can be cut off", path.display()));
            }
            Some(cause) => self.findings.push(Finding::damage(&cause, reached.offset..expected)),
            None if reached.offset < expected => {
                let cause = damage(&segment.file, reached, format_args!("the log goes on only at offset {expected}"));
                self.findings.push(Finding::damage(&cause.into(), reached.offset..expected));
                segment.is_sound = false;
            }
            None => {}
        }
        self.size_bytes += segment.size;
        self.segments.push(segment);
        Ok(())
    }

    /// Leaves a log of the whole batches, at their offsets. The bad bytes go to side files. A crash midway loses nothing.
    pub fn repair(self) -> Result<Log, StorageError> {
        let mut summaries = Vec::new();
        for segment in &self.segments {
            summaries.push(match segment.is_sound {
                true if segment.found.end == segment.listed.end => segment.listed,
                true => segment.found,
                false => self.copy_whole_batches(segment)?,
            });
        }
        summaries.retain(|summary| !summary.is_empty());
        summaries.push(Summary::empty(self.segments.last().map_or(0, |segment| segment.end_offset)));

        self.disk.create_folder(&self.folder)?;
        Log::of_segments(self.disk.clone(), self.folder.clone(), &summaries)
            .write_checkpoint(summaries, &self.state)?;
        let (mut log, _) = Log::open::<S>(self.disk, self.folder, self.now)?;
        log.give_active_a_file()?;
        Ok(log)
    }

    fn copy_whole_batches(&self, segment: &Inspected) -> Result<Summary, StorageError> {
        let original = if segment.listed.is_empty() { &segment.found } else { &segment.listed };
        let mut rewrite = Rewrite::spanning(&self.disk, &self.folder, original, original)?;
        let (mut next_offset, mut bad) = (original.base_offset, None);
        // The end closes the last gap as a batch would.
        for piece in segment.pieces().map(Some).chain([None]) {
            let batch = match piece.transpose()? {
                Some(Piece::Bad { positions, .. }) => {
                    bad = Some(positions);
                    continue;
                }
                Some(Piece::Whole(batch)) => Some(batch),
                None => None,
            };
            let gap = next_offset..batch.as_ref().map_or(segment.end_offset, |batch| batch.header.base_offset);
            // The side file also tells the broker that something is lost, so a missing end gets an empty one.
            if let Some(positions) = bad.take().or((batch.is_none() && !gap.is_empty()).then_some(0..0)) {
                tail::set_aside(&self.disk, &segment.file, positions, &Name::Lost(gap.end).within(&self.folder))?;
            }
            let remade = if gap.is_empty() { Vec::new() } else { self.state.remake(gap, self.now) };
            for batch in remade.iter().chain(&batch) {
                rewrite.push(batch)?;
                next_offset = batch.header.next_offset();
            }
        }
        rewrite.finish()?;
        Ok(rewrite.leave())
    }
}
