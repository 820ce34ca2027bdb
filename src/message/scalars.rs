//! Numbers of any protobuf type, packed or not, as one run of the nearest [`Kind`].

use prost::encoding::encode_varint;
use prost_reflect::Kind as FieldType;

use super::Kind;
use super::wire::{self, Malformed, NumberLayout, Wire};

pub(super) fn nearest_kind(field_type: &FieldType) -> Kind {
    match field_type {
        FieldType::Float => Kind::Float,
        FieldType::Double => Kind::Double,
        FieldType::Uint64 | FieldType::Fixed64 => Kind::UInt64,
        FieldType::Bool => Kind::Bool,
        _ => Kind::Int64,
    }
}

/// The likeliest type of a number that has no schema.
pub(super) fn guess_type(value: &Wire) -> Option<FieldType> {
    match value {
        Wire::Varint(_) => Some(FieldType::Int64),
        Wire::Fixed32(_) => Some(FieldType::Float),
        Wire::Fixed64(_) => Some(FieldType::Double),
        Wire::Bytes(_) | Wire::Group => None,
    }
}

/// Appends the numbers of one occurrence of a field.
pub(super) fn pack(field_type: &FieldType, value: Wire, packed: &mut Vec<u8>) -> Result<(), Malformed> {
    each_number(value, layout(field_type), |bits| put(field_type, bits, packed))
}

pub(super) fn pack_zero(field_type: &FieldType, packed: &mut Vec<u8>) {
    put(field_type, 0, packed);
}

fn layout(field_type: &FieldType) -> NumberLayout {
    match field_type {
        FieldType::Float | FieldType::Fixed32 | FieldType::Sfixed32 => NumberLayout::Fixed32,
        FieldType::Double | FieldType::Fixed64 | FieldType::Sfixed64 => NumberLayout::Fixed64,
        _ => NumberLayout::Varint,
    }
}

/// Visits the bits of each number in one occurrence of a field.
fn each_number(value: Wire, layout: NumberLayout, mut visit: impl FnMut(u64)) -> Result<(), Malformed> {
    match (layout, value) {
        (NumberLayout::Varint, Wire::Varint(bits)) => visit(bits),
        (NumberLayout::Fixed32, Wire::Fixed32(word)) => visit(u32::from_le_bytes(*word).into()),
        (NumberLayout::Fixed64, Wire::Fixed64(word)) => visit(u64::from_le_bytes(*word)),
        (NumberLayout::Varint, Wire::Bytes(mut run)) => {
            while !run.is_empty() {
                visit(wire::take_varint(&mut run)?);
            }
        }
        (NumberLayout::Fixed32, Wire::Bytes(run)) => {
            for word in wire::fixed_width(run)? {
                visit(u32::from_le_bytes(*word).into());
            }
        }
        (NumberLayout::Fixed64, Wire::Bytes(run)) => {
            for word in wire::fixed_width(run)? {
                visit(u64::from_le_bytes(*word));
            }
        }
        _ => return Err(Malformed),
    }
    Ok(())
}

fn put(field_type: &FieldType, bits: u64, packed: &mut Vec<u8>) {
    match field_type {
        FieldType::Float => packed.extend((bits as u32).to_le_bytes()),
        FieldType::Double => packed.extend(bits.to_le_bytes()),
        FieldType::Sint32 | FieldType::Sint64 => {
            let without_zigzag = (bits >> 1) ^ (bits & 1).wrapping_neg();
            encode_varint(without_zigzag, packed);
        }
        FieldType::Int32 | FieldType::Sfixed32 | FieldType::Enum(_) => {
            let sign_extended = i64::from(bits as i32);
            encode_varint(sign_extended as u64, packed);
        }
        FieldType::Bool => encode_varint(u64::from(bits != 0), packed),
        _ => encode_varint(bits, packed),
    }
}
