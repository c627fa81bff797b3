"""python -m bench.embed_glosses OUT.npy [COUNT]: sign bits of all-MiniLM-L6-v2 embeddings of WordNet glosses.

Needs `pip install onnxruntime "tokenizers<1"`, and downloads the model.
"""

import sys

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from bench.workloads import glosses

MODEL = "Xenova/all-MiniLM-L6-v2"

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.enable_padding()
texts = np.random.default_rng(0).permutation(np.array(glosses(), object))[: int(sys.argv[2]) if sys.argv[2:] else None]
texts, packed = sorted(texts, key=len), []
for start in range(0, len(texts), 64):
    tokens = tokenizer.encode_batch(texts[start : start + 64])
    ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
    states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
    packed.append(np.packbits((states * mask[:, :, None]).sum(axis=1) > 0, axis=1))
np.save(sys.argv[1], np.vstack(packed))
