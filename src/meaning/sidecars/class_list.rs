//! Class names as people keep them: a table from a spreadsheet, or a name on each line.
//!
//! A wrong name is worse than none, so whatever could be read in two ways is refused.

use std::collections::BTreeMap;

use super::class_table::{ClassTable, is_title_of_names};
use super::label_map::{LabelMapEntry, too_many_classes};
use crate::runtime::{limits, text};

/// The rarer in names, the earlier.
const DELIMITERS: [u8; 4] = *b"\t;|,";
const LINE_BYTES: usize = 64 << 10;
/// As a first line, these may be a title or a class.
const DOUBTFUL_TITLES: [&str; 6] = ["name", "label", "class", "category", "text", "title"];
const EXCERPT_WIDTH: usize = 30;

pub(super) type Classes = BTreeMap<i64, LabelMapEntry>;

/// A class as a line states it.
pub(super) struct ListedClass {
    pub line: usize,
    pub id: i64,
    pub entry: LabelMapEntry,
}

struct Line<'a> {
    number: usize,
    text: &'a str,
}

/// `is_spreadsheet` says that the file is named as a table, whose first line is likely a header.
pub(super) fn parse(text: &str, is_spreadsheet: bool) -> Result<Classes, String> {
    let text = tidy(text)?;
    let mut tables = Vec::new();
    for delimiter in DELIMITERS {
        if !text.contains(char::from(delimiter)) {
            continue;
        }
        let table = ClassTable::read(&text, delimiter)?;
        if let Some(classes) = table.classes()? {
            return by_id(classes);
        }
        tables.push(table);
    }
    for table in &tables {
        table.refuse_unexplained_columns()?;
    }
    by_id(of_lines(&text, is_spreadsheet)?)
}

/// The text with plain line ends, and with blank lines for the comments and Excel's `sep=` at its top.
fn tidy(text: &str) -> Result<String, String> {
    // Python's csv module writes `\r\r\n` on Windows.
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    let mut tidied = String::with_capacity(text.len());
    let mut is_at_top = true;
    for (number, line) in (1..).zip(text.lines()) {
        if line.len() > LINE_BYTES {
            return Err(format!("line {number}: it is over the limit of {}", text::size(LINE_BYTES as u64)));
        }
        if line.contains(|character: char| character.is_control() && character != '\t') {
            return Err(format!("line {number}: it holds a control character, so this is no list of names"));
        }
        is_at_top &= line.trim().is_empty() || line.starts_with("# ") || line.starts_with("sep=");
        if !is_at_top {
            tidied += line;
        }
        tidied.push('\n');
    }
    Ok(tidied)
}

fn by_id(listed: Vec<ListedClass>) -> Result<Classes, String> {
    if listed.iter().all(|class| class.entry.name.is_none() && class.entry.display_name.is_none()) {
        return Err("it names no class".into());
    }
    if listed.len() > limits::LABEL_MAP_CLASSES {
        return Err(too_many_classes());
    }
    let mut classes = Classes::new();
    for ListedClass { line, id, entry } in listed {
        if classes.get(&id).is_some_and(|earlier| *earlier != entry) {
            return Err(format!("line {line}: the id {id} has another name on an earlier line"));
        }
        classes.insert(id, entry);
    }
    Ok(classes)
}

fn of_lines(text: &str, is_spreadsheet: bool) -> Result<Vec<ListedClass>, String> {
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        // A spreadsheet saves its empty columns too.
        let text = line.trim().trim_end_matches([',', ';', '\t']);
        if lines.len() > limits::LABEL_MAP_CLASSES {
            return Err(too_many_classes());
        }
        if !text.is_empty() {
            lines.push(Line { number, text });
        }
    }
    if let Some(first) = lines.first()
        && is_title(first, is_spreadsheet)?
    {
        lines.remove(0);
    }
    let is_one_of_several_columns = text.contains([',', ';', '\t']);
    let starts_as_ids = lines.first().is_some_and(|line| matches!(line.text, "id" | "index"));
    let are_numbers = lines.iter().skip(1).all(|line| text::is_digits(line.text));
    if lines.len() > 1 && are_numbers && (is_one_of_several_columns || starts_as_ids) {
        return Err("it has a column of ids, and none of names".into());
    }
    if let Some(classes) = of_numbered_lines(&lines)? {
        return Ok(classes);
    }
    refuse_gaps(&lines.iter().map(|line| line.number).collect::<Vec<_>>())?;
    Ok((0..).zip(&lines).map(|(id, line)| named(line, id, line.text)).collect())
}

fn is_title(first: &Line, is_spreadsheet: bool) -> Result<bool, String> {
    let title = unquoted(first.text);
    if !is_spreadsheet && DOUBTFUL_TITLES.contains(&title.to_lowercase().as_str()) {
        return Err(format!(
            "line {}: '{title}' may be a header or the class 0; delete the header, or write id,name on each line",
            first.number
        ));
    }
    Ok(is_title_of_names(&title))
}

/// `0:daisy` or `0 daisy`. None if the lines are not of that form.
fn of_numbered_lines(lines: &[Line]) -> Result<Option<Vec<ListedClass>>, String> {
    let mut classes = Vec::new();
    let mut first_unnumbered = None;
    let mut all_have_colons = true;
    for line in lines {
        if let Some((id, name)) = line.text.split_once([':', ' '])
            && text::is_digits(id)
            && let Ok(id_number) = id.parse()
        {
            all_have_colons &= line.text[id.len()..].trim_start().starts_with(':');
            classes.push(named(line, id_number, name.trim_start_matches([':', ' '])));
        } else {
            first_unnumbered = first_unnumbered.or(Some(line));
        }
    }
    if classes.len() * 2 <= lines.len() {
        return Ok(None);
    }
    let counts_from_zero = classes[0].id == 0 && classes.is_sorted_by(|a, b| a.id < b.id);
    if !all_have_colons && !counts_from_zero {
        return Err(format!(
            "line {}: its number may be an id or a part of the name; write id,name on each line",
            classes[0].line
        ));
    }
    match first_unnumbered {
        Some(line) => {
            Err(format!("line {}: '{}' has no id, unlike the others", line.number, excerpt(line.text)))
        }
        None => Ok(Some(classes)),
    }
}

/// Where the place of a line is its id, some readers count a blank line and some do not.
pub(super) fn refuse_gaps(lines: &[usize]) -> Result<(), String> {
    let is_double_spaced = lines.len() > 2 && lines.windows(2).all(|pair| pair[1] == pair[0] + 2);
    match lines.windows(2).find(|pair| pair[1] != pair[0] + 1) {
        Some(pair) if !is_double_spaced => Err(format!(
            "line {}: it is blank, so the ids after it are in doubt; delete it, or write id,name on each line",
            pair[0] + 1
        )),
        _ => Ok(()),
    }
}

fn named(line: &Line, id: i64, name: &str) -> ListedClass {
    let entry = LabelMapEntry { name: Some(unquoted(name)), display_name: None };
    ListedClass { line: line.number, id, entry }
}

/// Without the quotes around all of it, as a spreadsheet or Python writes them.
pub(super) fn unquoted(name: &str) -> String {
    for quote in ['"', '\''] {
        if let Some(inner) = name.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            return inner.trim().replace("\"\"", "\"");
        }
    }
    name.into()
}

pub(super) fn excerpt(text: &str) -> String {
    text::excerpt(text, EXCERPT_WIDTH)
}
