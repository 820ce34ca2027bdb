//! The table: a dataset as rows, typed records and arrays. Everything that shows data is built on it.

mod array_spec;
mod catalog;
pub(crate) mod classes;
mod description;
mod feature_arrays;
mod fill;
mod frames;
mod gather;
mod guessed;
mod idle_options;
mod loaded;
pub(crate) mod permutation;
pub(crate) mod postings;
mod record;
mod records;
mod resizing;
mod rows;
mod samples;
mod scanned;
mod slice;
mod status;
mod steps;
pub(crate) mod subset;
mod typed;
mod typed_array;
mod window;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use xxhash_rust::xxh3::Xxh3;

pub use array_spec::{ArrayKind, ArraySpec, PieceSize};
pub use catalog::{Catalog, index_shards};
pub use feature_arrays::FeatureArrays;
pub use fill::unlike_the_scan;
pub use frames::Frames;
use gather::Gathering;
pub use guessed::{GuessedKey, unfit_guess};
pub use loaded::LoadedRecord;
pub use record::Record;
pub use samples::{
    Column, ColumnBuffers, ColumnLayout, ColumnarField, ColumnarReader, ElementType, FillTask, OrderOptions,
    PictureForm, Preview, RowOrder, Sample, SampleOptions, SampleValues, Samples, Thumbnail,
};
pub use scanned::ScannedTable;
pub use slice::{Row, Slice};
pub use status::{Progress, Status};
pub use steps::StepPlace;
use subset::Subset;
pub use typed::{TypedFeature, TypedValue};
pub use typed_array::TypedArray;
pub use window::{Window, zeroed};

use crate::dataset::{Dataset, RecordId};
use crate::error::{Error, ErrorKind, Result};
use crate::meaning::Rules;
use crate::message::FeatureKey;
use crate::options::Options;
use crate::runtime::{Lazy, text};
use crate::scan::ClassCounts;

/// A dataset as rows. Cloning is cheap, and any number of threads may read at once.
///
/// [`Self::len`] and [`Self::record`] need only the index of the files. The methods about keys and
/// arrays need the scan, which reads every record once and is saved for the next time.
///
/// ```
/// use tfr_mount::{DType, FeatureKey, Options, Table, TypedValue};
///
/// let mut options = Options::default();
/// # let folder = tempfile::tempdir().unwrap();
/// # options.index_dir = Some(folder.path().into());
/// let table = Table::open(&["examples/sample/test"], &options)?;
/// assert_eq!(table.len()?, 12);
///
/// // One record.
/// let record = table.record(3)?;
/// let picture = record.feature(&FeatureKey::new("image/encoded")).and_then(|feature| feature.value());
/// let Some(TypedValue::Array(pixels)) = picture else { panic!("no picture") };
/// assert_eq!(pixels.shape(), [160, 224, 3]);
///
/// // Any rows of an array, in any order.
/// let labels = &table.arrays(&FeatureKey::new("image/class/label"))?[0];
/// assert_eq!((labels.dtype(), labels.shape()), (DType::I64, &[12][..]));
/// let rows = [7, 0, 5];
/// let mut bytes = vec![0; table.size_of(labels, &rows)? as usize];
/// table.read(labels, &rows, &mut bytes)?;
/// assert_eq!(bytes, [2i64, 1, 3].map(i64::to_le_bytes).as_flattened());
/// # Ok::<(), tfr_mount::Error>(())
/// ```
#[derive(Clone)]
pub struct Table {
    state: Arc<TableState>,
}

struct TableState {
    dataset: Arc<Dataset>,
    /// Where it lies below the sources' common folder. Empty if it is their only dataset.
    place: PathBuf,
    skips_damaged: bool,
    /// None unless its records are picked from another table's.
    subset: Option<Arc<Subset>>,
    scanned: Lazy<Arc<ScannedTable>>,
    /// The same, unless a subset's scan is worked out without reading its records.
    surveyed: Arc<Lazy<Arc<ScannedTable>>>,
    by_position: OnceLock<Table>,
}

impl Table {
    /// Opens the one dataset that files, folders, globs or URLs hold.
    ///
    /// It reads no record, except the first few if an option names a key.
    pub fn open(sources: &[impl AsRef<Path>], options: &Options) -> Result<Self> {
        let mut tables = Self::open_all(sources, options)?;
        if tables.len() == 1 {
            return Ok(tables.remove(0));
        }
        let names = text::first_few(tables.iter().map(|table| text::printable(table.name())), 12);
        let error = Error::input(format!("the sources hold {} datasets ({names})", tables.len()));
        Err(error.advise("name the files of one of them, open all of them, or merge them"))
    }

    /// Opens every dataset that the sources hold. They share one cache.
    pub fn open_all(sources: &[impl AsRef<Path>], options: &Options) -> Result<Vec<Self>> {
        let mut catalog = Catalog::open(sources, options, None)?;
        catalog.tables = catalog.subsets(options)?;
        catalog.warn_of_idle_options();
        Ok(catalog.tables)
    }

    /// Its path among the datasets of its sources, such as `train`; the only one is named after its files.
    pub fn name(&self) -> String {
        let parts: Vec<_> = self.place().iter().map(|part| part.to_string_lossy()).collect();
        if parts.is_empty() { self.dataset().name.clone() } else { parts.join("/") }
    }

    /// The number of rows. It indexes every file, or with `skip_damaged` scans them.
    pub fn len(&self) -> Result<u64> {
        if self.skips_damaged() {
            return Ok(self.scanned()?.len());
        }
        let dataset = self.dataset();
        if let Some(count) = dataset.known_count() {
            return Ok(count);
        }
        index_shards(dataset.shards.iter().map(Arc::as_ref), &dataset.runtime)?;
        Ok(dataset.known_count().expect("every shard has been indexed"))
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.locate(0)?.is_none())
    }

    /// The keys of all records' features, in byte order.
    pub fn keys(&self) -> Result<Vec<FeatureKey>> {
        Ok(self.scanned()?.stats()?.keys.keys().cloned().collect())
    }

    /// The arrays that a feature can be read as, the most natural first. Text has none.
    pub fn arrays(&self, key: &FeatureKey) -> Result<Vec<ArraySpec>> {
        self.with_arrays_of(key, |arrays| arrays.all())
    }

    /// A feature's pictures as one array, each stretched to this size.
    pub fn resized(&self, key: &FeatureKey, height: u32, width: u32) -> Result<ArraySpec> {
        let refusal =
            || Error::input(format!("{key} holds no pictures, or {width}x{height} is no size for them"));
        self.with_arrays_of(key, |arrays| arrays.resized(width, height))?.ok_or_else(refusal)
    }

    /// The bytes that [`Self::read`] gives for these rows. It reads no record.
    pub fn size_of(&self, array: &ArraySpec, rows: &[u64]) -> Result<u64> {
        Ok(Gathering::plan(self.scanned()?, array, rows)?.size())
    }

    /// Fills `out` with the array as it would be if the table had just these rows, in this order.
    ///
    /// So offsets count from 0 through the values of the same rows. `out` has [`Self::size_of`]
    /// bytes. Only the rows' own records are read, and none if the scan holds their values.
    pub fn read(&self, array: &ArraySpec, rows: &[u64], out: &mut [u8]) -> Result<()> {
        Gathering::plan(self.scanned()?, array, rows)?.fill(out)
    }

    /// The names of a feature's classes, by their ids. Empty if nothing names them.
    ///
    /// They come from a label map or the metadata, else from the records, which needs the scan.
    pub fn class_names(&self, key: &FeatureKey) -> Result<BTreeMap<i64, String>> {
        if let Some(names) = self.dataset().rules.class_names(key.name()) {
            let name_of = |id: i64| names.name(id).map_or_else(|| id.to_string(), String::from);
            return Ok(names.items.keys().map(|&id| (id, name_of(id))).collect());
        }
        let stats = self.whole().scanned()?.stats()?;
        let stated = stats.classes_stated_by(key);
        let texts = stated.into_iter().flat_map(ClassCounts::commonest_texts);
        Ok(texts.map(|(id, text)| (id, text.into())).collect())
    }

    /// The row that a row has in the dataset without `where`, `rows` and `sample`.
    pub fn source_row(&self, row: u64) -> Result<u64> {
        if self.locate(row)?.is_none() {
            return Err(no_such_row(row, self.len()?));
        }
        Ok(self.subset().map_or(row, |subset| subset.source_row(row)))
    }

    /// A hash of its rules, of its choice of records and of its files' names, sizes and times, to tell whether another
    /// process has opened the same data.
    pub fn identity(&self) -> u128 {
        let mut hasher = Xxh3::new();
        hasher.update(self.dataset().fingerprint());
        if let Some(subset) = self.subset() {
            hasher.update(bytemuck::cast_slice(&subset.record_numbers));
        }
        for shard in &self.whole().dataset().shards {
            let modified = shard.source.facts().modified.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);
            hasher.update(shard.source.name().as_bytes());
            hasher.update(&shard.source.size().to_le_bytes());
            hasher.update(&modified.as_nanos().to_le_bytes());
        }
        hasher.digest128()
    }

    /// What has been found amiss so far, a line each.
    pub fn warnings(&self) -> Vec<String> {
        let runtime = &self.dataset().runtime;
        runtime.warnings().into_iter().chain(runtime.store.failure()).collect()
    }

    fn with_arrays_of<T>(&self, key: &FeatureKey, choose: impl FnOnce(FeatureArrays) -> T) -> Result<T> {
        let scanned = self.scanned()?;
        let stats = scanned.stats()?;
        let missing = || Error::new(ErrorKind::NotFound, format!("no record has the key {key}"));
        FeatureArrays::of(scanned, &stats, key).map(choose).ok_or_else(missing)
    }
}

/// For the tree and the commands.
impl Table {
    pub(crate) fn new(dataset: Dataset, place: PathBuf, skips_damaged: bool) -> Self {
        Self::of_parts(dataset, place, skips_damaged, None)
    }

    fn of_parts(dataset: Dataset, place: PathBuf, skips_damaged: bool, subset: Option<Arc<Subset>>) -> Self {
        let dataset = Arc::new(dataset);
        let surveyed = Arc::new(Lazy::new({
            let dataset = dataset.clone();
            let subset = subset.clone();
            move || ScannedTable::new(dataset.clone(), skips_damaged, subset.clone()).map(Arc::new)
        }));
        let scanned = Lazy::new({
            let dataset = dataset.clone();
            let subset = subset.clone();
            let surveyed = surveyed.clone();
            move || {
                if let Some(subset) = &subset
                    && let Some(narrowed) = ScannedTable::narrowed(&dataset, subset)?
                {
                    return Ok(Arc::new(narrowed));
                }
                surveyed.get().cloned()
            }
        });
        let by_position = OnceLock::new();
        Self {
            state: Arc::new(TableState {
                dataset,
                place,
                skips_damaged,
                subset,
                scanned,
                surveyed,
                by_position,
            }),
        }
    }

    /// The same rows with a key for each item of a repeated message. It has a scan of its own.
    pub(crate) fn by_position(&self) -> &Self {
        self.state.by_position.get_or_init(|| {
            let rules = Rules { scans_by_position: true, ..Rules::clone(&self.dataset().rules) };
            Self::new(self.dataset().under(rules.into()), self.place().into(), self.skips_damaged())
        })
    }

    pub(crate) fn subset(&self) -> Option<&Subset> {
        self.state.subset.as_deref()
    }

    /// `2 files, 1.5 KiB`, or for a subset `1.5 KiB out of 2 files`.
    pub(crate) fn extent(&self) -> String {
        let files = text::counted(self.whole().dataset().shards.len(), "file");
        let size = text::size(self.dataset().stored_bytes());
        if self.subset().is_some() { format!("{size} out of {files}") } else { format!("{files}, {size}") }
    }

    /// The table that it is a subset of, or else itself.
    pub(crate) fn whole(&self) -> &Self {
        self.subset().map_or(self, |subset| &subset.whole)
    }

    pub(crate) fn dataset(&self) -> &Arc<Dataset> {
        &self.state.dataset
    }

    pub(crate) fn place(&self) -> &Path {
        &self.state.place
    }

    pub(crate) fn skips_damaged(&self) -> bool {
        self.state.skips_damaged
    }

    /// Waits for the scan, and starts it if need be.
    pub(crate) fn scanned(&self) -> Result<&Arc<ScannedTable>> {
        self.state.scanned.get()
    }

    /// [`Self::scanned`] for a schema or a report, which have to have seen every value.
    pub(crate) fn surveyed(&self) -> Result<&Arc<ScannedTable>> {
        self.state.surveyed.get()
    }

    pub(crate) fn surveyed_if_ready(&self) -> Option<&Arc<ScannedTable>> {
        self.state.surveyed.peek()
    }

    pub(crate) fn is_scanned(&self) -> bool {
        self.state.scanned.peek().is_some()
    }

    /// A row's record. Only if damaged records are skipped does finding it need the scan.
    pub(crate) fn locate(&self, row: u64) -> Result<Option<RecordId>> {
        if self.skips_damaged() { Ok(self.scanned()?.locate(row)) } else { self.dataset().locate(row) }
    }

    fn locate_for_reading(&self, row: u64) -> Result<Option<RecordId>> {
        if self.skips_damaged() { self.locate(row) } else { self.dataset().locate_confirmed(row) }
    }

    /// How many rows from `first` on are known to exist in one shard; 0 only past the last.
    pub(crate) fn known_from(&self, first: u64) -> Result<u64> {
        if !self.skips_damaged() {
            return self.dataset().known_from(first);
        }
        let slice = self.scanned()?.slice(first..u64::MAX);
        Ok(slice.map_or(0, |slice| slice.rows.len() as u64))
    }

    /// A row's record with everything interpreted, through the cache. It may be damaged.
    pub(crate) fn load(&self, row: u64) -> Result<Option<Arc<LoadedRecord>>> {
        let Some(id) = self.locate_for_reading(row)? else { return Ok(None) };
        LoadedRecord::cached(self.dataset(), id).map(Some)
    }

    /// The frames of a row's record, if they spare reading it again.
    pub(crate) fn frames(&self, row: u64) -> Result<Option<Frames<'_>>> {
        Ok(self.locate_for_reading(row)?.and_then(|id| Frames::of(self.dataset(), id)))
    }

    /// [`Self::load`] by a number that counts damaged records, and so never waits for the scan.
    pub(crate) fn load_unskipped(&self, record_number: u64) -> Result<Option<Arc<LoadedRecord>>> {
        let Some(id) = self.dataset().locate_confirmed(record_number)? else { return Ok(None) };
        LoadedRecord::cached(self.dataset(), id).map(Some)
    }
}

pub fn no_such_row(row: u64, rows: u64) -> Error {
    let cause =
        format!("there is no record {row}: the data has {}, numbered from 0", text::counted(rows, "record"));
    Error::new(ErrorKind::NotFound, cause)
}
