//! `README.txt`: the first thing that a newcomer reads. It needs one record, and never the scan.

use std::fmt::Write;

use super::record_name;
use super::subject::Subject;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::meaning::{Form, Meaning};
use crate::options::View;
use crate::render::media::Media;
use crate::runtime::text::{self, counted, quoted};
use crate::tree::names::Builder;
use crate::tree::record::{File, Part, Reading, RecordFolder, describe};

const KEYS_SHOWN: usize = 30;
const KEYS_LOADED: usize = 4;
/// Damaged records at the start that are looked past.
const RECORDS_TRIED: u64 = 16;

const FOLDERS: [(View, &str, &str); 7] = [
    (View::Records, "records/", "a folder for each record; record.txt in it shows what it holds"),
    (View::Arrays, "arrays/", "each feature across all records, as one numpy array"),
    (View::Files, "files/", "each feature's pictures or sounds side by side, for a viewer"),
    (View::Summary, "summary/", "schema.txt, class counts, a table of the records, problems"),
    (View::By, "by/", "records by the value of a feature: by/KEY/VALUE/"),
    (View::Export, "export/", "class folders, COCO and YOLO, for training tools"),
    (View::Shards, "shards/", "each file as a dataset of its own: the quick way into a huge set"),
];

/// Which file a key has depends on all records, so the lines that we print have to look.
const LOAD: &str = r#"    def load(key):
        """A feature of all records: one array, or a list where records differ."""
        path = "arrays/" + key
        for ending in (".npy", ".filled.npy", ".bytes.npy"):
            if os.path.exists(path + ending):
                return np.load(path + ending, mmap_mode="r")  # read only when used
        if os.path.exists(path + ".jsonl"):
            return [json.loads(line) for line in open(path + ".jsonl", "rb")]
        rows = np.load(path + ".values.npy", mmap_mode="r")
        for ending in (".step_offsets.npy", ".offsets.npy"):
            if os.path.exists(path + ending):
                ends = np.load(path + ending)
                rows = [rows[a:b] for a, b in zip(ends, ends[1:])]
        return rows
"#;

fn files_of(dataset: &Dataset) -> String {
    format!("{}, {}", counted(dataset.shards.len(), "file"), text::size(dataset.stored_bytes()))
}

pub(super) fn of_root(datasets: &[(String, Subject)]) -> String {
    let rows: Vec<_> =
        datasets.iter().map(|(path, subject)| [format!("  {path}/"), files_of(subject.dataset())]).collect();
    format!(
        "{} of TFRecords, shown as ordinary files. Each has a README.txt that says\nwhat it holds and how to load it in Python.\n\n{}",
        counted(datasets.len(), "dataset"),
        text::table(&rows)
    )
}

pub(super) fn of_dataset(subject: &Subject) -> Result<String> {
    let dataset = subject.dataset();
    let mut out = format!(
        "{}: a TFRecord dataset ({}), shown as ordinary read-only files.\n\n\
         A record is one sample, such as one picture with its label. A feature is one named\n\
         part of each record. Nothing here was converted: files are made as you read them.\n\n",
        text::printable(&dataset.name),
        files_of(dataset)
    );
    let folders = FOLDERS
        .iter()
        .filter(|folder| subject.has(folder.0))
        .map(|(_, name, what)| [format!("  {name}"), what.to_string()]);
    out += &text::table(&folders.collect::<Vec<_>>());
    if subject.spares_downloads {
        out += "\nThe views of all records would download everything, so they are off. To get them,\nname them, as in --views records,arrays,summary, or run `tfr index` first.\n";
    }
    match first_intact_record(&subject.table) {
        Ok(Some((number, record))) => {
            let folder =
                format!("records/{}", record_name(if subject.table.skips_damaged() { 0 } else { number }));
            record.with_reading(|reading| {
                let _ = write!(
                    out,
                    "\nThe first record, {folder}/, holds:\n\n{}",
                    describe(&record, reading, KEYS_SHOWN)
                );
                out += &python(subject, &folder, &record, reading);
            });
        }
        Ok(None) => out += "\nIt has no records that can be read.\n",
        // A file that cannot be read must not take the whole folder's listing with it.
        Err(error) => _ = writeln!(out, "\nIts first record cannot be read: {error}"),
    }
    if let Some(name) = dataset.suggested_label_map.as_ref().and_then(|path| path.file_name()) {
        let _ = writeln!(
            out,
            "\nA label map lies in another folder. If it is this dataset's, --label-map with the path\nof {} gives class names.",
            text::printable(name.as_encoded_bytes())
        );
    }
    Ok(
        out + "\nA damaged record holds only DAMAGED.txt, and reading its row of an array fails.\n--skip-damaged leaves such records out.\n"
    )
}

fn first_intact_record(table: &crate::Table) -> Result<Option<(u64, RecordFolder)>> {
    for number in 0..RECORDS_TRIED {
        let Some(record) = table.load_unskipped(number)? else { break };
        if record.damage.is_none() {
            return Ok(Some((number, RecordFolder::cached(record, &table.dataset().runtime)?)));
        }
    }
    Ok(None)
}

/// The features that someone would load first: the picture, its classes, then the largest.
fn main_features(Reading { message, meanings, scene }: &Reading, dataset: &Dataset) -> Vec<usize> {
    let size = |meaning: &Meaning| meaning.array().map_or(0, |array| array.size());
    let mut features: Vec<usize> =
        (0..meanings.len().min(1000)).filter(|&at| !matches!(meanings[at].form, Form::Nothing)).collect();
    let describes_another =
        |key: &[u8]| [&b"height"[..], b"width", b"format", b"shape"].iter().any(|word| key.ends_with(word));
    features.retain(|&at| scene.picture.is_none() || !describes_another(message.features[at].key));
    features.sort_by_key(|&at| {
        (
            Some(at) != scene.picture,
            !dataset.rules.is_class_key(message.features[at].key),
            std::cmp::Reverse(size(&meanings[at])),
        )
    });
    features.truncate(KEYS_LOADED);
    features
}

fn variable(key: &[u8], taken: &mut Vec<String>) -> String {
    let words = String::from_utf8_lossy(key).to_lowercase();
    let last = words.split('/').rfind(|word| *word != "encoded" && !text::is_digits(word)).unwrap_or("value");
    let last: String =
        last.chars().take(24).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    // The prefix keeps any key from being a keyword or hiding a built-in.
    let name =
        if taken.contains(&last) { format!("all_{last}_{}", taken.len()) } else { format!("all_{last}") };
    taken.push(last);
    name
}

fn python(subject: &Subject, folder: &str, record: &RecordFolder, reading: &Reading) -> String {
    let features = main_features(reading, subject.dataset());
    let mut out = String::from(
        "\nIn Python, started in this folder:\n\n    import json, os\n    import numpy as np\n\n",
    );
    if subject.has(View::Records) {
        let _ = writeln!(
            out,
            "    record = json.load(open({}, \"rb\"))",
            quoted(&format!("{folder}/record.json"))
        );
        let array = |&feature: &usize| {
            [None, Some(0)]
                .into_iter()
                .find_map(|item| record.path_of(File::Of { feature: feature as u32, item, part: Part::Npy }))
        };
        if let Some(path) = features.iter().find_map(array) {
            let _ = writeln!(out, "    first = np.load({})", quoted(&format!("{folder}/{path}")));
        }
    }
    if !subject.has(View::Arrays) || features.is_empty() {
        return out;
    }
    let (mut taken, mut names) = (Vec::new(), Builder::<()>::default());
    let mut path = |feature: usize| {
        let (folder, stem) = names.place(reading.message.features[feature].key);
        [names.path(folder), stem.into()].join("/").trim_start_matches('/').to_owned()
    };
    let _ = writeln!(out, "\n{LOAD}");
    for &feature in &features {
        let _ = writeln!(
            out,
            "    {} = load({})",
            variable(reading.message.features[feature].key, &mut taken),
            quoted(&path(feature))
        );
    }
    if let Some(picture) = reading
        .scene
        .picture
        .filter(|&at| reading.meanings[at].array().is_some() && Media::of(&reading.meanings[at]).is_some())
    {
        let resized = quoted(&format!("arrays/{}.224x224.npy", path(picture)));
        let _ = writeln!(out, "    resized = np.load({resized}, mmap_mode=\"r\")  # any size");
    }
    out + "\nRow i of each array is record i, like x_train[i] and y_train[i] of mnist.load_data().\nThe first use of arrays/ reads the dataset once; what it learns is saved.\n"
}
