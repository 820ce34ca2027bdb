//! A selection outside the browser: its record numbers, and the lines that open or write it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

use super::{BrowsedDataset, Query};
use crate::error::Result;
use crate::meaning::Hint;
use crate::options::Options;
use crate::runtime::text::{quoted, shell_word, without_secrets};

const ROWS_FILE: &str = "rows.txt";
const DESTINATION: &str = "selection.tfrecord";

#[derive(Serialize)]
pub struct Takeaway {
    command: String,
    python: String,
    /// The lines read the file of record numbers, because no `--where` says the same.
    needs_rows: bool,
}

/// The same arguments, as `tfr write` and as `tfr.open` take them.
#[derive(Default)]
struct Arguments {
    shell: Vec<String>,
    python: Vec<String>,
    python_remark: String,
}

impl BrowsedDataset {
    /// For `--rows`, so they count in the whole dataset even if a subset is being served.
    pub fn record_numbers(&self, query: &Query) -> Result<String> {
        let selection = self.select(query, self.table.len()?)?;
        let mut lines = String::new();
        for row in selection.rows() {
            let _ = writeln!(lines, "{}", self.table.subset().map_or(row, |subset| subset.source_row(row)));
        }
        Ok(lines)
    }

    pub fn takeaway(&self, query: &Query) -> Takeaway {
        let options = &self.opening.options;
        let mut arguments = Arguments::default();
        if self.table.place().as_os_str().is_empty() {
            arguments.sources(self.opening.sources.iter().map(AsRef::as_ref));
            arguments.switch("merge", options.merge);
        } else {
            // The sources hold other datasets too.
            let shards = &self.table.whole().dataset().shards;
            arguments.sources(shards.iter().map(|shard| shard.source.path()));
            arguments.switch("merge", shards.len() > 1);
        }
        arguments.describing(options);

        let needs_rows = self.table.subset().is_some() || !query.has_only_conditions();
        if needs_rows {
            arguments.text("rows", Some(ROWS_FILE));
        } else {
            arguments.conditions(&query.conditions);
        }
        Takeaway {
            command: format!("tfr write {}", arguments.shell.join(" ")),
            python: format!(
                "import tfr_mount as tfr\nds = tfr.open({}){}",
                arguments.python.join(", "),
                arguments.python_remark
            ),
            needs_rows,
        }
    }
}

fn python_list(texts: &[impl AsRef<str>]) -> String {
    let items: Vec<String> = texts.iter().map(|text| quoted(text.as_ref())).collect();
    match &items[..] {
        [only] => only.clone(),
        _ => format!("[{}]", items.join(", ")),
    }
}

fn path_text(path: &Path) -> String {
    without_secrets(&path.to_string_lossy())
}

impl Arguments {
    fn sources<'p>(&mut self, paths: impl Iterator<Item = &'p Path>) {
        let paths: Vec<String> = paths.map(path_text).collect();
        for path in &paths {
            // It would be taken for an option.
            let start = if path.starts_with('-') { "./" } else { "" };
            self.shell.push(shell_word(&format!("{start}{path}")));
        }
        self.shell.push(DESTINATION.into());
        self.python.push(python_list(&paths));
    }

    /// The options that a condition or a record's number may depend on.
    fn describing(&mut self, options: &Options) {
        self.hints(&options.hints);
        if let Some(path) = options.hints_file.as_deref().map(path_text) {
            self.hints_file(&path, !options.hints.is_empty());
        }
        for (name, path) in [("label_map", &options.label_map), ("proto", &options.proto)] {
            self.text(name, path.as_deref().map(path_text).as_deref());
        }
        self.text("message", options.message.as_deref());
        self.text("image_key", options.image_key.as_deref());
        self.text("class_key", options.class_key.as_deref());
        self.switch("guess", options.guess);
        self.switch("skip_damaged", options.skip_damaged);
        self.switch("anonymous", options.anonymous);
    }

    /// `tfr.open` takes a dict of hints or a file, and not both.
    fn hints_file(&mut self, path: &str, has_other_hints: bool) {
        if has_other_hints {
            self.option("hints", path);
            self.python_remark = format!("  # Add the hints of {} to these.", quoted(path));
        } else {
            self.text("hints", Some(path));
        }
    }

    fn hints(&mut self, hints: &[String]) {
        let mut specs_by_key = BTreeMap::<String, Vec<String>>::new();
        for hint in hints {
            self.option("as", hint);
            if let Ok(Hint { key, spec, .. }) = hint.parse() {
                specs_by_key.entry(key).or_default().push(spec);
            }
        }
        if !hints.is_empty() {
            let entries: Vec<String> = specs_by_key
                .iter()
                .map(|(key, specs)| format!("{}: {}", quoted(key), python_list(specs)))
                .collect();
            self.python.push(format!("hints={{{}}}", entries.join(", ")));
        }
    }

    fn conditions(&mut self, conditions: &[String]) {
        for condition in conditions {
            self.option("where", condition);
        }
        if !conditions.is_empty() {
            self.python.push(format!("where={}", python_list(conditions)));
        }
    }

    fn text(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.option(name, value);
            self.python.push(format!("{name}={}", quoted(value)));
        }
    }

    fn switch(&mut self, name: &str, is_on: bool) {
        if is_on {
            self.shell.push(format!("--{}", name.replace('_', "-")));
            self.python.push(format!("{name}=True"));
        }
    }

    fn option(&mut self, name: &str, value: &str) {
        let separator = if value.starts_with('-') { '=' } else { ' ' };
        self.shell.push(format!("--{}{separator}{}", name.replace('_', "-"), shell_word(value)));
    }
}
