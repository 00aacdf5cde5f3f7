use std::path::PathBuf;

use super::*;
use crate::disk::Lossy;

/// A file, with all that was written to it and how much of that was acknowledged.
struct Model {
    path: PathBuf,
    bytes: Vec<u8>,
    acknowledged: usize,
}

fn replace(disk: &Disk, model: &mut Model) -> Result<(), StorageError> {
    (model.bytes, model.acknowledged) = (Vec::new(), 0);
    disk.create(Path::new("draft"))?.sync()?;
    disk.rename(Path::new("draft"), &model.path)?;
    disk.sync_folder(Path::new(""))
}

fn cut(disk: &Disk, model: &mut Model, size: usize) -> Result<(), StorageError> {
    model.bytes.truncate(size);
    model.acknowledged = size;
    let file = disk.file(&model.path);
    file.truncate(size as u64).and_then(|()| file.sync())
}

/// Goes on until the disk fails.
fn work(disk: &Disk, models: &mut [Model], random: &mut fastrand::Rng) -> Result<(), StorageError> {
    disk.replay_write_ahead()?;
    for model in &mut *models {
        if model.acknowledged == 0 { replace(disk, model)? } else { cut(disk, model, model.acknowledged)? }
    }
    loop {
        let chosen = &mut models[random.usize(..3)];
        match random.u8(..40) {
            0 => replace(disk, chosen)?,
            1 => cut(disk, chosen, chosen.acknowledged / 2)?,
            2 => disk.close_write_ahead()?,
            _ => {}
        }
        let mut jobs = Vec::new();
        for model in &mut *models {
            let (file, start) = (disk.file(&model.path), model.bytes.len());
            model.bytes.extend(std::iter::repeat_n(random.u8(1..), random.usize(1..200)));
            file.write(start as u64, &[], &model.bytes[start..])?;
            jobs.push(disk.sync_job(file, start as u64..model.bytes.len() as u64, None));
        }
        let (outcomes, backlog) = disk.sync_all(&jobs);
        for (model, outcome) in models.iter_mut().zip(outcomes) {
            outcome?;
            model.acknowledged = model.bytes.len();
        }
        backlog.filter(|_| random.bool()).into_iter().for_each(Backlog::clear);
    }
}

#[test]
fn what_was_acknowledged_survives_kills_and_power_cuts_and_old_bytes_never_return() {
    for seed in 0..200 {
        let (lossy, mut random) = (Lossy::new(seed), fastrand::Rng::with_seed(seed));
        let mut models = ["a", "b", "c"].map(|name| Model { path: name.into(), bytes: Vec::new(), acknowledged: 0 });
        for _ in 0..4 {
            lossy.stop_after(random.usize(..400));
            work(&lossy.mount(), &mut models, &mut random).unwrap_err();
            if random.bool() {
                lossy.heal();
                continue;
            }
            lossy.cut_power();
            let disk = lossy.mount();
            disk.replay_write_ahead().unwrap();
            for model in models.iter().filter(|model| model.acknowledged > 0) {
                let stored = disk.file(&model.path).read(0, model.acknowledged);
                assert!(stored.as_deref() == Ok(&model.bytes[..model.acknowledged]), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_power_cut_takes_bytes_from_covered_files_and_the_replay_puts_them_back() {
    let lossy = Lossy::new(1);
    let disk = lossy.mount();
    let file = disk.create(Path::new("a")).unwrap();
    disk.sync_folder(Path::new("")).unwrap();
    file.write(0, &[], &[7; 2000]).unwrap();
    assert_eq!(disk.sync_all(&[disk.sync_job(file, 0..2000, None)]).0, [Ok(())]);
    drop(disk);

    lossy.cut_power();
    let disk = lossy.mount();
    let is_whole = || disk.file(Path::new("a")).read(0, 2000).is_ok_and(|bytes| bytes[..] == [7; 2000]);
    assert!(!is_whole(), "the file itself was not synced");
    disk.replay_write_ahead().unwrap();
    assert!(is_whole());
}
