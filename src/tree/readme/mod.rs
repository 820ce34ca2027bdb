//! `README.txt`: the first thing that a newcomer reads. It needs one record, and never the scan.

mod about;
mod python;

use std::fmt::Write;
use std::sync::Arc;

use super::names::record_name;
use super::record::{RecordFolder, key_table};
use super::subject::{Subject, TreeScope};
use super::{PlacedTable, export};
use crate::error::Result;
use crate::meaning::guess::is_undescribed;
use crate::meaning::{Form, Reading};
use crate::options::View;
use crate::runtime::text::{self, counted};
use crate::table::Table;

pub(super) const NAME: &str = "README.txt";

const KEYS_SHOWN: usize = 30;
/// Damaged records at the start that are looked past.
const RECORDS_TRIED: u64 = 16;

const ABOUT_RECORDS: &str = "
A record is one sample, such as one picture with its label. A feature is one named
part of each record. Nothing here was converted: files are made as you read them.

";

const ABOUT_DOWNLOADS: &str = "
The views of all records would download everything, so they are off. To get them,
name them, as in --views records,arrays,summary, or run `tfr index` first.
";

const ABOUT_GUESSES: &str = "
Nothing says what some of these bytes are. Files with .guess in their names are a guess from
the values; a record's record.txt gives the reasons, and --guess takes them as stated.
";

const ABOUT_DAMAGE: &str = "
A damaged record holds only DAMAGED.txt, and reading its row of an array fails.
--skip-damaged leaves such records out.
";

pub(super) fn of_root(datasets: &[PlacedTable], scope: &Arc<TreeScope>) -> String {
    let mut rows = Vec::new();
    for PlacedTable { path, table } in datasets {
        rows.push([format!("  {path}/"), table.extent()]);
    }
    let count = counted(datasets.len(), "dataset");
    let table = text::table(&rows);
    let about_yolo = export::why_no_root_config(datasets, scope).unwrap_or_default();
    format!(
        "{count} of TFRecords, shown as ordinary files. Each has a README.txt that says\n\
         what it holds and how to load it in Python.\n\n\
         {table}{about_yolo}"
    )
}

pub(super) fn of_dataset(subject: &Subject) -> String {
    let dataset = subject.dataset();
    let name = text::printable(&dataset.name);
    let files = subject.table.extent();
    let mut out = format!("{name}: a TFRecord dataset ({files}), shown as ordinary read-only files.\n");
    if let Some(subset) = subject.table.subset() {
        let _ = writeln!(
            out,
            "It is the subset that {} chose, numbered anew from 0. The column\n\
             _source_record of summary/table.csv has the number of each record in the whole dataset.",
            subset.description
        );
    }
    out += ABOUT_RECORDS;
    out += &table_of_folders(subject);
    if subject.scope.spares_downloads {
        out += ABOUT_DOWNLOADS;
    }
    out += &about_first_record(subject);
    if let Some(path) = &dataset.suggested_label_map
        && let Some(file_name) = path.file_name()
    {
        let file_name = text::printable(file_name.as_encoded_bytes());
        let _ = writeln!(
            out,
            "\nA label map lies in another folder. If it is this dataset's, --label-map with the path\n\
             of {file_name} gives class names."
        );
    }
    out + ABOUT_DAMAGE + &about::paragraphs(&dataset.about)
}

fn table_of_folders(subject: &Subject) -> String {
    let mut rows = Vec::new();
    let mut add = |view: View, name: &str, content: &str| {
        if subject.has(view) {
            rows.push([format!("  {name}"), content.into()]);
        }
    };
    add(View::Records, "records/", "a folder for each record; record.txt in it shows what it holds");
    add(View::Arrays, "arrays/", "each feature across all records, as one numpy array");
    add(View::Files, "files/", "each feature's pictures or sounds side by side, for a viewer");
    add(View::Summary, "summary/", "schema.txt, class counts, a table of the records, problems");
    add(View::By, "by/", "records by the value of a feature: by/KEY/VALUE/");
    add(View::Export, "export/", "the data as Parquet, class folders, COCO and YOLO");
    add(View::Shards, "shards/", "each source file as a dataset of its own: the quick way into a huge set");
    text::table(&rows)
}

fn about_first_record(subject: &Subject) -> String {
    let FirstRecord { row, folder } = match first_intact_record(&subject.table) {
        Ok(Some(first)) => first,
        Ok(None) => return format!("\nIt has no intact record among its first {RECORDS_TRIED}.\n"),
        // A file that cannot be read must not take the whole folder's listing with it.
        Err(error) => return format!("\nIts first record cannot be read: {error}\n"),
    };
    let path = format!("records/{}", record_name(row));
    folder.with_reading(|reading| {
        let keys = key_table(&folder, reading, KEYS_SHOWN);
        let python = python::example(subject, &path, &folder, reading);
        let has_raw_bytes = (0..reading.meanings.len()).any(|position| is_raw(reading, position));
        let guesses = if has_raw_bytes { ABOUT_GUESSES } else { "" };
        format!("\nThe first record, {path}/, holds:\n\n{keys}{guesses}{python}")
    })
}

fn is_raw(reading: &Reading, position: usize) -> bool {
    is_undescribed(reading, position) && !matches!(reading.meanings[position].form, Form::Numbers(_))
}

struct FirstRecord {
    row: u64,
    folder: RecordFolder,
}

fn first_intact_record(table: &Table) -> Result<Option<FirstRecord>> {
    for number in 0..RECORDS_TRIED {
        let Some(record) = table.load_unskipped(number)? else { break };
        if record.damage.is_none() {
            let row = if table.skips_damaged() { 0 } else { number };
            let folder = RecordFolder::cached(record, table.dataset())?;
            return Ok(Some(FirstRecord { row, folder }));
        }
    }
    Ok(None)
}
