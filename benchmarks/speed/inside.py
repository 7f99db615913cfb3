"""The steps that import convrec. Each gets a process of its own, since a command inherits its parent's peak memory."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import catalogs
import messages
import numpy as np
import torch
from callers import Json, converse

from convrec import Bot
from convrec.building import folder
from convrec.building.embedding import SAMPLED, embed, rough_reader
from convrec.building.progress import silent
from convrec.recommender.vectors import vectors_of
from convrec.understanding.encoder import MODEL, MOST_TOKENS, load_encoder

CPU = torch.device("cpu")
QUERIES, BATCH, TOP = 256, 64, 10
generate = catalogs.write


def talks(bot: Path, count: int) -> Json:
    stored = folder.read(bot)
    return {"items": len(stored.catalog.ids), "talks": messages.conversations(stored, count)}


def python(bot: Path, talks: list[Json]) -> Json:
    return converse(Bot.load(bot).handle, talks)


def race_faiss(bot: Path) -> list[Json]:
    """`Vectors.search` is what a turn runs for a free phrase. Both get the filter ready made, and all the cores."""
    import faiss

    stored, rng = folder.read(bot), np.random.default_rng(0)
    ours, queries = vectors_of(stored.tensors.vectors, CPU), _queries(stored)
    exact = folder.read_tensors(bot, stored.manifest).vectors.float()
    (theirs := faiss.IndexFlatIP(queries.shape[1])).add(exact.numpy())
    faiss.omp_set_num_threads(torch.get_num_threads())
    rows = []
    for kept in (1, 0.1, 0.01):
        mask = rng.random(len(ours)) < kept
        bitmap = np.packbits(mask, bitorder="little")
        options = faiss.SearchParameters(sel=(_selector := faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))))
        searches = {
            "convrec": lambda batch, mask=mask: ours.search(batch, torch.from_numpy(mask)).best[:, :TOP],
            "faiss": lambda batch, options=options: torch.from_numpy(
                theirs.search(batch.numpy(), TOP, params=options)[1]
            ),
        }
        if kept == 1:
            searches["faiss, no selector"] = lambda batch: torch.from_numpy(theirs.search(batch.numpy(), TOP)[1])
        for size in (1, BATCH):
            batches, times, found = queries.split(size), {}, {}
            for name, search in searches.items():
                search(queries[:size])
                results = [(time.perf_counter(), search(batch), time.perf_counter()) for batch in batches]
                times[name] = float(np.median([end - start for start, _, end in results]))
                found[name] = torch.cat([best for _, best, _ in results])
            rows.append(
                {
                    "kept": kept,
                    "batch": size,
                    "times": times,
                    "recall": _recall(exact, queries, *list(found.values())[:2]),
                }
            )
    return rows


def race_transformers(bot: Path, python: Path) -> Json:
    stored, encoder = folder.read(bot), load_encoder(CPU)
    started = time.perf_counter()
    ours, seconds = embed(stored.catalog, encoder, None, silent)[0], time.perf_counter() - started
    with tempfile.NamedTemporaryFile() as file:
        command = [python, Path(__file__).with_name("plain.py"), MODEL, str(MOST_TOKENS), file.name]
        lists = [_phrases(stored), texts := stored.catalog.descriptions()]
        subprocess.run(command, input=json.dumps(lists), text=True, check=True)
        (queries, _), (theirs, their_seconds) = torch.load(file.name)
    roughly = rough_reader(encoder, texts[:SAMPLED])
    rough = torch.cat([roughly(texts[at : at + 10_000]) for at in range(0, len(texts), 10_000)])
    best = (queries @ theirs.T).topk(TOP).indices
    found = {
        name: vectors_of(own, CPU).search(_queries(stored)).best[:, :TOP]
        for name, own in {"ours": ours, "rough": rough}.items()
    }
    return {
        "items": len(texts),
        "ours": seconds,
        "theirs": their_seconds,
        "recall": {name: _recall(theirs, queries, own, best) for name, own in found.items()},
    }


def _phrases(stored: folder.BotFolder) -> list[str]:
    titles = np.random.default_rng(0).choice(stored.catalog.titles.to_list(), QUERIES)
    return [" ".join(title.lower().split()[:2]) for title in titles]


def _queries(stored: folder.BotFolder) -> torch.Tensor:
    return load_encoder(CPU).embed(_phrases(stored))


def _recall(vectors: torch.Tensor, queries: torch.Tensor, found: torch.Tensor, exact: torch.Tensor) -> float:
    """An item that ties with the last of the exact ones counts as one of them."""
    own, best = ((vectors[items] * queries[:, None]).sum(2) for items in (found, exact))
    return float((own >= best.amin(1, keepdim=True) - 1e-6).float().mean())
