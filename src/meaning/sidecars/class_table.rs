//! Finding the ids and the names among the columns of a table of classes.

use csv::{ReaderBuilder, StringRecord};

use super::class_list::{ListedClass, excerpt, refuse_gaps, unquoted};
use super::label_map::{LabelMapEntry, too_many_classes};
use crate::runtime::{limits, text};

const MAX_COLUMNS: usize = 64;
/// A header may come after a few lines of titles.
const ROWS_BEFORE_HEADER: usize = 8;

// Titles are compared by their letters alone, in lower case.
#[rustfmt::skip]
const ID_TITLES: [&str; 16] = [
    "id", "index", "idx", "classid", "labelid", "categoryid", "classindex", "labelindex", "classidx", "label",
    "class", "category", "target", "number", "no", "#",
];
/// The best for display first.
#[rustfmt::skip]
const NAME_TITLES: [&str; 14] = [
    "displayname", "classname", "labelname", "categoryname", "name", "classnames", "names", "label", "class",
    "category", "labels", "classes", "text", "title",
];
/// What programs write in place of a number.
const NO_NUMBERS: [&str; 6] = ["nan", "na", "inf", "infinity", "null", "none"];
const ADVICE: &str = "give the file a header with the columns id and name";

pub(super) struct ClassTable {
    delimiter: u8,
    /// None of them is blank.
    rows: Vec<Row>,
}

struct Row {
    line: usize,
    cells: StringRecord,
}

/// Which column holds what.
struct Columns {
    /// Without one, the rows count from 0.
    id: Option<usize>,
    name: usize,
    /// A name for machines, such as `/m/09x0r`, which records may hold as their class text.
    code: Option<usize>,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("").trim()
    }

    /// Without the empty cells at its end.
    fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| whole_number(cell.trim()).is_some())
    }

    fn is_titled(&self, column: usize, titles: &[&str]) -> bool {
        titles.contains(&letters(self.cell(column)).as_str())
    }
}

impl ClassTable {
    /// The text has plain line ends.
    pub fn read(text: &str, delimiter: u8) -> Result<Self, String> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        let mut rows = Vec::new();
        for cells in builder.from_reader(text.as_bytes()).records() {
            let cells = cells.map_err(|error| error.to_string())?;
            let start = cells.position().expect("a reader gives each record its position");
            let blank_lines =
                text.bytes().skip(start.byte() as usize).take_while(|&byte| byte == b'\n').count();
            let mut row = Row { line: start.line() as usize + blank_lines, cells };
            if row.width() > MAX_COLUMNS {
                return Err(format!("line {}: it is over the limit of {MAX_COLUMNS} columns", row.line));
            }
            if rows.len() > limits::LABEL_MAP_CLASSES + ROWS_BEFORE_HEADER {
                return Err(too_many_classes());
            }
            row.cells = row.cells.iter().take(row.width()).collect();
            if !row.cells.is_empty() {
                rows.push(row);
            }
        }
        Ok(Self { delimiter, rows })
    }

    /// None if it has neither a header nor ids, when it is cut at this delimiter.
    pub fn classes(&self) -> Result<Option<Vec<ListedClass>>, String> {
        if let Some(last) = self.rows.last()
            && last.cells.iter().next_back().is_some_and(|cell| cell.ends_with('\n'))
            && last.cells.len() > 1
        {
            return Err(format!("line {}: the closing quote is missing", last.line));
        }
        if let Some(place) = self.place_of_header() {
            let header = &self.rows[place];
            let body = &self.rows[place + 1..];
            refuse_wider_rows(body, header.width())?;
            return listed(body, &Columns::by_header(header, body)?).map(Some);
        }

        let Some((first, rest)) = self.rows.split_first() else { return Ok(None) };
        let has_ids = (0..first.width()).any(|column| is_numeric(rest, column));
        if has_ids && first.width() > 1 && !first.has_number() {
            return self.below_unknown_header(first, rest).map(Some);
        }
        match Columns::by_content(&self.rows)? {
            Some(columns) => listed(&self.rows, &columns).map(Some),
            None => Ok(None),
        }
    }

    fn place_of_header(&self) -> Option<usize> {
        let place = self.rows.iter().take(ROWS_BEFORE_HEADER).position(is_header)?;
        let is_caption =
            |row: &Row| row.width() == 1 || (!row.has_number() && row.width() < self.rows[place].width());
        self.rows[..place].iter().all(is_caption).then_some(place)
    }

    /// The first row is a header in other words, unless it is a class whose id is mistyped or missing.
    fn below_unknown_header(&self, header: &Row, body: &[Row]) -> Result<Vec<ListedClass>, String> {
        let columns = Columns::by_content(body)?.ok_or(format!("no column holds names; {ADVICE}"))?;
        let classes = listed(body, &columns)?;
        let title = columns.id.map_or("", |column| header.cell(column));
        let word = letters(title);
        let is_word = word.chars().count() > 1
            && !word.contains(char::is_numeric)
            && !title.starts_with('#')
            && !NO_NUMBERS.contains(&word.as_str());
        if !is_word && classes.iter().all(|class| class.id != 0) {
            return Err(no_id(header, title));
        }
        Ok(classes)
    }

    /// Lines that all have as many cells are no names with commas in them, unless a blank follows each comma.
    pub fn refuse_unexplained_columns(&self) -> Result<(), String> {
        let Some(first) = self.rows.first() else { return Ok(()) };
        let is_even = self.rows.iter().all(|row| row.width() == first.width());
        let is_prose = |row: &Row| row.cells.iter().skip(1).all(|cell| cell.starts_with(' '));
        let is_sentences = self.delimiter == b',' && self.rows.len() > 1 && self.rows.iter().all(is_prose);
        if first.width() > 1 && is_even && !is_sentences {
            return Err(format!(
                "line {}: it has {} columns, and none holds ids; {ADVICE}, or write one name on each line",
                first.line,
                first.width()
            ));
        }
        Ok(())
    }
}

impl Columns {
    fn by_header(header: &Row, body: &[Row]) -> Result<Self, String> {
        let (numeric, texts): (Vec<usize>, Vec<usize>) =
            (0..header.width()).partition(|&column| is_numeric(body, column));
        let mut ids = numeric.clone();
        ids.retain(|&column| header.is_titled(column, &ID_TITLES));
        if ids.is_empty() && header.cell(0).is_empty() && numeric.contains(&0) {
            // pandas gives its index no title.
            ids.push(0);
        }
        let titled = |title: &str| (0..header.width()).find(|&column| header.is_titled(column, &[title]));
        let mut names: Vec<usize> = NAME_TITLES.into_iter().filter_map(titled).collect();
        // Names may be numbers, but text is the better name.
        names.sort_by_key(|column| numeric.contains(column));
        names.retain(|column| !ids.contains(column));
        let only_text = if let [only] = texts[..] { Some(only) } else { None };
        let Some(name) = names.first().copied().or(only_text) else {
            return Err(format!("line {}: no column is called name or display_name; {ADVICE}", header.line));
        };

        let id = only_id_column(&ids, body)?;
        if id.is_none() {
            refuse_other_ids(header, body, name, &numeric)?;
        }
        let others = texts.iter().copied().filter(|&column| column != name);
        let code = others.clone().find(|&column| holds_codes(body, column));
        let second_name = others.clone().find(|column| names.contains(column));
        Ok(Self { id, name, code: second_name.or(code) })
    }

    fn by_content(rows: &[Row]) -> Result<Option<Self>, String> {
        let width = rows.iter().map(Row::width).max().unwrap_or(0);
        let is_mostly_cut = rows.iter().filter(|row| row.width() > 1).count() * 2 > rows.len();
        let (numeric, mut texts): (Vec<usize>, Vec<usize>) =
            (0..width).partition(|&column| is_numeric(rows, column));
        texts.retain(|&column| rows.iter().any(|row| !row.cell(column).is_empty()));
        let code = texts.iter().copied().find(|&column| holds_codes(rows, column));
        if !is_mostly_cut || (numeric.is_empty() && code.is_none()) {
            return Ok(None);
        }
        if texts.len() > 1 {
            texts.retain(|&column| Some(column) != code);
        }
        let name = match texts[..] {
            [only] => only,
            [] => return Err(format!("line {}: no column holds names; {ADVICE}", rows[0].line)),
            [_, second, ..] => {
                let row = rows.iter().find(|row| !row.cell(second).is_empty()).unwrap_or(&rows[0]);
                return Err(format!(
                    "line {}: several columns may be the name; put quotes around a name that holds a comma, or {ADVICE}",
                    row.line
                ));
            }
        };
        Ok(Some(Self { id: only_id_column(&numeric, rows)?, name, code: code.filter(|&code| code != name) }))
    }
}

fn is_header(row: &Row) -> bool {
    let is_known = |column| row.is_titled(column, &ID_TITLES) || row.is_titled(column, &NAME_TITLES);
    // In `label, tag`, which is a class with its synonyms, only one word is a title.
    let is_prose = row.cells.iter().skip(1).all(|cell| cell.starts_with(' '));
    let known_titles = (0..row.width()).filter(|&column| is_known(column)).count();
    let titles_needed = if is_prose { 2 } else { 1 };
    row.width() > 1 && !row.has_number() && known_titles >= titles_needed
}

pub(super) fn is_title_of_names(title: &str) -> bool {
    NAME_TITLES.contains(&letters(title).as_str())
}

fn letters(title: &str) -> String {
    title
        .chars()
        .filter(|&character| character.is_alphanumeric() || character == '#')
        .collect::<String>()
        .to_lowercase()
}

/// Columns that agree are as good as one.
fn only_id_column(candidates: &[usize], rows: &[Row]) -> Result<Option<usize>, String> {
    let Some((&first, others)) = candidates.split_first() else { return Ok(None) };
    for row in rows {
        if let Some(other) = others.iter().find(|&&other| row.cell(other) != row.cell(first)) {
            return Err(format!(
                "line {}: column {} or column {} may be the id; {ADVICE}, and no other index",
                row.line,
                first + 1,
                other + 1
            ));
        }
    }
    Ok(Some(first))
}

/// Rows are numbered by their place only if nothing else can be meant as their id.
fn refuse_other_ids(header: &Row, body: &[Row], name: usize, numeric: &[usize]) -> Result<(), String> {
    for column in (0..header.width()).filter(|&column| column != name) {
        let title = excerpt(header.cell(column));
        if numeric.contains(&column) {
            return Err(format!("line {}: '{title}' may be the id or another number; {ADVICE}", header.line));
        }
        if header.is_titled(column, &["id", "index"])
            && let Some(row) = body.iter().find(|row| whole_number(row.cell(column)).is_none())
        {
            return Err(no_id(row, row.cell(column)));
        }
    }
    Ok(())
}

fn refuse_wider_rows(body: &[Row], width: usize) -> Result<(), String> {
    match body.iter().find(|row| row.width() > width) {
        Some(row) => Err(format!(
            "line {}: it has more columns than the header; put quotes around a name that holds the separator",
            row.line
        )),
        None => Ok(()),
    }
}

fn listed(rows: &[Row], columns: &Columns) -> Result<Vec<ListedClass>, String> {
    if columns.id.is_none() {
        refuse_gaps(&rows.iter().map(|row| row.line).collect::<Vec<_>>())?;
    }
    let mut classes = Vec::new();
    for (place, row) in (0..).zip(rows) {
        let id = match columns.id.map(|column| row.cell(column)) {
            Some(cell) => whole_number(cell).filter(|&id| id >= 0).ok_or_else(|| no_id(row, cell))?,
            None => place,
        };
        if row.cell(columns.name).contains('\n') {
            return Err(format!("line {}: the name runs on into the next line; check its quotes", row.line));
        }
        let text_of = |column| Some(unquoted(row.cell(column))).filter(|name| !name.is_empty());
        let entry = match columns.code {
            Some(code) => LabelMapEntry { name: text_of(code), display_name: text_of(columns.name) },
            None => LabelMapEntry { name: text_of(columns.name), display_name: None },
        };
        classes.push(ListedClass { line: row.line, id, entry });
    }
    Ok(classes)
}

fn no_id(row: &Row, cell: &str) -> String {
    format!("line {}: '{}' is no id; an id is a whole number from 0 up", row.line, excerpt(cell))
}

/// By its majority, so that one mistyped id is an error and does not change how the file is read.
fn is_numeric(rows: &[Row], column: usize) -> bool {
    let numbers = rows.iter().filter(|row| whole_number(row.cell(column)).is_some()).count();
    numbers > 0 && numbers * 2 >= rows.len()
}

/// pandas writes `3.0` in a column that has a gap.
fn whole_number(cell: &str) -> Option<i64> {
    let whole = match cell.split_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole,
        _ => cell,
    };
    whole.parse().ok()
}

/// Those of Freebase, as `/m/09x0r`, or of WordNet, as `n01440764`.
fn holds_codes(rows: &[Row], column: usize) -> bool {
    let is_code = |cell: &str| {
        let is_synset = cell.len() == 9 && cell.strip_prefix('n').is_some_and(text::is_digits);
        is_synset || matches!(cell.as_bytes(), [b'/', b'a'..=b'z', b'/', ..])
    };
    rows.iter().all(|row| is_code(row.cell(column)))
}
