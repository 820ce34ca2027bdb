"""TensorFlow's messages for protobuf, in a pool of their own.

TensorFlow takes seconds to import, and the copy in the `tfrecord` package cannot share a process with it.
"""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

FieldProto = descriptor_pb2.FieldDescriptorProto


def field(name, number, kind, is_repeated=False, **more):
    """`kind` is a scalar type, or the name of a message."""
    label = FieldProto.LABEL_REPEATED if is_repeated else FieldProto.LABEL_OPTIONAL
    typed = {"type_name": kind} if isinstance(kind, str) else {"type": kind}
    return {"name": name, "number": number, "label": label, **typed, **more}


def plain(name, *fields):
    return {"name": name, "field": fields}


def mapping(name, field_name, entry_name, value):
    entry = plain(entry_name, field("key", 1, FieldProto.TYPE_STRING), field("value", 2, value))
    nested = [{**entry, "options": {"map_entry": True}}]
    return {**plain(name, field(field_name, 1, entry_name, is_repeated=True)), "nested_type": nested}


FEATURE = plain(
    "Feature",
    field("bytes_list", 1, "BytesList", oneof_index=0),
    field("float_list", 2, "FloatList", oneof_index=0),
    field("int64_list", 3, "Int64List", oneof_index=0),
)
MESSAGES = [
    plain("BytesList", field("value", 1, FieldProto.TYPE_BYTES, is_repeated=True)),
    plain("FloatList", field("value", 1, FieldProto.TYPE_FLOAT, is_repeated=True)),
    plain("Int64List", field("value", 1, FieldProto.TYPE_INT64, is_repeated=True)),
    {**FEATURE, "oneof_decl": [{"name": "kind"}]},
    plain("FeatureList", field("feature", 1, "Feature", is_repeated=True)),
    mapping("Features", "feature", "FeatureEntry", "Feature"),
    mapping("FeatureLists", "feature_list", "FeatureListEntry", "FeatureList"),
    plain("Example", field("features", 1, "Features")),
    plain("SequenceExample", field("context", 1, "Features"), field("feature_lists", 2, "FeatureLists")),
]

POOL = descriptor_pool.DescriptorPool()
POOL.Add(descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3", message_type=MESSAGES))
Feature = message_factory.GetMessageClass(POOL.FindMessageTypeByName("Feature"))
Example = message_factory.GetMessageClass(POOL.FindMessageTypeByName("Example"))
SequenceExample = message_factory.GetMessageClass(POOL.FindMessageTypeByName("SequenceExample"))
