//! `boxes.csv`: a row for each box. The scan has them all, so it reads no record.

use std::io::Write;
use std::sync::Arc;

use super::csv::{write_count, write_text};
use crate::error::Result;
use crate::meaning::{BoundingBox, Number, Rules};
use crate::runtime::text::{counted, printable};
use crate::scan::LabelledPicture;
use crate::table::{ScannedTable, Slice};
use crate::tree::node::Node;
use crate::tree::pieces::{self, Section, WrittenPieces};
use crate::tree::whole_file;

pub(super) const NAME: &str = "boxes.csv";
const HEAD: &str =
    "_record,box,class_id,class,xmin,ymin,xmax,ymax,width,height,picture_width,picture_height,is_crowd\n";

struct BoxRows {
    class_key: Vec<u8>,
}

pub(super) fn file(table: &Arc<ScannedTable>) -> Result<Node> {
    let stats = table.stats()?;
    let mut sections = vec![Section::fixed(HEAD)];
    if stats.with_boxes > 0 {
        let class_key = stats.box_classes.key.clone().unwrap_or_default();
        sections.push(Section::per_row(table, BoxRows { class_key }));
    }
    let mut warnings = Vec::new();
    if stats.with_unusable_boxes > 0 {
        let name = printable(&table.dataset().name);
        let records = counted(stats.with_unusable_boxes, "record");
        warnings.push(format!("{name}: {NAME} leaves out {records} whose box lists are uneven or hold NaN"));
    }
    Ok(whole_file::with_warnings(pieces::file(sections), table.runtime(), warnings))
}

impl WrittenPieces for BoxRows {
    fn each_piece(&self, slice: &Slice, _: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        let mut lines = Vec::new();
        slice.each_picture(|row, picture| {
            lines.clear();
            if let Some(picture) = picture {
                for (number, object) in (0..).zip(picture.boxes.iter().flatten()) {
                    write_count(row.number, &mut lines);
                    lines.push(b',');
                    write_count(number, &mut lines);
                    self.write_box(object, picture, slice.rules(), &mut lines);
                }
            }
            visit(&lines, 0);
            Ok(())
        })
    }
}

impl BoxRows {
    fn write_box(&self, object: &BoundingBox, picture: &LabelledPicture, rules: &Rules, out: &mut Vec<u8>) {
        out.push(b',');
        if let Some(id) = object.class.id {
            Number::Int(id).write(out);
        }
        out.push(b',');
        let mapped = object.class.id.and_then(|id| rules.label_map.as_ref()?.name(id));
        write_text(mapped.or(object.class.name(&self.class_key, rules)).unwrap_or(""), out);
        for corner in object.corners {
            out.push(b',');
            // Nearly all are stored as float32, which has the shorter text.
            let single = corner as f32;
            let number =
                if f64::from(single) == corner { Number::Single(single) } else { Number::Double(corner) };
            number.write(out);
        }
        let [xmin, ymin, xmax, ymax] = object.corners;
        let width = (xmax - xmin) * picture.width as f64;
        let height = (ymax - ymin) * picture.height as f64;
        let _ = writeln!(
            out,
            ",{width:.2},{height:.2},{},{},{}",
            picture.width,
            picture.height,
            u8::from(object.is_crowd)
        );
    }
}
