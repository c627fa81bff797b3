"""An Identifier in shards on Dask workers: the committee idea, with every member exact.

Shards and queries are ordinary tasks, so Dask places them and makes them again when a worker is lost. All that
is added here is the merging of answers, which also runs on the workers.
"""

from bitvec.distributed.sharded import ShardedIdentifier

__all__ = ["ShardedIdentifier"]
