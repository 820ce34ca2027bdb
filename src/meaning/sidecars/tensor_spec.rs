//! The `.spec` file of TF-Agents: a nest of tensor specs, whose paths are the keys.
//!
//! float32 and int64 are stored as lists, other types as raw bytes, and pictures perhaps as JPEGs.

use std::sync::Arc;

use prost::Message as _;

use super::sidecar::check_sizes;
use super::{Metadata, Sidecar, Unfit, too_many_dimensions};
use crate::meaning::declaration::{Dim, Spec};
use crate::meaning::declared_picture::DeclaredPicture;
use crate::meaning::{DType, FileType, signature, tensor};
use crate::message::proto::spec_nest::Kind;
use crate::message::proto::{SpecDict, SpecNamedTuple, SpecNest, TensorSpec};
use crate::message::{List, Message};
use crate::runtime::limits;

struct DataSpec {
    metadata: Arc<Metadata>,
}

pub(super) fn is_meant(payload: &[u8]) -> bool {
    SpecNest::decode(payload).is_ok_and(|nest| nest.kind.is_some())
}

pub(super) fn read(payload: &[u8]) -> Result<Box<dyn Sidecar>, String> {
    let nest = SpecNest::decode(payload).map_err(|error| error.to_string())?;
    let mut metadata = Metadata::default();
    add_nest(&nest, "", &mut metadata)?;
    Ok(Box::new(DataSpec { metadata: metadata.into() }))
}

/// Decoding has bounded the depth.
fn add_nest(nest: &SpecNest, key: &str, metadata: &mut Metadata) -> Result<(), String> {
    if key.len() > limits::KEY_BYTES_IN_SCHEMA || metadata.declarations.len() > limits::KEYS_IN_SCHEMA {
        return Err("its keys are more or longer than a schema may have".into());
    }
    let inside = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}/{name}") };
    match &nest.kind {
        Some(Kind::Tensor(spec) | Kind::BoundedTensor(spec)) => add_tensor(spec, key, metadata)?,
        Some(Kind::List(list) | Kind::Tuple(list)) => {
            for (index, value) in list.values.iter().enumerate() {
                add_nest(value, &inside(&index.to_string()), metadata)?;
            }
        }
        Some(Kind::Dict(SpecDict { members }) | Kind::NamedTuple(SpecNamedTuple { members })) => {
            for member in members {
                if let Some(value) = &member.value {
                    add_nest(value, &inside(&member.name), metadata)?;
                }
            }
        }
        None => {}
    }
    Ok(())
}

fn add_tensor(spec: &TensorSpec, key: &str, metadata: &mut Metadata) -> Result<(), String> {
    let sizes = spec.shape.as_ref().map_or(&[][..], |shape| &shape.dim);
    if sizes.len() > limits::DIMENSIONS {
        return Err(too_many_dimensions());
    }
    let dims = sizes.iter().map(|dim| u64::try_from(dim.size).map_or(Dim::Unknown, Dim::Fixed)).collect();
    if let Some(dtype) = u8::try_from(spec.dtype).ok().and_then(tensor::raw_dtype_of) {
        metadata.declare_array(key, dtype, dims);
    }
    Ok(())
}

impl Sidecar for DataSpec {
    fn stated(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        // Whether pictures were compressed is a setting of the writer, which the file does not hold.
        let mut metadata = Metadata::clone(&self.metadata);
        for (key, declaration) in &mut metadata.declarations {
            if let Spec::Array(array) = &declaration.spec
                && array.dims.len() == 3
                && array.dtype == DType::U8
                && record.list(key).is_some_and(holds_a_picture)
            {
                declaration.spec = Spec::Picture(DeclaredPicture::new(DType::U8, &array.dims));
            }
        }
        let metadata = Arc::new(metadata);
        check_sizes(&metadata, record)?;
        Ok(metadata)
    }
}

fn holds_a_picture(list: List) -> bool {
    let file = list.strings().next().and_then(signature::recognise);
    file.is_some_and(|file| matches!(file.file_type, FileType::Picture(_)))
}
