//! Finding the `tfr.toml` of each dataset, and the sections of it that are for that dataset.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::rc::Rc;

use super::inventory::Inventory;
use super::sidecars::{FolderSidecars, SidecarSearch, folder_above, last_parts};
use super::statements::Statements;
use crate::error::{Error, Result};
use crate::meaning::sidecars::{HINTS_FILE_NAME, HintsFile, OnLine};
use crate::runtime::limits;
use crate::runtime::text::{self, printable};
use crate::source::{Finder, SharedSource, normal_path};

/// A file that has been read, with all that it names.
pub struct LoadedHints {
    path: PathBuf,
    sections: Vec<LoadedSection>,
    /// Every dataset that it could be for is being opened.
    sees_all_datasets: bool,
}

struct LoadedSection {
    dataset: Option<OnLine<String>>,
    statements: Statements,
    is_used: Cell<bool>,
}

/// The file that applies to the datasets of one folder.
pub struct FolderHints {
    file: Rc<LoadedHints>,
    /// From the file's folder to the data's. For a file that the user named, also from the top of the tree.
    ways_down: Vec<PathBuf>,
    /// The sentence for README.txt.
    pub remark: String,
}

pub struct HintsSearch<'a> {
    inventory: &'a Inventory,
    finder: &'a Finder<'a>,
    named: Option<Rc<LoadedHints>>,
    loaded: HashMap<PathBuf, Rc<LoadedHints>>,
}

/// None unless the folder lies within the file's.
fn way_down(file: &Path, folder: &Path) -> Option<PathBuf> {
    let file = normal_path(&path::absolute(file).ok()?);
    let folder = normal_path(&path::absolute(folder).ok()?);
    Some(folder.strip_prefix(file.parent()?).ok()?.into())
}

impl LoadedHints {
    pub fn load(file: &SharedSource, finder: &Finder) -> Result<Self> {
        if file.size() > limits::HINTS_FILE_BYTES {
            let cause = format!("it is over the limit of {}", text::size(limits::HINTS_FILE_BYTES));
            return Err(Error::input(cause).about(file.shown()).advise("a hint's key may be a glob"));
        }
        let parsed = HintsFile::parse(&file.read_sidecar()?, &file.shown()).map_err(Error::input)?;
        let mut sections = Vec::new();
        for section in parsed.sections {
            let statements = Statements::of_section(&section, file.path(), finder)?;
            sections.push(LoadedSection { dataset: section.dataset, statements, is_used: Cell::new(false) });
        }
        Ok(Self { path: file.path().into(), sections, sees_all_datasets: false })
    }
}

impl FolderHints {
    /// What it says of one dataset of the folder, which goes by any of these names.
    pub fn of_dataset(&self, names: &[&str]) -> Statements {
        let mut statements = Statements::default();
        for section in &self.file.sections {
            let is_meant =
                |dataset: &OnLine<String>| names.iter().any(|name| self.is_meant_by(&dataset.value, name));
            if section.dataset.as_ref().is_none_or(is_meant) {
                section.is_used.set(true);
                statements.override_with(&section.statements);
            }
        }
        statements
    }

    /// A section names the path of a dataset, or of a folder of datasets.
    fn is_meant_by(&self, section: &str, name: &str) -> bool {
        let leads_there = |way: &PathBuf| way.join(name) == Path::new(section) || way.starts_with(section);
        !section.is_empty() && self.ways_down.iter().any(leads_there)
    }
}

impl<'a> HintsSearch<'a> {
    /// A file that the user has named takes the place of all others.
    pub fn new(named: Option<LoadedHints>, inventory: &'a Inventory, finder: &'a Finder<'a>) -> Self {
        let named = named.map(|file| Rc::new(LoadedHints { sees_all_datasets: true, ..file }));
        Self { inventory, finder, named, loaded: HashMap::new() }
    }

    /// The nearest one: beside the data, in the folder above, or further up within a folder that is being opened.
    pub fn of_folder(
        &mut self,
        folder: &Path,
        beside: &FolderSidecars,
        sidecar_search: &mut SidecarSearch,
    ) -> Result<Option<FolderHints>> {
        if let Some(file) = &self.named {
            return Ok(Some(self.of_named(file, folder)));
        }
        // A folder of TFDS is a whole dataset, so the one above is not worth a request.
        let levels_outside = if beside.info.is_some() { 0 } else { 1 };
        let mut found = beside.hints_file.clone();
        let mut current = folder.to_owned();
        for levels in 0.. {
            if let Some(file) = found {
                let remark = format!("The hints in {}{HINTS_FILE_NAME} are applied.", "../".repeat(levels));
                let ways_down = vec![last_parts(folder, levels)];
                return Ok(Some(FolderHints { file: self.load(&file)?, ways_down, remark }));
            }
            match folder_above(&current) {
                Some(above) if levels < levels_outside || self.inventory.is_listed(&above) => current = above,
                _ => break,
            }
            found = sidecar_search.hints_file_above(&current)?;
        }
        Ok(None)
    }

    fn of_named(&self, file: &Rc<LoadedHints>, folder: &Path) -> FolderHints {
        let name = text::shown(file.path.file_name().unwrap_or_default().as_ref());
        let mut ways_down = vec![self.inventory.place_of(folder)];
        ways_down.extend(way_down(&file.path, folder));
        FolderHints { file: file.clone(), ways_down, remark: format!("The hints in {name} are applied.") }
    }

    fn load(&mut self, file: &SharedSource) -> Result<Rc<LoadedHints>> {
        if let Some(known) = self.loaded.get(file.path()) {
            return Ok(known.clone());
        }
        let sees_all_datasets = file.path().parent().is_some_and(|folder| self.inventory.is_listed(folder));
        let loaded = Rc::new(LoadedHints { sees_all_datasets, ..LoadedHints::load(file, self.finder)? });
        self.loaded.insert(file.path().into(), loaded.clone());
        Ok(loaded)
    }

    /// Call it when all datasets have had their turn. A part of the data may just not have been downloaded.
    pub fn warn_of_unused_sections(&self, names: &[String]) {
        let mut files: Vec<_> = self.named.iter().chain(self.loaded.values()).collect();
        files.sort_by_key(|file| &file.path);
        for file in files.into_iter().filter(|file| file.sees_all_datasets) {
            for section in file.sections.iter().filter(|section| !section.is_used.get()) {
                let Some(OnLine { value: dataset, place }) = &section.dataset else { continue };
                let names = text::first_few(names.iter().map(printable), 8);
                let dataset = text::excerpt(dataset, 80);
                self.finder
                    .runtime
                    .warn(format!("{place}: no dataset is named {dataset}; those opened are {names}"));
            }
        }
    }
}
