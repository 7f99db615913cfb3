"""The indexes of words and titles, the encoder's quick kernels, and what changes in a large catalog."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from convrec import Bot
from convrec.building import embedding, folder
from convrec.building.build import Sources, build
from convrec.dialogue import compiler
from convrec.language.words import stems
from convrec.understanding import encoder, kernels
from convrec.understanding.head import ENCODER_LAYERS, Piece, StanceHead

CPU = torch.device("cpu")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data())
def test_a_phrase_is_found_in_exactly_the_rows_that_have_its_words_in_a_row(shop, data):
    catalog = shop.catalog
    texts = catalog.joined(catalog.having("title", "category", "tags", "text", "detail")).to_list()
    every_word = " ".join(texts).split()
    start, length = data.draw(st.integers(0, len(every_word) - 1)), data.draw(st.integers(1, 4))
    phrase = " ".join(every_word[start : start + length])
    expected = [f" {' '.join(stems(phrase))} " in f" {' '.join(stems(text))} " for text in texts]
    assert shop.parts.index.containing(phrase).tolist() == expected


def test_stored_indexes_serve_only_while_they_are_current(own_shop_file, tmp_path, monkeypatch):
    build(Sources(own_shop_file), bot := tmp_path / "bot")
    with monkeypatch.context() as patch:
        for maker in ("building.folder.index_words", "building.folder.index_titles", "catalog.catalog.code_rows"):
            patch.setattr(f"convrec.{maker}", None)
        assert Bot.load(bot).send("c", "I liked Storm Shell")["state"]["liked"] == ["shell"]

    stale = (bot / folder.INDEXES).read_bytes()
    own_shop_file.write_text(own_shop_file.read_text().replace("Storm Shell", "Gale Cape"))
    build(Sources(own_shop_file), bot)
    for content in (stale, b"cut short"):
        (bot / folder.INDEXES).write_bytes(content)
        assert Bot.load(bot).send("c", "I liked Gale Cape")["state"]["liked"] == ["shell"]
        assert [build(Sources(own_shop_file), bot)[1] for _ in range(2)] == [True, False]


def test_a_large_bot_opens_with_codes_and_keeps_its_vectors_whole(own_shop_file, tmp_path, monkeypatch):
    def listed():
        return [card["id"] for card in Bot.load(bot).send("c", feedback={"liked": ["shell"], "show": 3})["items"]]

    build(Sources(own_shop_file), bot := tmp_path / "bot")
    expected, tensors = listed(), (bot / folder.TENSORS).read_bytes()
    monkeypatch.setattr(folder, "MANY", 0)
    (bot / folder.INDEXES).unlink()
    assert listed() == expected
    assert build(Sources(own_shop_file), bot)[1] and (bot / folder.TENSORS).read_bytes() == tensors
    monkeypatch.setattr(folder, "coded", None)
    assert listed() == expected and folder.read(bot).tensors.vectors.codes.dtype == torch.int8


def test_the_plain_layers_that_a_gpu_gets_agree_with_the_packed_ones(films, monkeypatch):
    pieces = tuple(Piece(word, "word", range(0)) for word in ("no", "green", ",", "i", "want", "modern"))
    packed = films.tracker
    monkeypatch.setattr(kernels, "_can_pack", lambda device: False)
    plain = StanceHead.load(encoder._load.__wrapped__(encoder.encoder_source(), CPU))
    assert plain.encoder.probe @ packed.stances.encoder.probe > 0.9998
    scores = (head._scores(pieces, None) for head in (plain, packed.stances))
    torch.testing.assert_close(*scores, atol=0.15, rtol=0, check_device=False)
    with torch.device("meta"):  # so that a tensor made on the default device fails
        assert plain.encoder.embed(["a b", "c"]).device == CPU
        padded = plain.encoder.embed_words([["a", "b"], ["unpronounceable", "b"]], ENCODER_LAYERS)
    torch.testing.assert_close(padded[:1], plain.encoder.embed_words([["a", "b"]], ENCODER_LAYERS), atol=1e-4, rtol=0)


def test_scoring_only_the_matches_lists_the_same_items(films, chat_with, monkeypatch):
    def listed():
        chat = chat_with(films)
        return chat.give(want={"genres": ["Horror"]}, about=["a haunted house"], show=10) and chat.ids

    everything = listed()
    monkeypatch.setattr(compiler, "MANY", 0)
    monkeypatch.setattr(compiler, "FEWEST_CONTENDERS", 40)
    monkeypatch.setattr(films.dialogue.compiler, "_phrase", None)
    assert listed() == everything


def test_a_large_catalog_without_text_is_read_token_by_token(films, saved, tmp_path, monkeypatch):
    titles = ["Red Wine Glass", "Steel Garden Spade", "Woollen Winter Scarf", "Puppy Chew Toy", "Red Wine Glass"]
    source = Sources(saved("id,name\n" + "".join(f"{n},{title}\n" for n, title in enumerate(titles))))
    build(source, tmp_path / "bot")
    closely = folder.read(tmp_path / "bot")
    monkeypatch.setattr(embedding, "MOST_READ_CLOSELY", 2)
    reader = encoder.load_encoder(CPU)
    vectors, digests = embedding.embed(closely.catalog, reader, closely.tensors, lambda *_: None)
    assert not torch.isin(digests, closely.tensors.digests).any() and torch.equal(vectors[0], vectors[4])
    assert (reader.embed(["for my dog", "digging soil", "keeps me warm"]) @ vectors.float().T).argmax(1).tolist() == [
        3,
        1,
        2,
    ]
    assert (vectors * closely.tensors.vectors).sum(1).min() > 0.95
