"""Finds the mean colour of a dataset's pictures on a Ray cluster. Each worker reads its own share.

python examples/read_with_ray.py --workers 16 --index-dir /shared/index s3://bucket/set/train

Every node needs the package, and must see the source and the shared folder.
"""

import argparse
import os
from dataclasses import dataclass

import numpy as np
import ray
from numpy.typing import NDArray

import tfr_mount as tfr


@dataclass
class Share:
    process: int
    pictures: int
    sum_of_colours: NDArray[np.float64]


def read_share(ds: tfr.Dataset, key: str, rank: int, world: int) -> Share:
    share = Share(process=os.getpid(), pictures=0, sum_of_colours=np.zeros(3))
    for batch in ds.batches(64, shard=(rank, world)):
        for picture in batch[key]:
            share.pictures += 1
            share.sum_of_colours += picture.mean(axis=(0, 1))
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--local", action="store_true", help="start Ray on this machine alone")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--key", default="image/encoded", help="the feature that holds the pictures")
    parser.add_argument("--index-dir", help="a folder that all nodes share")
    parser.add_argument("source")
    arguments = parser.parse_args()
    if arguments.local:
        ray.init(address="local", include_dashboard=False, _node_ip_address="127.0.0.1")
    else:
        ray.init(address="auto")

    # A worker is sent only the source and the options, and loads the index that is saved here.
    ds = tfr.open(arguments.source, keys=[arguments.key], index_dir=arguments.index_dir)
    # One call to a process, so that even the shares of a tiny dataset go to different workers.
    task = ray.remote(max_calls=1)(read_share)
    world = arguments.workers
    shares = ray.get([task.remote(ds, arguments.key, rank, world) for rank in range(world)])

    for share in shares:
        print(f"Process {share.process} read {share.pictures} pictures")
    red, green, blue = np.sum([share.sum_of_colours for share in shares], axis=0) / len(ds)
    print(f"Mean colour: {red:.2f} {green:.2f} {blue:.2f}")


if __name__ == "__main__":
    main()
