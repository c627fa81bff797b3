"""Other tools' exact searches. Each function gives `race` its peers: {name: (call, number of queries)}."""

from functools import partial

import faiss
import numkong
import numpy as np

faiss.omp_set_num_threads(1)


def faiss_generalized(patterns, queries, k=1):
    distances, rows = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.int64)
    heaps = faiss.int_maxheap_array_t()
    heaps.k, heaps.nh, heaps.ids, heaps.val = k, len(queries), faiss.swig_ptr(rows), faiss.swig_ptr(distances)
    faiss.generalized_hammings_knn_hc(heaps, faiss.swig_ptr(queries), faiss.swig_ptr(patterns), *patterns.shape, 1)
    return distances, rows


def numkong_scans(patterns, queries, **options):
    """Both operand orders, which differ in their use of the cache. Only the distances are timed, no selection."""
    return {
        "NumKong": (partial(numkong.cdist, patterns, queries, **options), len(queries)),
        "NumKong, queries first": (
            partial(numkong.cdist, queries[:4], patterns, **options),
            len(queries[:4]),
        ),
    }


def byte_scans(patterns, queries, k=1):
    peers = numkong_scans(patterns, queries, metric="hamming", dtype="uint8")
    return peers | {"faiss generalized Hamming": (partial(faiss_generalized, patterns, queries, k), len(queries))}


def flat_index(packed):
    index = faiss.IndexBinaryFlat(8 * packed.shape[1])
    index.add(packed)
    return index


def flat_searches(index, queries, k):
    """With heaps and with counting, and at several sizes of its own batches."""

    def search(use_heap, batch_size):
        index.use_heap, index.query_batch_size = use_heap, batch_size
        index.search(queries, k)

    settings = [(True, 8), (True, 32), (True, 256), (False, 32)]
    return {
        f"faiss flat, {'heaps' if use_heap else 'counting'}, batches of {size}": (
            partial(search, use_heap, size),
            len(queries),
        )
        for use_heap, size in settings
    }


def multi_hash(packed, n_hashes, key_bits, n_flips):
    index = faiss.IndexBinaryMultiHash(8 * packed.shape[1], n_hashes, key_bits)
    index.add(packed)
    index.nflip = n_flips
    return index


def exact_range_searches(packed, queries, hash_counts):
    """From a radius to its peers: the flat index, and MultiHash with these numbers of tables and enough flips."""
    indexes = {"faiss flat": flat_index(packed)}
    for n_hashes in hash_counts:
        key_bits = min(32, 8 * packed.shape[1] // n_hashes)
        indexes[f"faiss MultiHash {n_hashes}x{key_bits}"] = multi_hash(packed, n_hashes, key_bits, 0)

    def search(index, radius):
        if isinstance(index, faiss.IndexBinaryMultiHash):
            index.nflip = radius // index.nhash
        return index.range_search(queries, radius + 1)

    return lambda radius: {name: (partial(search, index, radius), len(queries)) for name, index in indexes.items()}
