//! `export/coco/`

use std::io::Write;
use std::sync::Arc;

use serde_json::json;

use super::classes::Classes;
use crate::error::Result;
use crate::render::json;
use crate::runtime::Lazy;
use crate::scan::LabelledPicture;
use crate::table::{ScannedTable, Slice};
use crate::tree::folder::{self, Plan};
use crate::tree::gallery::{Exhibit, gallery};
use crate::tree::names::ROOT;
use crate::tree::node::Node;
use crate::tree::pieces::{self, Section, WrittenPieces};
use crate::tree::record_name;

pub(super) fn folder(table: Arc<ScannedTable>, classes: Arc<Lazy<Classes>>) -> Node {
    folder::folder(move || {
        let category = |(id, name): &(i64, String)| json!({"id": id, "name": name, "supercategory": "none"});
        let categories = json::pretty(&classes.get()?.all.iter().map(category).collect::<Vec<_>>());
        let id_digits = table.stats().box_classes.counts.values().sum::<u64>().to_string().len();
        let sections = vec![
            Section::Fixed(
                [
                    b"{\"info\": {}, \"licenses\": [], \"categories\": ",
                    categories.trim_ascii_end(),
                    b", \"images\": [\n",
                ]
                .concat()
                .into(),
            ),
            Section::per_row(&table, List::Images),
            Section::Fixed("], \"annotations\": [\n".into()),
            Section::per_row(&table, List::Annotations { classes: classes.clone(), id_digits }),
            Section::Fixed("]}\n".into()),
        ];
        let mut plan = Plan::default();
        plan.add(ROOT, "annotations.json", pieces::file(sections));
        plan.add(ROOT, "images", gallery(&table, Exhibit::Picture { for_detector: true }));
        Ok(plan)
    })
}

/// An entry's size must not depend on how many precede it: ids are padded, and the first has a
/// space where the others have a comma.
enum List {
    Images,
    Annotations { classes: Arc<Lazy<Classes>>, id_digits: usize },
}

impl List {
    /// Writes a record's entries, and counts them.
    fn entries(
        &self,
        row: u64,
        target: Option<&LabelledPicture>,
        count: &mut u64,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let Some(LabelledPicture { file_type, width, height, boxes: Some(boxes), .. }) = target else {
            return Ok(());
        };
        let mut begin = |out: &mut Vec<u8>| {
            out.push(if *count == 0 { b' ' } else { b',' });
            *count += 1;
            *count
        };
        let Self::Annotations { classes, id_digits } = self else {
            begin(out);
            let name = format!("{}.{}", record_name(row), file_type.extension());
            let _ = writeln!(
                out,
                r#"{{"id": {row}, "file_name": "{name}", "width": {width}, "height": {height}}}"#
            );
            return Ok(());
        };
        let classes = classes.get()?;
        for object in boxes {
            let (id, crowd, [xmin, ymin, xmax, ymax]) =
                (begin(out), u8::from(object.is_crowd), object.corners);
            let category = classes.rank(&object.class).map_or(0, |rank| classes.all[rank].0);
            let [x, y, w, h] = [(xmin, width), (ymin, height), (xmax - xmin, width), (ymax - ymin, height)]
                .map(|(share, side)| share * *side as f64);
            // The corners were float32, so further digits would be noise.
            let [x, y, w, h, area] = [x, y, w, h, w * h].map(|value| (value * 1e4).round() / 1e4);
            let _ = writeln!(
                out,
                r#"{{"id": {id:id_digits$}, "image_id": {row}, "category_id": {category}, "bbox": [{x:?}, {y:?}, {w:?}, {h:?}], "area": {area:?}, "iscrowd": {crowd}, "segmentation": []}}"#
            );
        }
        Ok(())
    }
}

impl WrittenPieces for List {
    fn each_piece(&self, slice: &Slice, mut count: u64, visit: &mut dyn FnMut(&[u8], u64)) -> Result<()> {
        let mut piece = Vec::new();
        slice.each_picture(|row, target| {
            let before = count;
            piece.clear();
            self.entries(row.number, target, &mut count, &mut piece)?;
            visit(&piece, count - before);
            Ok(())
        })
    }
}
