"""The text encoder, which turns phrases and item descriptions into vectors that can be compared by meaning."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer, Truncation
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize
from torch.nn.utils.rnn import pad_sequence

from convrec.errors import ConvrecError
from convrec.understanding.bert import Bert

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ("config.json", "model.safetensors", "tokenizer.json")
MOST_TOKENS, MOST_IN_A_MESSAGE = 128, 512
LONGEST_WAIT = 24 * 60 * 60
NO_WORD, PADDING = -1, -2
BATCH_TOKENS = {"cpu": 1024, "cuda": 65_536}


class Encoder:
    def __init__(self, config: Path, weights: Path, tokenizer: Path, device: torch.device) -> None:
        self.device, self._bert = device, Bert(json.loads(config.read_bytes()), load_file(weights, str(device)))
        plan = Tokenizer.from_file(tokenizer)
        plan.padding, plan.truncation = None, Truncation(MOST_TOKENS)
        self._tokenizer = plan.compile()
        self._first, self._last = self._tokenizer.encode("").ids
        self.probe = self.embed(["A sentence whose vector tells this encoder from any other."])[0].cpu()
        vocabulary = self._tokenizer.get_vocab()
        self._is_met = np.zeros(len(vocabulary), bool)
        whole_words = sorted((n, word) for word, n in vocabulary.items() if word.isalpha() and word.isascii())
        self.word_ranks = {word: rank for rank, (_, word) in enumerate(whole_words)}
        """The encoder's vocabulary, which is in order of frequency: a free list of which words are everyday ones."""

    def embed(self, texts: list[str]) -> Tensor:
        """(texts, dimensions), each of unit length."""
        return normalize(self._means([encoding.ids for encoding in self._tokenizer.encode_batch(texts)]))

    def embed_roughly(self, texts: list[str]) -> Tensor:
        """The same from each token's own vector, whatever stands beside it."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(texts, add_special_tokens=False)]
        flat, starts = np.fromiter(chain(*tokens), np.int64), np.cumsum([0, *map(len, tokens[:-1])])
        if new := np.unique(flat[~self._is_met[flat]]).tolist():
            self._token_vectors[new], self._is_met[new] = self._alone(new) - self._common, True
        flat_tokens, offsets = (torch.tensor(part, device=self.device) for part in (flat, starts))
        return normalize(embedding_bag(flat_tokens, self._token_vectors, offsets, mode="sum"))

    @torch.no_grad()
    def embed_words(self, sentences: list[list[str]], layers: tuple[int, ...]) -> Tensor:
        """(sentences, words, dimensions x layers): each word in its context, as the mean of its tokens."""
        lines = [torch.tensor(self._owned_tokens(words), device=self.device) for words in sentences]
        tokens, owners = pad_sequence(lines, batch_first=True, padding_value=PADDING).unbind(2)
        states = self._bert(tokens.clamp(min=0), owners != PADDING if sentences[1:] else None)
        shares = (owners[:, None] == torch.arange(max(map(len, sentences)), device=self.device)[:, None]).float()
        return shares / shares.sum(2, keepdim=True).clamp(min=1) @ torch.cat([states[n] for n in layers], 2).float()

    def _owned_tokens(self, words: list[str]) -> list[tuple[int, int]]:
        """Each token, and the place of its word."""
        encodings = (self._tokenizer.encode(word, add_special_tokens=False, truncation=None) for word in words)
        owned = [(token, place) for place, encoding in enumerate(encodings) for token in encoding.ids]
        return [(self._first, NO_WORD), *owned[: MOST_IN_A_MESSAGE - 2], (self._last, NO_WORD)]

    @torch.no_grad()
    def _means(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """Texts of one length go together, so that nothing is padded."""
        by_length, order, means = defaultdict(list), [], []
        for place, tokens in enumerate(texts):
            by_length[len(tokens)].append(place)
        for length, places in by_length.items():
            alike = torch.tensor(np.array([texts[place] for place in places]), device=self.device)
            means += [
                self._bert(part)[-1].float().mean(1) for part in alike.split(BATCH_TOKENS[self.device.type] // length)
            ]
            order += places
        return torch.cat(means)[torch.tensor(order, device=self.device).argsort()]

    def _alone(self, tokens: Iterable[int]) -> Tensor:
        return self._means([(self._first, token, self._last) for token in tokens])

    @cached_property
    def _common(self) -> Tensor:
        """What all tokens have in common, which would swamp a sum of many."""
        return self._alone(range(0, len(self._is_met), 50)).mean(0)

    @cached_property
    def _token_vectors(self) -> Tensor:
        """Filled in as they are met."""
        return self._common.new_zeros(len(self._is_met), len(self._common))


def encoder_source() -> str:
    return os.environ.get("CONVREC_ENCODER") or MODEL


def load_encoder(device: torch.device) -> Encoder:
    return _load(encoder_source(), device)


def same_encoder(probe: Tensor, other: Tensor) -> bool:
    return probe.shape == other.shape and float(probe @ other) > 0.999


@cache
def _load(source: str, device: torch.device) -> Encoder:
    if source != MODEL and not Path(source).is_dir():
        raise ConvrecError(f"CONVREC_ENCODER is {source}, which is not a folder; point it at a copy of {MODEL}")
    from huggingface_hub import constants, hf_hub_download

    # Behind a slow mirror, people set this to years, which overflows the client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    # What is on disk comes first: it is quicker, and tells nobody that the bot has started.
    for local in (True, False) if source == MODEL else (True,):
        try:
            config, weights, tokenizer = (
                Path(hf_hub_download(MODEL, name, local_files_only=local)) if source == MODEL else Path(source, name)
                for name in FILES
            )
            return Encoder(config, weights, tokenizer, device)
        except Exception as error:  # the hub's client, the network and the file formats each have their own
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
    if source != MODEL:
        raise ConvrecError(f"the text encoder in {source} (CONVREC_ENCODER) cannot be loaded: {cause}")
    raise ConvrecError(
        f"the text encoder {MODEL} could not be downloaded ({cause}). Copy {', '.join(FILES)} from "
        f"https://huggingface.co/{MODEL} into a local folder, and set CONVREC_ENCODER to that folder"
    )
