//! The `graph_schema.pbtxt` of TF-GNN, which gives the type and shape of each node's and edge's features.
//!
//! A feature of a set is one flat list for all its members, whose number is under `#size`.

use std::sync::Arc;

use super::pbtxt::{self, PbtxtParser};
use super::sidecar::check_sizes;
use super::{Descriptions, Metadata, Sidecar, Unfit, too_many_dimensions};
use crate::meaning::declaration::{Declaration, Dim, Spec};
use crate::meaning::{DType, Shape, shape_text};
use crate::message::Message;
use crate::runtime::limits;
use crate::runtime::text::counted;

const SIZE: &str = "#size";

struct GraphSchema {
    sets: Vec<GraphSet>,
    metadata: Arc<Metadata>,
    descriptions: Arc<Descriptions>,
}

/// The context, a node set or an edge set.
struct GraphSet {
    /// What its keys start with: `context/`, or `nodes/paper.`
    prefix: String,
    description: String,
    features: Vec<GraphFeature>,
}

#[derive(Default)]
struct GraphFeature {
    name: String,
    description: String,
    /// None for strings.
    dtype: Option<DType>,
    /// Those of one member's value. None is ragged.
    dims: Vec<Option<u64>>,
}

pub(super) fn is_meant(text: &str) -> bool {
    matches!(pbtxt::first_word(text), "context" | "node_sets" | "edge_sets" | "info")
        && text.contains("node_sets")
}

pub(super) fn read(text: &str) -> Result<Box<dyn Sidecar>, String> {
    let sets = parse(text)?;
    let mut descriptions = Descriptions::default();
    for set in &sets {
        descriptions.add(&set.key(SIZE), &set.description);
        for feature in &set.features {
            descriptions.add(&set.key(&feature.name), &feature.description);
        }
    }
    let metadata = declare(&sets, GraphLayout { prefix: "", has_one_component: true }).into();
    Ok(Box::new(GraphSchema { sets, metadata, descriptions: descriptions.into() }))
}

/// What a record shows, and the schema does not say.
#[derive(Clone, Copy)]
struct GraphLayout<'a> {
    /// What the writer put before every key.
    prefix: &'a str,
    /// If so, the context is one value of each feature.
    has_one_component: bool,
}

fn declare(sets: &[GraphSet], layout: GraphLayout) -> Metadata {
    let mut metadata = Metadata::default();
    for set in sets {
        let key = |name: &str| format!("{}{}", layout.prefix, set.key(name));
        let has_one_member = set.is_context() && layout.has_one_component;
        let list = || Declaration { spec: Spec::Any, is_list: true, ..Declaration::default() };
        if !set.is_context() {
            metadata.declare(&key(SIZE), Declaration::default());
        }
        if set.prefix.starts_with("edges/") {
            metadata.declare(&key("#source"), list());
            metadata.declare(&key("#target"), list());
        }
        for feature in &set.features {
            let key = key(&feature.name);
            let Some(dtype) = feature.dtype else {
                let is_list = !has_one_member || !feature.dims.is_empty();
                metadata.declare(&key, Declaration { is_list, ..Declaration::default() });
                continue;
            };
            // Ragged rows lie end to end, and their lengths are under `KEY.d1` and so on.
            let even_dims = feature.dims.rsplit(Option::is_none).next().unwrap_or(&[]);
            let mut dims: Vec<Dim> = even_dims.iter().flatten().copied().map(Dim::Fixed).collect();
            let is_list = !has_one_member || even_dims.len() < feature.dims.len();
            if is_list {
                dims.insert(0, Dim::Unknown);
            }
            metadata.declare_array(&key, dtype, dims);
            if is_list {
                metadata.mark_as_list(&key);
            }
        }
    }
    metadata
}

impl GraphSet {
    fn new(prefix: String) -> Self {
        Self { prefix, description: String::new(), features: Vec::new() }
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn is_context(&self) -> bool {
        self.prefix == "context/"
    }

    /// Whether each feature has a value of its shape for every member.
    fn check_counts(&self, graph_prefix: &str, record: &Message) -> Result<(), Unfit> {
        let key = |name: &str| format!("{graph_prefix}{}", self.key(name));
        let Some(sizes) = record.list(key(SIZE)) else { return Ok(()) };
        let members = sizes.ints().fold(0, |sum: u64, size| sum.saturating_add(size.unsigned_abs()));
        for feature in &self.features {
            let Some(shape) = feature.dims.iter().copied().collect::<Option<Shape>>() else { continue };
            let Some(list) = record.list(key(&feature.name)) else { continue };
            let expected = shape.iter().fold(members, |product, &size| product.saturating_mul(size));
            if list.len() as u64 != expected {
                let values = counted(list.len(), "value");
                let reason =
                    format!("it has {values}, and not {members} of the shape {}", shape_text(&shape));
                return Err(Unfit::of_key(key(&feature.name), &reason));
            }
        }
        Ok(())
    }
}

impl GraphSchema {
    fn layout_of<'a>(&self, record: &Message<'a>) -> Option<GraphLayout<'a>> {
        let size_key = self.sets.iter().find(|set| !set.is_context())?.key(SIZE);
        let size_features =
            record.features.iter().filter(|feature| feature.key.ends_with(size_key.as_bytes()));
        let sizes = size_features.min_by_key(|feature| feature.key.len())?;
        let prefix = str::from_utf8(&sizes.key[..sizes.key.len() - size_key.len()]).ok()?;
        if prefix.len() > limits::KEY_BYTES_IN_SCHEMA {
            return None;
        }
        Some(GraphLayout {
            prefix,
            has_one_component: sizes.value.lists().iter().all(|list| list.len() <= 1),
        })
    }
}

impl Sidecar for GraphSchema {
    fn stated(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        // A sampler leaves out a set that is empty.
        let layout = self.layout_of(record).unwrap_or(GraphLayout { prefix: "", has_one_component: true });
        let metadata = Arc::new(declare(&self.sets, layout));
        check_sizes(&metadata, record)?;
        for set in &self.sets {
            set.check_counts(layout.prefix, record)?;
        }
        Ok(metadata)
    }

    fn descriptions(&self) -> Option<&Arc<Descriptions>> {
        Some(&self.descriptions)
    }
}

fn parse(text: &str) -> Result<Vec<GraphSet>, String> {
    let mut sets = Vec::new();
    let mut keys = 0;
    pbtxt::parse_fields(text, &mut |parser, name| {
        let set = match name {
            "context" => {
                let mut context = GraphSet::new("context/".into());
                parse_set(parser, &mut context)?;
                context
            }
            "node_sets" => parse_named_set(parser, "nodes")?,
            "edge_sets" => parse_named_set(parser, "edges")?,
            _ => return parser.skip_value(0),
        };
        keys += 1 + set.features.len();
        if keys > limits::KEYS_IN_SCHEMA || set.prefix.len() > limits::KEY_BYTES_IN_SCHEMA {
            return Err(parser.error("its keys are more or longer than a schema may have"));
        }
        sets.push(set);
        Ok(())
    })?;
    Ok(sets)
}

fn parse_named_set(parser: &mut PbtxtParser, folder: &str) -> Result<GraphSet, String> {
    let mut set = GraphSet::new(format!("{folder}/."));
    parser.message(&mut |parser, name| {
        match name {
            "key" => set.prefix = format!("{folder}/{}.", parser.string()?),
            "value" => parse_set(parser, &mut set)?,
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })?;
    Ok(set)
}

fn parse_set(parser: &mut PbtxtParser, set: &mut GraphSet) -> Result<(), String> {
    parser.message(&mut |parser, name| {
        match name {
            "description" => set.description = parser.string()?,
            "features" => set.features.push(parse_named_feature(parser)?),
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })
}

fn parse_named_feature(parser: &mut PbtxtParser) -> Result<GraphFeature, String> {
    let mut feature = GraphFeature::default();
    parser.message(&mut |parser, name| {
        match name {
            "key" => feature.name = parser.string()?,
            "value" => parse_feature(parser, &mut feature)?,
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })?;
    Ok(feature)
}

fn parse_feature(parser: &mut PbtxtParser, feature: &mut GraphFeature) -> Result<(), String> {
    parser.message(&mut |parser, name| {
        match name {
            "description" => feature.description = parser.string()?,
            "dtype" => match parser.word() {
                "" => return Err(parser.error("expected a type, such as DT_FLOAT")),
                word => feature.dtype = dtype_named(word),
            },
            "shape" => feature.dims = parse_shape(parser)?,
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })
}

fn parse_shape(parser: &mut PbtxtParser) -> Result<Vec<Option<u64>>, String> {
    let mut dims = Vec::new();
    parser.message(&mut |parser, name| {
        match name {
            "dim" if dims.len() + 1 == limits::DIMENSIONS => return Err(parser.error(&too_many_dimensions())),
            "dim" => dims.push(parse_dim(parser)?),
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })?;
    Ok(dims)
}

fn parse_dim(parser: &mut PbtxtParser) -> Result<Option<u64>, String> {
    let mut size: i64 = 0;
    parser.message(&mut |parser, name| {
        match name {
            "size" => size = parser.word().parse().map_err(|_| parser.error("a size is a whole number"))?,
            _ => parser.skip_value(0)?,
        }
        Ok(())
    })?;
    Ok(u64::try_from(size).ok())
}

/// `DT_FLOAT`, `DT_INT32` and so on.
fn dtype_named(name: &str) -> Option<DType> {
    match name.strip_prefix("DT_")? {
        "FLOAT" | "BFLOAT16" => Some(DType::F32),
        "DOUBLE" => Some(DType::F64),
        "HALF" => Some(DType::F16),
        name => DType::named(name),
    }
}
