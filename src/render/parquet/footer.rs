//! The end of the file: its schema, and where each column of each row group lies.

use polars_parquet_format::thrift::protocol::TCompactOutputProtocol;
use polars_parquet_format::{
    ColumnChunk, ColumnMetaData, ColumnOrder, CompressionCodec, ConvertedType, Encoding, FieldRepetitionType,
    FileMetaData, IntType, KeyValue, ListType, LogicalType, RowGroup, SchemaElement, Statistics, StringType,
    Type, TypeDefinedOrder,
};

use super::page::{Extremes, PageCounts};
use super::shape::{LeafShape, ValueType};

/// The file starts and ends with it.
pub const MAGIC: &[u8] = b"PAR1";
/// The names that the format prescribes within a list.
const LIST_PATH: [&str; 2] = ["list", "element"];

/// A column as its readers see it.
pub struct Field<'a> {
    pub name: &'a str,
    /// One, or the members of a struct. They are nested alike.
    pub leaves: Vec<LeafShape>,
}

pub struct GroupFacts {
    pub rows: u64,
    /// One for each leaf of each field.
    pub chunks: Vec<ChunkFacts>,
}

/// The pages of one leaf in one row group.
#[derive(Default)]
pub struct ChunkFacts {
    pub offset: u64,
    pub bytes: u64,
    pub counts: PageCounts,
    pub extremes: Option<Extremes>,
}

/// With its length and the magic after it. `notes` are for particular readers, by name.
pub fn footer(fields: &[Field], groups: Vec<GroupFacts>, notes: Vec<(&str, String)>) -> Vec<u8> {
    let mut schema = vec![SchemaElement { repetition_type: None, ..group("schema", fields.len()) }];
    for field in fields {
        field.add_to(&mut schema);
    }
    let leaves = fields.iter().map(|field| field.leaves.len()).sum();
    let notes = notes.into_iter().map(|(key, value)| KeyValue { key: key.into(), value: Some(value) });
    let metadata = FileMetaData {
        version: 1,
        schema,
        num_rows: groups.iter().map(|group| group.rows as i64).sum(),
        row_groups: groups.into_iter().map(|group| row_group(group, fields)).collect(),
        key_value_metadata: Some(notes.collect()),
        created_by: Some(concat!("tfr-mount version ", env!("CARGO_PKG_VERSION")).into()),
        column_orders: Some(vec![ColumnOrder::TYPEORDER(TypeDefinedOrder {}); leaves]),
        encryption_algorithm: None,
        footer_signing_key_metadata: None,
    };
    let mut bytes = Vec::new();
    metadata
        .write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut bytes))
        .expect("a vector takes all bytes");
    let length = bytes.len() as u32;
    bytes.extend_from_slice(&length.to_le_bytes());
    bytes.extend_from_slice(MAGIC);
    bytes
}

impl Field<'_> {
    fn add_to(&self, schema: &mut Vec<SchemaElement>) {
        let [repeated_name, element_name] = LIST_PATH;
        let first = self.leaves[0];
        let mut name = self.name;
        for _ in 0..first.nesting.depth() {
            schema.push(SchemaElement {
                converted_type: Some(ConvertedType::LIST),
                logical_type: Some(LogicalType::LIST(ListType {})),
                ..group(name, 1)
            });
            schema.push(SchemaElement {
                repetition_type: Some(FieldRepetitionType::REPEATED),
                ..group(repeated_name, 1)
            });
            name = element_name;
        }
        if first.member.is_some() {
            schema.push(group(name, self.leaves.len()));
        }
        for shape in &self.leaves {
            schema.push(leaf(shape.member.unwrap_or(name), shape.value_type));
        }
    }

    fn path_of(&self, leaf: LeafShape) -> Vec<String> {
        let mut path = vec![self.name];
        path.extend(LIST_PATH.repeat(leaf.nesting.depth().into()));
        path.extend(leaf.member);
        path.into_iter().map(String::from).collect()
    }
}

fn group(name: &str, children: usize) -> SchemaElement {
    SchemaElement {
        type_: None,
        type_length: None,
        repetition_type: Some(FieldRepetitionType::OPTIONAL),
        name: name.into(),
        num_children: Some(children as i32),
        converted_type: None,
        scale: None,
        precision: None,
        field_id: None,
        logical_type: None,
    }
}

fn leaf(name: &str, value_type: ValueType) -> SchemaElement {
    let mut leaf =
        SchemaElement { type_: Some(physical_type(value_type)), num_children: None, ..group(name, 0) };
    if value_type == ValueType::Text {
        leaf.converted_type = Some(ConvertedType::UTF8);
        leaf.logical_type = Some(LogicalType::STRING(StringType {}));
    } else if value_type == ValueType::UInt64 {
        leaf.converted_type = Some(ConvertedType::UINT_64);
        leaf.logical_type = Some(LogicalType::INTEGER(IntType { bit_width: 64, is_signed: false }));
    }
    leaf
}

fn physical_type(value_type: ValueType) -> Type {
    match value_type {
        ValueType::Bool => Type::BOOLEAN,
        ValueType::Int64 | ValueType::UInt64 => Type::INT64,
        ValueType::Float => Type::FLOAT,
        ValueType::Double => Type::DOUBLE,
        ValueType::Text | ValueType::Binary => Type::BYTE_ARRAY,
    }
}

fn row_group(GroupFacts { rows, chunks }: GroupFacts, fields: &[Field]) -> RowGroup {
    let bytes = chunks.iter().map(|chunk| chunk.bytes as i64).sum();
    let mut chunks = chunks.into_iter();
    let mut columns = Vec::new();
    for field in fields {
        for (&leaf, chunk) in field.leaves.iter().zip(&mut chunks) {
            columns.push(column_chunk(chunk, leaf, field.path_of(leaf)));
        }
    }
    RowGroup {
        columns,
        total_byte_size: bytes,
        num_rows: rows as i64,
        sorting_columns: None,
        file_offset: None,
        total_compressed_size: Some(bytes),
        ordinal: None,
    }
}

fn column_chunk(chunk: ChunkFacts, leaf: LeafShape, path: Vec<String>) -> ColumnChunk {
    let (min_value, max_value) = chunk.extremes.map(|Extremes { least, greatest }| (least, greatest)).unzip();
    let statistics = Statistics {
        max: None,
        min: None,
        null_count: Some((chunk.counts.entries - chunk.counts.values) as i64),
        distinct_count: None,
        is_max_value_exact: max_value.is_some().then_some(true),
        is_min_value_exact: min_value.is_some().then_some(true),
        max_value,
        min_value,
    };
    let metadata = ColumnMetaData {
        type_: physical_type(leaf.value_type),
        encodings: vec![Encoding::PLAIN, Encoding::RLE],
        path_in_schema: path,
        codec: CompressionCodec::UNCOMPRESSED,
        num_values: chunk.counts.entries as i64,
        total_uncompressed_size: chunk.bytes as i64,
        total_compressed_size: chunk.bytes as i64,
        key_value_metadata: None,
        data_page_offset: chunk.offset as i64,
        index_page_offset: None,
        dictionary_page_offset: None,
        statistics: Some(statistics),
        encoding_stats: None,
        bloom_filter_offset: None,
        bloom_filter_length: None,
        size_statistics: None,
    };
    ColumnChunk {
        file_path: None,
        file_offset: 0,
        meta_data: Some(metadata),
        offset_index_offset: None,
        offset_index_length: None,
        column_index_offset: None,
        column_index_length: None,
        crypto_metadata: None,
        encrypted_column_metadata: None,
    }
}
