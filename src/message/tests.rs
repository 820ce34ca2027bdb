//! The walker is held to prost's generated types, and to what the protobuf library does where prost differs.

use std::collections::BTreeMap;

use fastrand::Rng;
use prost::Message as _;
use prost::encoding::encode_varint;

use super::proto::feature::Kind as Stored;
use super::*;

const PARSER: Parser = Parser { descriptor: None, expects_bare: false, is_value: |_| false };

fn field(number: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    encode_varint(content.as_ref().len() as u64, &mut bytes);
    [&bytes, content.as_ref()].concat()
}

fn stored(list: &List) -> proto::Feature {
    let kind = list.kind().map(|kind| match kind {
        Kind::Bytes => Stored::BytesList(proto::BytesList { value: list.strings().map(Vec::from).collect() }),
        Kind::Float => Stored::FloatList(proto::FloatList { value: list.floats().collect() }),
        _ => Stored::Int64List(proto::Int64List { value: list.ints().collect() }),
    });
    proto::Feature { kind }
}

fn repeat(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> Vec<u8>) -> Vec<u8> {
    (0..rng.usize(..=most)).flat_map(|_| make(rng)).collect()
}

/// Lists of changing kinds, in packed and unpacked runs, among unknown fields.
fn odd_feature(rng: &mut Rng) -> Vec<u8> {
    repeat(rng, 3, |rng| {
        let kind = rng.u8(1..=4);
        let value = |rng: &mut Rng| {
            let mut bytes = Vec::new();
            match kind {
                2 => bytes.extend(rng.f32().to_le_bytes()),
                _ => encode_varint((rng.i64(..) >> rng.u8(..64)) as u64, &mut bytes),
            }
            bytes
        };
        let run = |rng: &mut Rng| match (kind, rng.u8(..5)) {
            (_, 0) => vec![0x48, 7],
            (2, 1) => [vec![0x0d], value(rng)].concat(),
            (3, 1) => [vec![0x08], value(rng)].concat(),
            _ => field(1, repeat(rng, 4, value)),
        };
        field(kind, repeat(rng, 3, run))
    })
}

fn odd_map(rng: &mut Rng, value: fn(&mut Rng) -> Vec<u8>) -> Vec<u8> {
    repeat(rng, 4, |rng| {
        let mut parts = [field(1, [rng.u8(b'a'..b'e')]), repeat(rng, 2, |rng| field(2, value(rng)))];
        rng.shuffle(&mut parts);
        field(1, parts.concat())
    })
}

fn odd_steps(rng: &mut Rng) -> Vec<u8> {
    repeat(rng, 3, |rng| field(1, odd_feature(rng)))
}

fn odd_context_or_lists(rng: &mut Rng) -> Vec<u8> {
    if rng.bool() { field(1, odd_map(rng, odd_feature)) } else { field(2, odd_map(rng, odd_steps)) }
}

#[test]
fn odd_encodings_read_as_prost_reads_them() {
    let anchor = field(1, field(1, [field(1, "z"), field(2, field(3, ""))].concat()));
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let payload = repeat(rng, 3, odd_context_or_lists);
        let payload = [payload, anchor.clone()].concat();
        let expected = proto::SequenceExample::decode(&payload[..]).unwrap();
        let arena = Arena::default();
        let mut context = BTreeMap::new();
        let mut lists = BTreeMap::new();
        for Feature { key, value } in PARSER.parse(&payload, &arena).features {
            let key = String::from_utf8(key.into()).unwrap();
            match value {
                Value::List(list) => {
                    context.insert(key, stored(&list));
                }
                Value::Steps(steps) => {
                    lists.insert(key, proto::FeatureList { feature: steps.iter().map(stored).collect() });
                }
            }
        }
        assert_eq!(context, expected.context.unwrap().feature, "seed {seed}");
        assert_eq!(lists, expected.feature_lists.unwrap_or_default().feature_list, "seed {seed}");
    }
}

#[track_caller]
fn assert_reads_as(payload: &[u8], type_name: &str, keys: &[&str]) {
    let arena = Arena::default();
    let message = PARSER.parse(payload, &arena);
    let found: Vec<_> =
        message.features.iter().map(|feature| feature.key.escape_ascii().to_string()).collect();
    assert_eq!(message.message_type.name(), type_name);
    assert_eq!(found, keys);
}

fn entry(key: &[u8], more: &[u8]) -> Vec<u8> {
    field(1, [&field(1, key), &field(2, field(3, field(1, [7]))), more].concat())
}

#[test]
fn keys_need_not_be_text_and_an_entry_with_an_unknown_field_vanishes() {
    let payload = field(1, [entry(b"\xff", b""), entry(b"gone", &[0x18, 1])].concat());
    assert_reads_as(&payload, "Example", &[r"\xff"]);
}

#[test]
fn other_messages_are_not_taken_for_examples() {
    assert_reads_as(b"", "Example", &[]);
    assert_reads_as(b"Plain text", "plain value", &["value"]);

    let example = field(1, entry(b"k", b""));
    assert_reads_as(&[example.clone(), field(2, "")].concat(), "Example", &["k"]);

    let ranking = [field(1, &example), field(2, &example)].concat();
    assert_reads_as(&ranking, "ExampleListWithContext", &["context/k", "examples/0/k", "examples/k"]);

    let event = [&[0x09][..], &1.6e9_f64.to_le_bytes(), &field(3, "brain.Event:2")].concat();
    assert_reads_as(&event, "Event", &["file_version", "step", "wall_time"]);

    let unknown = [field(1, [0x10, 5]), field(2, "hi"), vec![0x18, 1]].concat();
    assert_reads_as(&unknown, "unknown protobuf message", &["1/2", "2", "3"]);

    let five_bytes_of_floats = field(2, field(2, field(1, [0; 5])));
    let almost_example = field(1, field(1, [field(1, "k"), five_bytes_of_floats].concat()));
    assert_reads_as(&almost_example, "unknown protobuf message", &["1/1/1", "1/1/2/2/1"]);
}

#[test]
fn limits_are_put_in_words() {
    assert_eq!(RecordLimit::Keys.to_string(), "more than 500,000 keys");
    assert_eq!(RecordLimit::Steps.to_string(), "more than 2,000,000 steps");
    assert_eq!(RecordLimit::Fields.to_string(), "more than 4,000,000 fields");
}
