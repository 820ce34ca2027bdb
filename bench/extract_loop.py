"""Extracts pictures with the `tfrecord` package, which cannot share a process with TensorFlow.

Prints the seconds of the loop alone.
"""

import sys
import time

from tfrecord.reader import tfrecord_loader

start = time.monotonic()
for number, record in enumerate(tfrecord_loader(sys.argv[1], None, {"image/encoded": "byte"})):
    with open(f"{sys.argv[2]}/{number:08}.jpg", "wb") as file:
        file.write(record["image/encoded"])
print(time.monotonic() - start)
