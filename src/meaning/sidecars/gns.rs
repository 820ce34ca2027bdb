//! The `metadata.json` of GNS ("Learning to Simulate"), whose records are trajectories of particles.
//!
//! The file gives only sizes. The keys and their types are those of its authors' reader.

use std::sync::Arc;

use serde_json::Value;

use super::json::{self, member};
use super::sidecar::check_sizes;
use super::{Metadata, Sidecar, Unfit};
use crate::meaning::DType;
use crate::meaning::declaration::Dim;
use crate::message::{List, Message};
use crate::runtime::text::counted;

const POSITION: &str = "position";
const PARTICLE_TYPE: &str = "particle_type";
const STEP_CONTEXT: &str = "step_context";

struct Simulation {
    metadata: Arc<Metadata>,
    dimensions: u64,
    sequence_length: Option<u64>,
    is_unmistakable: bool,
}

pub(super) fn is_meant(metadata: &Value) -> bool {
    let is_of_particles = ["bounds", "default_connectivity_radius", "vel_mean", "sequence_length"]
        .iter()
        .any(|name| json::has(metadata, name));
    is_of_particles && json::size(metadata, "dim").is_ok()
}

pub(super) fn read(file: &Value) -> Result<Box<dyn Sidecar>, String> {
    let dimensions = json::size(file, "dim")?;
    let mut metadata = Metadata::default();
    metadata.declare_array(POSITION, DType::F32, vec![Dim::Unknown, Dim::Fixed(dimensions)]);
    metadata.declare_array(PARTICLE_TYPE, DType::I64, vec![Dim::Unknown]);
    if let Some(means) = member(file, "context_mean").as_array() {
        metadata.declare_array(STEP_CONTEXT, DType::F32, vec![Dim::Fixed(means.len() as u64)]);
    }
    let sequence_length = json::count(member(file, "sequence_length"));
    let is_unmistakable = json::has(file, "vel_mean");
    Ok(Box::new(Simulation { metadata: metadata.into(), dimensions, sequence_length, is_unmistakable }))
}

impl Sidecar for Simulation {
    fn stated(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    fn is_unmistakable(&self) -> bool {
        self.is_unmistakable
    }

    fn fit(&self, record: &Message) -> Result<Arc<Metadata>, Unfit> {
        let position = record.position(POSITION.as_bytes(), true).ok_or(Unfit::OtherKeys)?;
        let steps = record.features[position].value.lists();
        let types = record.list(PARTICLE_TYPE).ok_or(Unfit::OtherKeys)?;

        // The authors store one step more than they state, and some other writers do not.
        if let Some(stated) = self.sequence_length
            && !matches!((steps.len() as u64).checked_sub(stated), Some(0 | 1))
        {
            let reason = format!("it has {}, and sequence_length is {stated}", counted(steps.len(), "step"));
            return Err(Unfit::of_key(POSITION, &reason));
        }
        let particles = element_count(&types, DType::I64);
        for step in steps {
            let coordinates = element_count(step, DType::F32);
            if coordinates != particles.saturating_mul(self.dimensions) {
                let values = counted(coordinates, "value");
                let particles = counted(particles, "particle");
                let reason = format!("a step has {values} for {particles}, and dim is {}", self.dimensions);
                return Err(Unfit::of_key(POSITION, &reason));
            }
        }
        check_sizes(&self.metadata, record)?;
        Ok(self.metadata.clone())
    }
}

/// Be they raw bytes or numbers.
fn element_count(list: &List, dtype: DType) -> u64 {
    match list {
        List::Bytes(_) => list.strings().map(|raw| raw.len() as u64).sum::<u64>() / dtype.size(),
        _ => list.len() as u64,
    }
}
