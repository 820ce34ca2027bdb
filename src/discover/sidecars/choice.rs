//! Choosing among the metadata files of a folder those that apply to one dataset.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::folder::{FolderSidecars, MetadataFile, Outcome};
use super::names::{stem_of, stems_for};
use super::sample::Sample;
use crate::dataset::{About, Notice, NoticeKind};
use crate::discover::inventory::Candidate;
use crate::error::Result;
use crate::meaning::sidecars::{Metadata, SidecarKind, Unfit};
use crate::runtime::Runtime;
use crate::runtime::text::{printable, shown};
use crate::source::name_of;

/// The metadata of one dataset, as it is gathered.
pub struct Choice<'a> {
    files: &'a [&'a Candidate],
    runtime: &'a Arc<Runtime>,
    /// It is read when a sidecar first has to be held to it.
    pub sample: Option<Rc<Sample>>,
    /// None until a sidecar applies.
    pub metadata: Option<Arc<Metadata>>,
    pub about: About,
    pub notices: Vec<Notice>,
}

struct Fitting<'f> {
    file: &'f MetadataFile,
    metadata: Arc<Metadata>,
}

struct Misfit<'f> {
    file: &'f MetadataFile,
    reason: String,
}

impl<'a> Choice<'a> {
    pub fn new(files: &'a [&'a Candidate], runtime: &'a Arc<Runtime>) -> Self {
        Self { files, runtime, sample: None, metadata: None, about: About::default(), notices: Vec::new() }
    }

    /// `levels` is how far the folder is above the data.
    pub fn consider(&mut self, folder: &FolderSidecars, levels: usize) -> Result<()> {
        let mut by_kind = BTreeMap::<SidecarKind, Vec<&MetadataFile>>::new();
        for file in &folder.metadata_files {
            let is_tfds = matches!(file.kind, SidecarKind::Tfds | SidecarKind::OlderTfds);
            // dataset_info.json says which files are its own.
            let is_disowned = is_tfds && folder.info.is_some() && self.about.info.is_none();
            if levels == 0 || (!is_disowned && file.sidecar.reaches(&self.files[0].name.full)) {
                by_kind.entry(file.kind).or_default().push(file);
            }
        }
        for rivals in by_kind.into_values() {
            self.choose_among(&self.nearest_by_name(rivals), levels)?;
        }
        Ok(())
    }

    /// Those that are named after the dataset's files, else those with their writer's name, else all.
    fn nearest_by_name<'f>(&self, mut rivals: Vec<&'f MetadataFile>) -> Vec<&'f MetadataFile> {
        if rivals.len() == 1 {
            return rivals;
        }
        let stems: BTreeSet<String> = rivals.iter().map(|rival| stem_of(&rival.path)).collect();
        let longest_for =
            |file: &&Candidate| stems_for(&file.name.full).into_iter().find(|stem| stems.contains(stem));
        let own_stems: BTreeSet<String> = self.files.iter().filter_map(longest_for).collect();
        if !own_stems.is_empty() {
            rivals.retain(|rival| own_stems.contains(&stem_of(&rival.path)));
        } else if rivals.iter().any(|rival| rival.is_trusted) {
            rivals.retain(|rival| rival.is_trusted);
        }
        rivals
    }

    /// They are of one kind, so one at most applies.
    fn choose_among(&mut self, rivals: &[&MetadataFile], levels: usize) -> Result<()> {
        let mut fitting = Vec::new();
        let mut misfits = Vec::new();
        for &file in rivals {
            match self.fit(file)? {
                Some(Ok(metadata)) if metadata.is_empty() => {}
                Some(Ok(metadata)) => fitting.push(Fitting { file, metadata }),
                Some(Err(Unfit::Sizes(reason))) => misfits.push(Misfit { file, reason }),
                Some(Err(Unfit::OtherKeys)) => file.outcome.set(file.outcome.get().max(Outcome::OtherKeys)),
                None => {}
            }
        }
        if let Some(first) = fitting.first() {
            let fingerprint = |fitting: &Fitting| fitting.metadata.fingerprint();
            let differing = fitting[1..].iter().find(|other| fingerprint(other) != fingerprint(first));
            match differing {
                Some(other) => self.refuse_both(first.file, other.file, levels),
                None => self.apply(first, levels),
            }
        } else {
            if let Some(Misfit { file, reason }) = misfits.first() {
                self.refuse(file, &format!("it does not fit {}: {reason}", self.files[0].name.full), levels);
            }
            self.keep_trusted(rivals);
        }
        for file in fitting.iter().map(|fit| fit.file).chain(misfits.iter().map(|misfit| misfit.file)) {
            file.outcome.set(Outcome::Settled);
        }
        Ok(())
    }

    /// None if there is no record to hold it to.
    fn fit(&mut self, file: &MetadataFile) -> Result<Option<Result<Arc<Metadata>, Unfit>>> {
        // A value that does not fit a declaration says so itself, but none is held to a patch's size.
        if file.is_trusted && file.kind != SidecarKind::Mixer {
            return Ok(Some(Ok(file.sidecar.stated().clone())));
        }
        let sample = match &self.sample {
            Some(sample) => sample,
            None => self.sample.insert(Sample::of(self.files, self.runtime)?.into()),
        };
        Ok(sample.fit(file.sidecar.as_ref()))
    }

    /// A patch's size shapes only the lists that it fits, and later records may have some.
    fn keep_trusted(&mut self, rivals: &[&MetadataFile]) {
        if let Some(trusted) = rivals.iter().find(|rival| rival.is_trusted) {
            self.add(trusted.sidecar.stated());
        }
    }

    fn apply(&mut self, Fitting { file, metadata }: &Fitting, levels: usize) {
        self.add(metadata);
        if let Some(descriptions) = file.sidecar.descriptions()
            && self.about.descriptions.by_key.is_empty()
        {
            self.about.descriptions = descriptions.clone();
        }
        self.about.files.extend(file.files.iter().cloned());
        let path = path_from_data(file, levels);
        self.about.remarks.push(format!("The metadata of {} in {path} is applied.", file.kind.writer()));
    }

    /// What has been added before wins.
    fn add(&mut self, metadata: &Arc<Metadata>) {
        match &mut self.metadata {
            Some(earlier) => Arc::make_mut(earlier).fill_from(metadata),
            None => self.metadata = Some(metadata.clone()),
        }
    }

    fn refuse_both(&mut self, first: &MetadataFile, second: &MetadataFile, levels: usize) {
        let cause = format!("it contradicts {}; give each export a folder of its own", name_of(&first.path));
        if !second.is_trusted {
            return self.refuse(second, &cause, levels);
        }
        let cause = format!("{cause}; the data opens without this file");
        self.notices.push(Notice { kind: NoticeKind::Sidecar, file: second.path.clone(), cause });
    }

    /// It is no problem for `tfr check`, because nobody has said that the file is meant for this data.
    fn refuse(&mut self, file: &MetadataFile, cause: &str, levels: usize) {
        let cause = printable(cause);
        self.runtime.warn(format!("{} is not applied: {cause}", shown(&file.path)));
        self.about.remarks.push(format!("{} is not applied: {cause}.", path_from_data(file, levels)));
    }
}

fn path_from_data(file: &MetadataFile, levels: usize) -> String {
    "../".repeat(levels) + &printable(name_of(&file.path))
}
