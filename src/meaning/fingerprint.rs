//! The fingerprint of a set of rules, which is part of a saved scan's file name.
//!
//! **The text that is hashed is frozen.** Any change to it would orphan the scans that users have
//! saved, so it is spelt out here, and owes nothing to the names or the order of live fields. A new
//! rule may add to the end of the text, provided that it adds nothing while it is not in use.

use prost_reflect::MessageDescriptor;

use super::declaration::{Declaration, DeclaredArray, Dim, Spec};
use super::sidecars::{BoxFeature, BoxLayout, LabelMap, Metadata, PatchSize};
use super::{DType, Encoding, Origin, Rules};

/// The revision of the rules that give records their meanings and problems. Raise it when a change
/// to them makes a scan conclude something else, and say in `scan/revisions.rs` which scans that is.
pub const RULES_REVISION: u32 = 2;

impl Rules {
    /// It differs between any two sets of rules that could scan a record differently.
    pub fn fingerprint(&self) -> [u8; 16] {
        self.fingerprint_with(&self.metadata)
    }

    /// That of the same rules to a release that overlooked their metadata. None if they have none.
    pub fn fingerprint_without_metadata(&self) -> Option<[u8; 16]> {
        let Metadata { declarations, classes, patch, .. } = &*self.metadata;
        let has_metadata = !declarations.is_empty() || !classes.is_empty() || patch.is_some();
        has_metadata.then(|| self.fingerprint_with(&Metadata::default()))
    }

    fn fingerprint_with(&self, metadata: &Metadata) -> [u8; 16] {
        xxhash_rust::xxh3::xxh3_128(spell_rules(self, metadata).as_bytes()).to_le_bytes()
    }
}

fn spell_rules(rules: &Rules, metadata: &Metadata) -> String {
    // Naming every field makes whoever adds one decide whether it belongs here.
    let Rules {
        parser,
        hints,
        names_inner_messages: _,
        file_entries: _,
        message_types,
        metadata: _,
        label_map,
        image_key,
        class_key,
        lists_derived: _,
        scans_by_position,
    } = rules;
    let hints = hints.iter().map(|hint| pair(string(&hint.key), declaration(&hint.declaration)));
    let parts = [
        list(hints),
        spell_metadata(metadata),
        optional(label_map.as_deref().map(spell_label_map)),
        optional(image_key.as_deref().map(string)),
        optional(class_key.as_deref().map(string)),
        optional(parser.descriptor.as_ref().map(message)),
        message_types.values().map(message).collect(),
        if *scans_by_position { "ByPosition".into() } else { String::new() },
    ];
    parts.concat()
}

fn spell_metadata(metadata: &Metadata) -> String {
    // Of a sequence of sounds, a scan notes only that it has files. Older scans are told by their revision.
    let Metadata { declarations, classes, boxes, patch, clips: _ } = metadata;
    let declarations = map(declarations.iter().map(|(key, declared)| (bytes(key), declaration(declared))));
    let class_names = |names: &Option<LabelMap>| optional(names.as_ref().map(spell_label_map));
    let classes = map(classes.iter().map(|(key, names)| (bytes(key), class_names(names))));
    let boxes = optional(
        BoxFeature::usual_among(boxes)
            .map(|BoxFeature { key, layout }| pair(bytes(key), box_layout(*layout).into())),
    );
    let patch =
        optional(patch.map(|PatchSize { height, width }| pair(height.to_string(), width.to_string())));
    format!("Metadata {{ declarations: {declarations}, classes: {classes}, boxes: {boxes}, patch: {patch} }}")
}

/// Leaves out the file's name, which does not change what a record means.
fn spell_label_map(label_map: &LabelMap) -> String {
    map(label_map.items.iter().map(|(id, names)| {
        let name = optional(names.name.as_deref().map(string));
        let display_name = optional(names.display_name.as_deref().map(string));
        (id.to_string(), format!("Names {{ name: {name}, display_name: {display_name} }}"))
    }))
}

fn message(descriptor: &MessageDescriptor) -> String {
    pair(string(descriptor.full_name()), bytes(&descriptor.parent_pool().encode_to_vec()))
}

fn declaration(declared: &Declaration) -> String {
    let Declaration { spec, is_list, sample_rate, origin } = declared;
    let spec = spell_spec(spec);
    let rate = optional(sample_rate.map(|rate| rate.to_string()));
    let origin = match origin {
        Origin::Stored => "Stored",
        Origin::Header => "Header",
        Origin::Tensor => "Tensor",
        Origin::Siblings => "Siblings",
        Origin::Metadata => "Metadata",
        Origin::Hint => "Hint",
    };
    format!("Declaration {{ spec: {spec}, is_list: {is_list}, sample_rate: {rate}, origin: {origin} }}")
}

fn spell_spec(spec: &Spec) -> String {
    match spec {
        // A scan that took such text for bytes is found out by its revision, and any other still holds.
        Spec::Any | Spec::TextIfUtf8 => "Any".into(),
        Spec::Text => "Text".into(),
        Spec::Bytes => "Bytes".into(),
        Spec::Array(DeclaredArray { encoding, dtype, dims }) => {
            let encoding = match encoding {
                None => "None",
                Some(Encoding::Base64) => "Some(Base64)",
                Some(Encoding::Zlib) => "Some(Zlib)",
                Some(Encoding::Varint) => "Some(Varint)",
            };
            let dtype = spell_dtype(*dtype);
            let dims = list(dims.iter().map(dimension));
            format!("Array(ArraySpec {{ encoding: {encoding}, dtype: {dtype}, dims: {dims} }})")
        }
        Spec::Shape(dims) => format!("Shape({})", list(dims.iter().map(dimension))),
        Spec::Message(name) => format!("Message({})", optional(name.as_deref().map(string))),
        Spec::Picture(picture) => {
            let dtype = spell_dtype(picture.dtype);
            let dims = list(picture.dims().iter().map(|dim| optional(dim.map(|size| size.to_string()))));
            format!("Picture(PictureSpec {{ dtype: {dtype}, dims: {dims} }})")
        }
    }
}

fn dimension(dim: &Dim) -> String {
    match dim {
        Dim::Fixed(size) => format!("Fixed({size})"),
        Dim::Unknown => "Unknown".into(),
        Dim::Key(key) => format!("Key({})", string(key)),
        Dim::LengthOf(key) => format!("LengthOf({})", string(key)),
        Dim::Listed(key) => format!("Listed({})", string(key)),
    }
}

fn spell_dtype(dtype: DType) -> String {
    let name = match dtype {
        DType::Bool => "Bool",
        DType::U8 => "U8",
        DType::U16 => "U16",
        DType::U32 => "U32",
        DType::U64 => "U64",
        DType::I8 => "I8",
        DType::I16 => "I16",
        DType::I32 => "I32",
        DType::I64 => "I64",
        DType::F16 => "F16",
        DType::F32 => "F32",
        DType::F64 => "F64",
        DType::C64 => "C64",
        DType::C128 => "C128",
        DType::Bytes(width) => return format!("Bytes({width})"),
    };
    name.into()
}

fn box_layout(layout: BoxLayout) -> &'static str {
    match layout {
        BoxLayout::RelativeYxyx => "RelativeYxyx",
        BoxLayout::RelativeXyxy => "RelativeXyxy",
        BoxLayout::Xyxy => "Xyxy",
        BoxLayout::Yxyx => "Yxyx",
        BoxLayout::Xywh => "Xywh",
    }
}

/// Which characters outside ASCII are printable follows Unicode. A name with one that a later
/// Unicode assigns is therefore scanned once more, which costs time and nothing else.
fn string(text: &str) -> String {
    let mut spelt = String::from('"');
    for character in text.chars() {
        if character == '\'' {
            spelt.push(character);
        } else {
            spelt.extend(character.escape_debug());
        }
    }
    spelt + "\""
}

fn bytes(bytes: &[u8]) -> String {
    list(bytes.iter().map(u8::to_string))
}

fn optional(value: Option<String>) -> String {
    match value {
        Some(value) => format!("Some({value})"),
        None => "None".into(),
    }
}

fn pair(first: String, second: String) -> String {
    format!("({first}, {second})")
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn map(entries: impl Iterator<Item = (String, String)>) -> String {
    let mut spelt = String::from("{");
    for (position, (key, value)) in entries.enumerate() {
        let separator = if position == 0 { "" } else { ", " };
        spelt.extend([separator, &key, ": ", &value]);
    }
    spelt + "}"
}
