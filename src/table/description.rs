//! Values in a form that needs nothing else of their record. It never outlives the process.

use serde::{Deserialize, Serialize};

use crate::container::{PayloadPart, Shard};
use crate::error::{Cause, Error, Result};
use crate::meaning::{Array, DType, Data, Encoding, Picture};
use crate::message::{Kind, List, Value};
use crate::table::{TypedArray, TypedValue};

/// A value of up to this size is copied, which is cheaper than a read of its own.
const INLINE_BYTES: usize = 256;

#[derive(Serialize, Deserialize)]
pub enum StoredValue {
    Array(StoredArray),
    Text(StoredBytes),
    Bytes(StoredBytes),
    List(Vec<StoredValue>),
}

#[derive(Serialize, Deserialize)]
pub struct StoredArray {
    #[serde(with = "StoredDType")]
    pub dtype: DType,
    pub shape: Vec<u64>,
    data: StoredData,
}

/// As [`Data`].
#[derive(Serialize, Deserialize)]
enum StoredData {
    Raw(StoredBytes),
    Encoded(#[serde(with = "StoredEncoding")] Encoding, StoredBytes),
    Numbers(#[serde(with = "StoredKind")] Kind, StoredBytes),
    Tensor(StoredBytes),
    Picture(StoredBytes),
    Stack(Vec<StoredArray>),
}

#[derive(Serialize, Deserialize)]
pub enum StoredBytes {
    Inline(Vec<u8>),
    InRecord(PayloadPart),
}

pub fn encode(values: &[Option<StoredValue>]) -> Vec<u8> {
    postcard::to_stdvec(values).expect("writing to memory cannot fail")
}

pub fn decode(description: &[u8]) -> Result<Vec<Option<StoredValue>>> {
    postcard::from_bytes(description).map_err(unreadable)
}

/// Every byte has passed a checksum, so only a bug leads here.
fn unreadable<E>(_: E) -> Error {
    Error::io("the description of a value", Cause::Bug)
}

impl StoredValue {
    /// `payload` is that of the value's record.
    pub fn of(value: &TypedValue, payload: &[u8]) -> Self {
        match value {
            TypedValue::Array(array) => Self::Array(StoredArray::of(array.unresized(), payload)),
            TypedValue::Text(text) => Self::Text(StoredBytes::of(text.as_bytes(), payload)),
            TypedValue::Bytes(bytes) => Self::Bytes(StoredBytes::of(bytes, payload)),
            TypedValue::List(values) => {
                Self::List(values.iter().map(|value| Self::of(value, payload)).collect())
            }
        }
    }

    /// Reads and verifies what is still in the record, and says how many bytes that was.
    pub fn fetch(&mut self, shard: &Shard, record: u64) -> Result<usize> {
        match self {
            Self::Array(array) => array.fetch(shard, record),
            Self::Text(bytes) | Self::Bytes(bytes) => bytes.fetch(shard, record),
            Self::List(values) => values.iter_mut().map(|value| value.fetch(shard, record)).sum(),
        }
    }

    /// For a value that has been fetched.
    pub fn typed(&self) -> Result<TypedValue<'_>> {
        Ok(match self {
            Self::Array(array) => TypedValue::Array(TypedArray::new(array.array()?)),
            Self::Text(text) => TypedValue::Text(str::from_utf8(text.fetched()).map_err(unreadable)?),
            Self::Bytes(bytes) => TypedValue::Bytes(bytes.fetched()),
            Self::List(values) => TypedValue::List(values.iter().map(Self::typed).collect::<Result<_>>()?),
        })
    }
}

impl StoredArray {
    pub fn of(array: &Array, payload: &[u8]) -> Self {
        let stored = |bytes| StoredBytes::of(bytes, payload);
        let data = match &array.data {
            Data::Raw(bytes) => StoredData::Raw(stored(bytes)),
            Data::Encoded(encoding, bytes) => StoredData::Encoded(*encoding, stored(bytes)),
            Data::Numbers(Value::List(list)) => match list.kind() {
                Some(kind) => StoredData::Numbers(kind, stored(list.packed_numbers())),
                None => StoredData::Raw(stored(&[])),
            },
            Data::Numbers(Value::Steps(_)) => unreachable!("a step has one list"),
            Data::Octets(strings) => {
                StoredData::Raw(StoredBytes::Inline(strings.iter().flatten().copied().collect()))
            }
            Data::Tensor(tensor) => StoredData::Tensor(stored(tensor)),
            Data::Picture(_, file) => StoredData::Picture(stored(file)),
            Data::Stack(parts) => {
                StoredData::Stack(parts.iter().map(|part| Self::of(part, payload)).collect())
            }
        };
        Self { dtype: array.dtype, shape: array.shape.to_vec(), data }
    }

    /// Of its elements, in bytes.
    pub fn size(&self) -> u64 {
        self.shape.iter().product::<u64>() * self.dtype.size()
    }

    pub fn fetch(&mut self, shard: &Shard, record: u64) -> Result<usize> {
        match &mut self.data {
            StoredData::Raw(bytes)
            | StoredData::Encoded(_, bytes)
            | StoredData::Numbers(_, bytes)
            | StoredData::Tensor(bytes)
            | StoredData::Picture(bytes) => bytes.fetch(shard, record),
            StoredData::Stack(parts) => parts.iter_mut().map(|part| part.fetch(shard, record)).sum(),
        }
    }

    /// For an array that has been fetched.
    pub fn array(&self) -> Result<Array<'_>> {
        let data = match &self.data {
            StoredData::Raw(bytes) => Data::Raw(bytes.fetched()),
            StoredData::Encoded(encoding, bytes) => Data::Encoded(*encoding, bytes.fetched()),
            StoredData::Numbers(kind, packed) => {
                Data::Numbers(Value::List(List::unpack(*kind, packed.fetched()).map_err(unreadable)?))
            }
            StoredData::Tensor(tensor) => Data::Tensor(tensor.fetched()),
            StoredData::Picture(file) => {
                let header = Picture::parse(file.fetched()).ok_or_else(|| unreadable(()))?;
                Data::Picture(header, file.fetched())
            }
            StoredData::Stack(parts) => Data::Stack(parts.iter().map(Self::array).collect::<Result<_>>()?),
        };
        Ok(Array { dtype: self.dtype, shape: self.shape[..].into(), data })
    }
}

impl StoredBytes {
    pub fn of(bytes: &[u8], payload: &[u8]) -> Self {
        // What the parser has joined or a tensor has expanded to is not in the payload.
        if bytes.len() > INLINE_BYTES
            && let Some(part) = PayloadPart::of(payload, bytes)
        {
            return Self::InRecord(part);
        }
        Self::Inline(bytes.into())
    }

    fn fetch(&mut self, shard: &Shard, record: u64) -> Result<usize> {
        let Self::InRecord(part) = self else { return Ok(0) };
        let bytes = shard.read_part(record, part)?;
        let length = bytes.len();
        *self = Self::Inline(bytes.into());
        Ok(length)
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::InRecord(part) => part.len(),
        }
    }

    /// Reads and verifies them, if they are still in the record.
    pub fn into_bytes(self, shard: &Shard, record: u64) -> Result<Vec<u8>> {
        match self {
            Self::Inline(bytes) => Ok(bytes),
            Self::InRecord(part) => shard.read_part(record, &part).map(Vec::from),
        }
    }

    fn fetched(&self) -> &[u8] {
        match self {
            Self::Inline(bytes) => bytes,
            Self::InRecord(_) => unreachable!("a step keeps only the values that it has fetched"),
        }
    }
}

// These spell out other modules' types for serde, which keeps it out of their API.

#[derive(Serialize, Deserialize)]
#[serde(remote = "DType")]
enum StoredDType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    C64,
    C128,
    Bytes(u32),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Encoding")]
enum StoredEncoding {
    Base64,
    Zlib,
    Varint,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind")]
enum StoredKind {
    Bytes,
    Float,
    Int64,
    Double,
    UInt64,
    Bool,
}
