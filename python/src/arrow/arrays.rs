//! The library's columns as Arrow's types and arrays.

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::{ArrayData, ArrayDataBuilder};
use arrow_schema::{ArrowError, DataType, Field};
use half::f16;
use tfr_mount::{ColumnBuffers, ColumnLayout, ColumnarField, DType, ElementType};

/// The type of a whole batch: a struct of its columns.
pub fn batch_type(fields: &[ColumnarField]) -> Result<DataType, ArrowError> {
    let mut columns = Vec::new();
    for field in fields {
        columns.push(Field::new(&field.name, column_type(&field.layout)?, true));
    }
    Ok(DataType::Struct(columns.into()))
}

/// It has the type [`batch_type`].
pub fn batch(fields: &[ColumnarField], columns: Vec<ColumnBuffers>) -> Result<ArrayData, ArrowError> {
    let rows = columns[0].is_present.len();
    let mut arrays = Vec::new();
    for (field, column) in fields.iter().zip(columns) {
        let ColumnBuffers { is_present, offsets, mut elements, .. } = column;
        if field.layout.element == ElementType::Number(DType::F16) {
            elements = halves_as_floats(&elements);
        }
        let builder = array(&column_type(&field.layout)?, rows, &offsets, elements)?;
        arrays.push(builder.nulls(Some(NullBuffer::from(is_present))).build()?);
    }
    ArrayData::builder(batch_type(fields)?).len(rows).child_data(arrays).build()
}

fn column_type(layout: &ColumnLayout) -> Result<DataType, ArrowError> {
    let mut data_type = match layout.element {
        ElementType::Number(dtype) => number_type(dtype)?,
        ElementType::Text => DataType::Utf8,
        // Pictures soon pass the 2 GiB that readers can join into one array with 32-bit offsets.
        ElementType::Bytes => DataType::LargeBinary,
    };
    for &length in layout.fixed_shape.iter().rev() {
        data_type = DataType::new_fixed_size_list(data_type, narrow(length)?, true);
    }
    for _ in 0..layout.list_depth {
        data_type = DataType::new_list(data_type, true);
    }
    Ok(data_type)
}

fn number_type(dtype: DType) -> Result<DataType, ArrowError> {
    Ok(match dtype {
        DType::Bool => DataType::Boolean,
        DType::U8 => DataType::UInt8,
        DType::U16 => DataType::UInt16,
        DType::U32 => DataType::UInt32,
        DType::U64 => DataType::UInt64,
        DType::I8 => DataType::Int8,
        DType::I16 => DataType::Int16,
        DType::I32 => DataType::Int32,
        DType::I64 => DataType::Int64,
        // DuckDB refuses a whole table for one column of float16.
        DType::F16 | DType::F32 => DataType::Float32,
        DType::F64 => DataType::Float64,
        // Arrow has no complex numbers, so each is a pair.
        DType::C64 => DataType::new_fixed_size_list(DataType::Float32, 2, true),
        DType::C128 => DataType::new_fixed_size_list(DataType::Float64, 2, true),
        _ => return Err(ArrowError::NotYetImplemented(format!("a column of {dtype}"))),
    })
}

/// An array of `length` items. `offsets` are those of this level of lists and of the levels within.
fn array(
    data_type: &DataType,
    length: usize,
    offsets: &[Vec<u64>],
    elements: Vec<u8>,
) -> Result<ArrayDataBuilder, ArrowError> {
    // Bytes need not be aligned for the numbers that they hold, though allocators all but always see to it.
    let builder = ArrayData::builder(data_type.clone()).len(length).align_buffers(true);
    Ok(match data_type {
        DataType::List(item) => {
            let item_count = offsets[0][length] as usize;
            let items = array(item.data_type(), item_count, &offsets[1..], elements)?.build()?;
            builder.add_buffer(narrow_all(&offsets[0])?).add_child_data(items)
        }
        DataType::FixedSizeList(item, size) => builder
            .add_child_data(array(item.data_type(), length * *size as usize, offsets, elements)?.build()?),
        DataType::Utf8 => builder.add_buffer(narrow_all(&offsets[0])?).add_buffer(fitted(elements)),
        DataType::LargeBinary => {
            builder.add_buffer(Buffer::from_slice_ref(&offsets[0])).add_buffer(fitted(elements))
        }
        DataType::Boolean => {
            builder.add_buffer(BooleanBuffer::collect_bool(length, |index| elements[index] != 0).into_inner())
        }
        _ => builder.add_buffer(fitted(elements)),
    })
}

fn halves_as_floats(bytes: &[u8]) -> Vec<u8> {
    let (halves, _) = bytes.as_chunks::<2>();
    halves.iter().flat_map(|&half| f16::from_le_bytes(half).to_f32().to_le_bytes()).collect()
}

/// A vector that grew by doubling would keep its spare room for as long as the table lives.
fn fitted(mut elements: Vec<u8>) -> Buffer {
    elements.shrink_to_fit();
    Buffer::from_vec(elements)
}

fn narrow_all(offsets: &[u64]) -> Result<Buffer, ArrowError> {
    // They rise, so if the last fits then all do.
    narrow(offsets[offsets.len() - 1])?;
    Ok(Buffer::from_vec(offsets.iter().map(|&offset| offset as i32).collect::<Vec<_>>()))
}

fn narrow(count: u64) -> Result<i32, ArrowError> {
    i32::try_from(count).map_err(|_| ArrowError::OffsetOverflowError(count as usize))
}
