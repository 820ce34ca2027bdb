"""Indexes a large dataset on a Ray cluster, one shard in each task.

python examples/index_with_ray.py /shared/index s3://bucket/set/train-{00000..01023}-of-01024

Every node needs `tfr` and the shared folder. Afterwards any of them mounts at once:

tfr-mount s3://bucket/set/ /mnt/x --index-dir /shared/index
"""

import argparse
import subprocess

import ray


def index(shard: str, index_dir: str) -> str:
    """Gives what `tfr` warned of. Status 1 means damaged records, which are indexed like any other."""
    command = ["tfr", "index", "--index-dir", index_dir, "--", shard]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr)
    return done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--local", action="store_true", help="start Ray on this machine alone")
    parser.add_argument("index_dir")
    parser.add_argument("shards", nargs="+")
    arguments = parser.parse_args()
    if arguments.local:
        ray.init(address="local", include_dashboard=False, _node_ip_address="127.0.0.1")
    else:
        ray.init(address="auto")
    task = ray.remote(index)
    warnings = ray.get([task.remote(shard, arguments.index_dir) for shard in arguments.shards])
    print("".join(warnings), end="")
    print(f"Indexed {len(warnings)} shards into {arguments.index_dir}")


if __name__ == "__main__":
    main()
