//! TFDS's `features.json`, in its three forms, flattened to Example keys as TFDS flattens it.
//!
//! The file is a tree. Dictionaries add to the key, sequences add an axis, and leaves are declared.
//! A sequence of tensors is stored as one flat list, so where both its length and one of the tensor's
//! dimensions are unknown, the length is taken from a key of the same sequence that has one value a step.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::json::{self, member};
use super::sidecar::{Declarations, LabelFiles};
use super::{BoxFeature, BoxLayout, Descriptions, Metadata, Sidecar};
use crate::meaning::clips::ClipFormat;
use crate::meaning::declaration::{Declaration, DeclaredArray, Dim, MAX_SAMPLE_RATE, Spec};
use crate::meaning::declared_picture::DeclaredPicture;
use crate::meaning::{DType, Encoding};
use crate::runtime::limits;

/// The members of a current node, one of which holds its content.
const CONTENT_MEMBERS: [&str; 11] = [
    "featuresDict",
    "sequence",
    "tensor",
    "image",
    "video",
    "audio",
    "classLabel",
    "boundingBox",
    "text",
    "translation",
    "jsonFeature",
];

/// The kinds of node that a whole record can be.
const TOP_KINDS: [&str; 5] =
    ["featuresdict", "sequence", "dataset", "translation", "translationvariablelanguages"];

pub(super) fn is_meant(features: &Value) -> bool {
    let has_older_form =
        json::has(features, "content") && TOP_KINDS.contains(&&*class_name(member(features, "type")));
    has_older_form
        || member(features, "pythonClassName").is_string()
        || member(features, "featuresDict").is_object()
        || member(member(features, "sequence"), "feature").is_object()
        || member(member(features, "translation"), "languages").is_array()
}

pub(super) fn read(features: &Value, label_file: LabelFiles) -> Result<Box<dyn Sidecar>, String> {
    let mut metadata = Metadata::default();
    let mut descriptions = Descriptions::default();
    let mut walker = TfdsWalker {
        metadata: &mut metadata,
        descriptions: &mut descriptions,
        label_file,
        step_counters: BTreeMap::new(),
        uncounted: Vec::new(),
    };
    walker.add_node(features, TfdsPlace::default())?;
    walker.count_steps();
    Ok(Box::new(Declarations {
        metadata: metadata.into(),
        descriptions: descriptions.into(),
        is_unmistakable: true,
    }))
}

/// A node of the tree, whichever form it was written in.
struct TfdsNode<'a> {
    /// Its member or its Python class, in lower case.
    kind: String,
    content: Cow<'a, Value>,
}

impl<'a> TfdsNode<'a> {
    fn open(node: &'a Value) -> Result<Self, String> {
        let python_class = member(node, "pythonClassName");
        for name in CONTENT_MEMBERS {
            let content = member(node, name);
            if !content.is_object() {
                continue;
            }
            return match member(content, "json").as_str() {
                Some(embedded) => Self::embedded(class_name(python_class), embedded),
                None => Ok(Self { kind: name.to_lowercase(), content: Cow::Borrowed(content) }),
            };
        }
        // The older forms name the kind only by its Python class.
        let kind = class_name(member(node, "type"));
        if kind.is_empty() && python_class.is_null() {
            return Err("a feature has neither a pythonClassName nor a type".into());
        }
        match member(node, "content") {
            Value::String(embedded) => Self::embedded(kind, embedded),
            content => Ok(Self { kind, content: Cow::Borrowed(content) }),
        }
    }

    /// A node whose content is JSON inside a string.
    fn embedded(kind: String, content: &str) -> Result<Self, String> {
        match serde_json::from_str(content) {
            Ok(content) => Ok(Self { kind, content: Cow::Owned(content) }),
            Err(error) => Err(format!("a feature's content is not valid JSON: {error}")),
        }
    }

    fn get(&self, name: &str) -> &Value {
        member(&self.content, name)
    }

    fn dtype(&self) -> Option<DType> {
        json::dtype(self.get("dtype"))
    }

    fn storage(&self) -> TensorStorage {
        match json::string(self.get("encoding")).to_lowercase().as_str() {
            "bytes" => TensorStorage::Bytes,
            "zlib" => TensorStorage::Zlib,
            _ => TensorStorage::Numbers,
        }
    }

    /// The object that maps a dictionary's names to its nodes.
    fn children(&self) -> &Value {
        // In the oldest form that is the content itself, and a node in it may be named `features`.
        let features = self.get("features");
        let is_node = member(features, "type").is_string();
        if features.is_object() && !is_node { features } else { &self.content }
    }

    fn is_labelled_image(&self) -> bool {
        self.kind == "labeledimage" || self.get("label").is_object() || !self.get("numClasses").is_null()
    }

    fn box_layout(&self) -> BoxLayout {
        match json::string(self.get("bboxFormat")).to_uppercase().as_str() {
            "REL_XYXY" => BoxLayout::RelativeXyxy,
            "XYXY" => BoxLayout::Xyxy,
            "YXYX" => BoxLayout::Yxyx,
            "XYWH" => BoxLayout::Xywh,
            _ => BoxLayout::RelativeYxyx,
        }
    }

    fn sample_rate(&self) -> Option<u32> {
        let rate = u32::try_from(json::count(self.get("sampleRate"))?).ok()?;
        if (1..=MAX_SAMPLE_RATE).contains(&rate) { Some(rate) } else { None }
    }
}

/// A Python class without its module, in lower case.
fn class_name(qualified: &Value) -> String {
    let qualified = json::string(qualified);
    qualified.rsplit('.').next().unwrap_or(qualified).to_lowercase()
}

/// How a tensor's elements lie in an Example.
#[derive(Clone, Copy)]
enum TensorStorage {
    Numbers,
    Bytes,
    Zlib,
}

/// Where a node lies in the tree.
#[derive(Clone, Default)]
struct TfdsPlace {
    path: Vec<String>,
    /// The length of each enclosing sequence, outermost first.
    sequences: Vec<Dim>,
    /// How many parts of the path lead to the outermost sequence.
    parts_to_sequence: usize,
    depth: usize,
}

impl TfdsPlace {
    fn inside(&self, name: &str) -> Self {
        let mut inner = self.clone();
        inner.path.push(name.into());
        inner
    }

    fn in_sequence(mut self, length: Dim) -> Self {
        if self.sequences.is_empty() {
            self.parts_to_sequence = self.path.len();
        }
        self.sequences.push(length);
        self
    }

    fn is_in_nested_sequences(&self) -> bool {
        self.sequences.len() > 1
    }

    /// The key that holds the values. Nested sequences keep their row lengths beside it.
    fn key(&self) -> String {
        let path = self.path.join("/");
        if self.is_in_nested_sequences() { path + "/ragged_flat_values" } else { path }
    }

    fn sequence_path(&self) -> String {
        self.path[..self.parts_to_sequence].join("/")
    }
}

/// A key whose shape needs the number of steps of its sequence.
struct UncountedKey {
    key: String,
    sequence_path: String,
}

struct TfdsWalker<'a> {
    metadata: &'a mut Metadata,
    descriptions: &'a mut Descriptions,
    label_file: LabelFiles<'a>,
    /// By the path of a sequence, a key in it that holds one value a step.
    step_counters: BTreeMap<String, String>,
    uncounted: Vec<UncountedKey>,
}

impl TfdsWalker<'_> {
    fn add_node(&mut self, node: &Value, mut place: TfdsPlace) -> Result<(), String> {
        place.depth += 1;
        if place.depth > limits::DEPTH {
            return Err(format!("features are nested past the limit of {} levels", limits::DEPTH));
        }
        self.descriptions.add(&place.path.join("/"), json::string(member(node, "description")));
        let node = TfdsNode::open(node)?;
        let dims = json::dims(node.get("shape"))?;
        match node.kind.as_str() {
            "featuresdict" => {
                for (name, child) in json::members(node.children()) {
                    if child.is_object() {
                        self.add_node(child, place.inside(name))?;
                    }
                }
            }
            "sequence" | "dataset" => {
                let length = json::dim(node.get("length"));
                self.add_node(node.get("feature"), place.in_sequence(length))?;
            }
            "tensor" | "scalar" => match node.dtype() {
                Some(dtype) => self.add_tensor(&place, dtype, dims, node.storage()),
                None => self.add_strings(&place, &dims),
            },
            "image" | "labeledimage" => {
                if node.is_labelled_image() {
                    self.add_class_names(&place);
                }
                self.add_picture(&place, &node, &dims);
            }
            "video" => {
                let (frames, frame_dims) = dims.split_first().unwrap_or((&Dim::Unknown, &[]));
                self.add_picture(&place.in_sequence(frames.clone()), &node, frame_dims);
            }
            "audio" => self.add_audio(&place, &node, dims),
            "classlabel" => {
                self.add_class_names(&place);
                self.add_numbers(&place, DType::I64, Vec::new());
            }
            "boundingbox" | "bboxfeature" => self.add_boxes(&place, node.box_layout()),
            "translation" | "translationvariablelanguages" => self.add_translation(place, &node),
            "text" => self.declare(&place, Spec::TextIfUtf8),
            // These are classes of the user's own: their content decides.
            _ => self.declare(&place, Spec::Any),
        }
        Ok(())
    }

    fn declare(&mut self, place: &TfdsPlace, spec: Spec) {
        let is_list = !place.sequences.is_empty();
        self.metadata.declare(&place.key(), Declaration { spec, is_list, ..Declaration::default() });
        let inner_sequences = place.sequences.len().saturating_sub(1);
        for level in 0..inner_sequences {
            let key = format!("{}/ragged_row_lengths_{level}", place.path.join("/"));
            self.metadata.declare(&key, Declaration { is_list, ..Declaration::default() });
        }
    }

    /// Adds a tensor of no numeric type.
    fn add_strings(&mut self, place: &TfdsPlace, dims: &[Dim]) {
        self.declare(place, Spec::Any);
        if let Some(declaration) = self.metadata.declarations.get_mut(place.key().as_bytes()) {
            declaration.is_list |= !dims.is_empty();
        }
    }

    fn add_tensor(&mut self, place: &TfdsPlace, dtype: DType, mut dims: Vec<Dim>, storage: TensorStorage) {
        let encoding = match storage {
            TensorStorage::Numbers => return self.add_numbers(place, dtype, dims),
            TensorStorage::Bytes => None,
            TensorStorage::Zlib => Some(Encoding::Zlib),
        };
        let mut value_place = place.clone();
        // A value's size fixes only one unknown dimension. With more, its shape is stored beside it.
        if dims.iter().filter(|dim| **dim == Dim::Unknown).count() > 1 {
            let shape_place = place.inside("shape");
            self.add_numbers(&shape_place, DType::I64, vec![Dim::Fixed(dims.len() as u64)]);
            dims.fill(Dim::Listed(shape_place.key()));
            value_place = place.inside("value");
        }
        self.declare(&value_place, Spec::Array(DeclaredArray { encoding, dtype, dims }));
    }

    /// Adds a tensor that is stored as a list of numbers, with all steps of its sequences end to end.
    fn add_numbers(&mut self, place: &TfdsPlace, dtype: DType, mut dims: Vec<Dim>) {
        let has_unknown_dim = dims.contains(&Dim::Unknown);
        match place.sequences.as_slice() {
            [] => {}
            [length] => {
                if dims.is_empty() {
                    self.step_counters.insert(place.sequence_path(), place.key());
                } else if has_unknown_dim && *length == Dim::Unknown {
                    self.uncounted
                        .push(UncountedKey { key: place.key(), sequence_path: place.sequence_path() });
                }
                dims.insert(0, length.clone());
            }
            _ if has_unknown_dim => dims = vec![Dim::Unknown],
            _ => dims.insert(0, Dim::Unknown),
        }
        self.declare(place, Spec::Array(DeclaredArray { encoding: None, dtype, dims }));
    }

    fn add_picture(&mut self, place: &TfdsPlace, node: &TfdsNode, dims: &[Dim]) {
        let dtype = node.dtype().unwrap_or(DType::U8);
        self.declare(place, Spec::Picture(DeclaredPicture::new(dtype, dims)));
    }

    fn add_audio(&mut self, place: &TfdsPlace, node: &TfdsNode, mut dims: Vec<Dim>) {
        let is_stored_as_file = node.get("lazyDecode") == true;
        if is_stored_as_file {
            return self.declare(place, Spec::Any);
        }
        if dims.is_empty() {
            dims.push(Dim::Unknown);
        }
        let rank = dims.len();
        self.add_tensor(place, node.dtype().unwrap_or(DType::I64), dims, node.storage());
        let Some(sample_rate) = node.sample_rate() else { return };
        if !place.sequences.is_empty() {
            self.metadata.clips.insert(place.key().into(), ClipFormat { sample_rate, rank });
        } else if let Some(declaration) = self.metadata.declarations.get_mut(place.key().as_bytes()) {
            declaration.sample_rate = Some(sample_rate);
        }
    }

    fn add_boxes(&mut self, place: &TfdsPlace, layout: BoxLayout) {
        if !place.is_in_nested_sequences() {
            self.metadata.boxes.push(BoxFeature { key: place.key().into(), layout });
        }
        self.add_numbers(place, DType::F32, vec![Dim::Fixed(4)]);
    }

    fn add_translation(&mut self, place: TfdsPlace, node: &TfdsNode) {
        let languages_vary = node.kind != "translation" || node.get("variableLanguagesPerExample") == true;
        if languages_vary {
            let place = place.in_sequence(Dim::Unknown);
            self.declare(&place.inside("language"), Spec::TextIfUtf8);
            self.declare(&place.inside("translation"), Spec::TextIfUtf8);
        } else {
            for language in json::elements(node.get("languages")).iter().filter_map(Value::as_str) {
                self.declare(&place.inside(language), Spec::TextIfUtf8);
            }
        }
    }

    fn add_class_names(&mut self, place: &TfdsPlace) {
        let parts: Vec<String> = place.path.iter().map(|part| part.replace('/', ".")).collect();
        let names = (self.label_file)(&format!("{}.labels.txt", parts.join("-")));
        self.metadata.classes.insert(place.key().into(), names);
    }

    /// Gives each uncounted key its sequence's counter. One that has none stays flat.
    fn count_steps(self) {
        for UncountedKey { key, sequence_path } in self.uncounted {
            // A name with a slash can have declared the same key again, as anything at all.
            let declaration = self.metadata.declarations.get_mut(key.as_bytes());
            let Some(Declaration { spec: Spec::Array(array), .. }) = declaration else { continue };
            let Some(counter) = self.step_counters.get(&sequence_path) else {
                array.dims = vec![Dim::Unknown];
                continue;
            };
            if let Some(steps) = array.dims.first_mut() {
                *steps = Dim::LengthOf(counter.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_that_is_declared_again_as_a_scalar_is_a_scalar() {
        let scalar = json!({"tensor": {"dtype": "int64"}});
        let vector = json!({"tensor": {"dtype": "int64", "shape": [-1]}});
        let step = json!({"featuresDict": {"features": {"b": vector, "c": scalar}}});
        let features =
            json!({"featuresDict": {"features": {"a": {"sequence": {"feature": step}}, "a/b": scalar}}});

        let sidecar = read(&features, &|_| None).unwrap();
        assert_eq!(sidecar.stated().declarations[b"a/b".as_slice()].spec.to_string(), "int64[]");
    }
}
