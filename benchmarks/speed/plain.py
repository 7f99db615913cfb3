"""The peer for embedding: python plain.py MODEL MOST_TOKENS FILE. It reads lists of texts, as JSON, from its input.

It saves each list's vectors and seconds to FILE. Texts go in order of length, 32 at a time, as sentence-transformers
would give them. It runs in an environment of its own, since transformers needs an older tokenizers than convrec.
"""

import json
import sys
import time

import torch
from transformers import AutoModel, AutoTokenizer

name, most_tokens, file = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModel.from_pretrained(name, dtype=torch.float32, use_kernels=False).eval()


@torch.inference_mode()
def embed(texts: list[str]) -> tuple[torch.Tensor, float]:
    started, vectors = time.perf_counter(), torch.zeros(len(texts), model.config.hidden_size)
    for places in torch.tensor(list(map(len, texts))).argsort().split(32):
        some = [texts[place] for place in places.tolist()]
        batch = tokenizer(some, padding=True, truncation=True, max_length=int(most_tokens), return_tensors="pt")
        vectors[places] = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    return torch.nn.functional.normalize(vectors), time.perf_counter() - started


torch.save([embed(texts) for texts in json.load(sys.stdin)], file)
