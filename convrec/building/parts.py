"""A bot folder's contents, put together into the parts that listen and believe."""

from convrec.building.config import config_of
from convrec.building.folder import BotFolder
from convrec.building.priors import load_prior
from convrec.dialogue.compiler import Compiler
from convrec.dialogue.listener import Listener
from convrec.errors import ConvrecError
from convrec.recommender.graph import Graph
from convrec.recommender.recommender import Recommender
from convrec.recommender.tensors import choose_device
from convrec.settings import Settings
from convrec.understanding.encoder import encoder_source, load_encoder, same_encoder
from convrec.understanding.text_index import TextIndex
from convrec.understanding.title_index import TitleIndex
from convrec.understanding.tracker import Tracker
from convrec.understanding.word_index import WordIndex


class Parts:
    """`is_learning` keeps phrases that the catalog can make nothing of, to see what they lead to."""

    def __init__(self, stored: BotFolder, settings: Settings, is_learning: bool = False) -> None:
        catalog, config, device = stored.catalog, config_of(stored.document), choose_device(settings.device)
        encoder = load_encoder(device)
        if not same_encoder(stored.tensors.probe, encoder.probe):
            raise ConvrecError(
                f"bot {config.name!r} was built with another text encoder than {encoder_source()}; build it again"
            )
        self.prior = prior = load_prior(stored, device)
        self.index = index = TextIndex(catalog, prior.items.vectors, WordIndex(stored.words()), encoder)
        self.recommender = Recommender(Graph(catalog.layout, device), prior.signals.text, settings)
        self.compiler = compiler = Compiler(catalog, self.recommender, prior, stored.interactions, index)
        telling = prior.lessons.telling if prior.lessons else set()
        titles = TitleIndex(stored.titles())
        tracker = Tracker.standard(
            catalog, index, titles, encoder, compiler.judge.matching, settings.slate, config.synonyms,
            lambda root: is_learning or root in telling,
        )  # fmt: skip
        self.listener = Listener(catalog, tracker, compiler.judge, settings.idle_hours)
