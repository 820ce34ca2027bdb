"""The same payloads in every container and compression, from the real writers wherever those can be had.

Run as a program, it writes the small files of tests/fixtures/containers.
"""

import bz2
import lzma
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import cramjam
import numpy as np
from array_record.python.array_record_module import ArrayRecordWriter
from reference import example, write
from tensorflow.python.lib.io import _pywrap_record_io as record_io


def framed(payloads):
    with tempfile.TemporaryDirectory() as folder:
        return write(Path(folder, "plain"), payloads).read_bytes()


def array_record(path, payloads, options):
    writer = ArrayRecordWriter(str(path), options)
    for payload in payloads:
        writer.write(payload)
    writer.close()
    return path


def tensorflow_snappy(path, payloads):
    """The public writer refuses this compression, though the public reader takes it."""
    writer = record_io.RecordWriter(str(path), record_io.RecordWriterOptions("SNAPPY"))
    for payload in payloads:
        writer.write(payload)
    writer.close()
    return path


def hadoop(stream, codec, group_bytes, piece_bytes):
    """Hadoop's framing by its description, around the blocks of another implementation than ours."""
    out = b""
    for start in range(0, len(stream), group_bytes):
        group = stream[start : start + group_bytes]
        out += struct.pack(">I", len(group))
        for at in range(0, len(group), piece_bytes):
            piece = group[at : at + piece_bytes]
            if codec == "snappy":
                block = bytes(cramjam.snappy.compress_raw(piece))
            else:
                block = bytes(cramjam.lz4.compress_block(piece, store_size=False))
            out += struct.pack(">I", len(block)) + block
    return out + bytes(4)


def by_tool(*command):
    return lambda stream: subprocess.run(command, input=stream, capture_output=True, check=True).stdout


def in_two(pack):
    return lambda stream: pack(stream[: len(stream) // 3]) + pack(stream[len(stream) // 3 :])


STREAMS = {
    "zstd": by_tool("zstd", "-c"),
    "zstd-long": by_tool("zstd", "-c", "--long=27", "--no-check"),
    "pzstd": by_tool("pzstd", "-c"),
    "zstd-frames": in_two(by_tool("zstd", "-c")),
    "bzip2": by_tool("bzip2", "-c"),
    "bzip2-streams": in_two(bz2.compress),
    "xz": by_tool("xz", "-c", "-1"),
    "xz-blocks": by_tool("xz", "-c", "-0", "-T2", "--block-size=300000", "--check=sha256"),
    "xz-streams": in_two(lambda stream: lzma.compress(stream, preset=0)),
    "hadoop-snappy": lambda stream: hadoop(stream, "snappy", 300_000, 218_422),
    "hadoop-lz4": lambda stream: hadoop(stream, "lz4", 300_000, 261_100),
}


def write_fixtures(folder):
    payloads = [example({"n": np.array([n]), "text": [b"record %d" % n]}) for n in range(9)]
    for codec in ["uncompressed", "zstd", "brotli", "snappy"]:
        for layout, options in [("simple", ""), ("transposed", ",transpose:true")]:
            array_record(
                folder / f"{codec}-{layout}.array_record", payloads, f"group_size:3,{codec}{options}"
            )
    tensorflow_snappy(folder / "tensorflow.snappy", payloads)
    stream = framed(payloads)
    for codec in ["snappy", "lz4"]:
        (folder / f"hadoop.{codec}").write_bytes(hadoop(stream, codec, len(stream) // 3, 1000))
    for name, ending in [("zstd", "zst"), ("bzip2", "bz2"), ("xz", "xz")]:
        (folder / f"stream.{ending}").write_bytes(STREAMS[name](stream))


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]))
