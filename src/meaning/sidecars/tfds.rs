//! TFDS's `features.json`, in its three forms, flattened to Example keys as TFDS flattens it.

use std::borrow::Cow;

use serde_json::Value;

use super::{BoxLayout, LabelMap, Metadata, count, dims, dtype, member};
use crate::meaning::declaration::{ArraySpec, Declaration, Dim, PictureSpec, Spec};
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

/// Where a node lies in the tree of features.
#[derive(Clone, Default)]
struct Place {
    path: Vec<String>,
    /// The length of each enclosing sequence, outermost first.
    sequences: Vec<Dim>,
    /// How much of the path leads to the outermost sequence.
    sequence_path: usize,
    depth: usize,
}

struct Flattener<'a> {
    metadata: &'a mut Metadata,
    label_file: &'a dyn Fn(&str) -> Option<LabelMap>,
    /// Keys that hold one value a step, each with the path of its sequence.
    step_counters: Vec<(String, String)>,
    /// Keys whose shape needs the number of steps, each with the path of its sequence.
    uncounted: Vec<(String, String)>,
}

impl Metadata {
    /// `label_file` reads the class names in a file of the given name.
    pub fn add_tfds_features(
        &mut self,
        features: &Value,
        label_file: &dyn Fn(&str) -> Option<LabelMap>,
    ) -> Result<(), String> {
        let mut flattener =
            Flattener { metadata: self, label_file, step_counters: Vec::new(), uncounted: Vec::new() };
        flattener.node(features, Place::default())?;
        let Flattener { step_counters, uncounted, .. } = flattener;
        let counters: std::collections::BTreeMap<_, _> = step_counters.into_iter().collect();
        for (sequence, key) in uncounted {
            if let Some(Declaration { spec: Spec::Array(spec), .. }) =
                self.declarations.get_mut(key.as_bytes())
            {
                match counters.get(&sequence) {
                    Some(counter) => spec.dims[0] = Dim::LengthOf(counter.clone()),
                    None => spec.dims = vec![Dim::Unknown],
                }
            }
        }
        Ok(())
    }
}

/// A node's kind and content. The older forms name the kind only by its Python class.
fn open(node: &Value) -> Result<(String, Cow<'_, Value>), String> {
    let embedded = |text: &str| {
        serde_json::from_str(text)
            .map(Cow::Owned)
            .map_err(|error| format!("a feature's content is not valid JSON: {error}"))
    };
    let last_word = |name: &Value| {
        name.as_str().and_then(|name| name.rsplit('.').next()).unwrap_or_default().to_lowercase()
    };
    if let Some(name) = CONTENT_MEMBERS.into_iter().find(|name| member(node, name).is_object()) {
        return match member(member(node, name), "json").as_str() {
            Some(json) => Ok((last_word(member(node, "pythonClassName")), embedded(json)?)),
            None => Ok((name.to_lowercase(), Cow::Borrowed(member(node, name)))),
        };
    }
    match (last_word(member(node, "type")), member(node, "content")) {
        (class, _) if class.is_empty() && member(node, "pythonClassName").is_null() => {
            Err("a feature has neither a pythonClassName nor a type".into())
        }
        (class, Value::String(text)) => Ok((class, embedded(text)?)),
        (class, content) => Ok((class, Cow::Borrowed(content))),
    }
}

impl Place {
    fn inside(&self, name: &str) -> Self {
        Self { path: self.path.iter().cloned().chain([name.into()]).collect(), ..self.clone() }
    }

    fn in_sequence(mut self, length: Dim) -> Self {
        if self.sequences.is_empty() {
            self.sequence_path = self.path.len();
        }
        self.sequences.push(length);
        self
    }

    /// The key that holds the values. Nested sequences keep their row lengths beside it.
    fn key(&self) -> String {
        self.path.join("/") + if self.sequences.len() > 1 { "/ragged_flat_values" } else { "" }
    }
}

impl Flattener<'_> {
    fn node(&mut self, node: &Value, mut place: Place) -> Result<(), String> {
        place.depth += 1;
        if place.depth > limits::DEPTH {
            return Err(format!("features are nested past the limit of {} levels", limits::DEPTH));
        }
        let (kind, content) = open(node)?;
        let field = |name| member(&content, name);
        let (shape, dtype) = (dims(field("shape"))?, dtype(field("dtype")));
        let encoding = field("encoding").as_str().unwrap_or_default().to_lowercase();
        match kind.as_str() {
            "featuresdict" => {
                // In the oldest form the content itself maps names to nodes, and one may be named `features`.
                let is_node = |value: &Value| member(value, "type").is_string();
                let children =
                    Some(field("features")).filter(|it| it.is_object() && !is_node(it)).unwrap_or(&content);
                for (name, child) in
                    children.as_object().into_iter().flatten().filter(|child| child.1.is_object())
                {
                    self.node(child, place.inside(name))?;
                }
            }
            "sequence" | "dataset" => {
                self.node(
                    field("feature"),
                    place.in_sequence(count(field("length")).map_or(Dim::Unknown, Dim::Fixed)),
                )?;
            }
            "tensor" | "scalar" => self.tensor(&place, dtype, shape, &encoding),
            "image" | "labeledimage" => {
                if kind == "labeledimage" || field("label").is_object() || !field("numClasses").is_null() {
                    self.class_label(&place);
                }
                self.picture(&place, dtype, &shape);
            }
            "video" => {
                let frames = shape.first().cloned().unwrap_or(Dim::Unknown);
                self.picture(&place.in_sequence(frames), dtype, shape.get(1..).unwrap_or_default());
            }
            "audio" => {
                let lazy = field("lazyDecode") == true;
                let shape = if shape.is_empty() { vec![Dim::Unknown] } else { shape };
                match lazy {
                    true => self.declare(&place, Spec::Any),
                    false => self.tensor(&place, dtype.or(Some(DType::I64)), shape, &encoding),
                }
                let rate = count(field("sampleRate")).filter(|rate| (1..=10_000_000).contains(rate) && !lazy);
                if let Some(declaration) = self.metadata.declarations.get_mut(place.key().as_bytes()) {
                    declaration.sample_rate =
                        rate.map(|rate| rate as u32).filter(|_| place.sequences.is_empty());
                }
            }
            "classlabel" => {
                self.class_label(&place);
                self.tensor(&place, Some(DType::I64), Vec::new(), "");
            }
            "boundingbox" | "bboxfeature" => {
                let layout = match field("bboxFormat").as_str().unwrap_or_default().to_uppercase().as_str() {
                    "REL_XYXY" => BoxLayout::RelativeXyxy,
                    "XYXY" => BoxLayout::Xyxy,
                    "YXYX" => BoxLayout::Yxyx,
                    "XYWH" => BoxLayout::Xywh,
                    _ => BoxLayout::RelativeYxyx,
                };
                if place.sequences.len() < 2
                    && (self.metadata.boxes.is_none() || place.key() == "objects/bbox")
                {
                    self.metadata.boxes = Some((place.key().into(), layout));
                }
                self.tensor(&place, Some(DType::F32), vec![Dim::Fixed(4)], "");
            }
            "translation" | "translationvariablelanguages" => {
                let variable = kind != "translation" || field("variableLanguagesPerExample") == true;
                let (names, place) = match variable {
                    true => (vec!["language", "translation"], place.in_sequence(Dim::Unknown)),
                    false => (
                        super::elements(field("languages")).iter().filter_map(Value::as_str).collect(),
                        place,
                    ),
                };
                names.into_iter().for_each(|name| self.declare(&place.inside(name), Spec::Any));
            }
            // Text, and classes of the user's own: their content decides.
            _ => self.declare(&place, Spec::Any),
        }
        Ok(())
    }

    fn declare(&mut self, place: &Place, spec: Spec) {
        let is_list = !place.sequences.is_empty();
        self.metadata.declare(&place.key(), Declaration { spec, is_list, ..Declaration::default() });
        for level in 1..place.sequences.len() {
            let key = format!("{}/ragged_row_lengths_{}", place.path.join("/"), level - 1);
            self.metadata.declare(&key, Declaration { is_list, ..Declaration::default() });
        }
    }

    fn tensor(&mut self, place: &Place, dtype: Option<DType>, mut dims: Vec<Dim>, encoding: &str) {
        let unknown = dims.iter().filter(|dim| **dim == Dim::Unknown).count();
        let Some(dtype) = dtype else {
            self.declare(place, Spec::Any);
            self.metadata.declarations.entry(place.key().into()).or_default().is_list |= !dims.is_empty();
            return;
        };
        if matches!(encoding, "bytes" | "zlib") {
            let (encoding, mut place) = ((encoding == "zlib").then_some(Encoding::Zlib), place.clone());
            if unknown > 1 {
                let shapes = place.inside("shape");
                self.tensor(&shapes, Some(DType::I64), vec![Dim::Fixed(dims.len() as u64)], "");
                dims.fill(Dim::Listed(shapes.key()));
                place = place.inside("value");
            }
            return self.declare(&place, Spec::Array(ArraySpec { encoding, dtype, dims }));
        }
        let sequence = place.path[..place.sequence_path].join("/");
        match &place.sequences[..] {
            [] => {}
            [length] => {
                if dims.is_empty() {
                    self.step_counters.push((sequence, place.key()));
                } else if unknown > 0 && *length == Dim::Unknown {
                    self.uncounted.push((sequence, place.key()));
                }
                dims.insert(0, length.clone());
            }
            _ if unknown > 0 => dims = vec![Dim::Unknown],
            _ => dims.insert(0, Dim::Unknown),
        }
        self.declare(place, Spec::Array(ArraySpec { encoding: None, dtype, dims }));
    }

    fn picture(&mut self, place: &Place, dtype: Option<DType>, shape: &[Dim]) {
        let dims = std::array::from_fn(|axis| {
            if let Some(Dim::Fixed(size)) = shape.get(axis) { Some(*size) } else { None }
        });
        self.declare(place, Spec::Picture(PictureSpec { dtype: dtype.unwrap_or(DType::U8), dims }));
    }

    fn class_label(&mut self, place: &Place) {
        let parts: Vec<String> = place.path.iter().map(|part| part.replace('/', ".")).collect();
        let names = (self.label_file)(&format!("{}.labels.txt", parts.join("-")));
        self.metadata.classes.insert(place.key().into(), names);
    }
}
