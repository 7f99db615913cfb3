"""A whole bot on a stand-in for a GPU. Where there is a real one, all the other tests use it."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from stand_ins import gpu

MESSAGES = ["a warm jacket for the mountains", "more like the first one", "anything but green", "the cheapest shirt"]
LOG = """\
{"conversation": "a", "role": "user", "text": "something for a festival"}
{"conversation": "a", "role": "bot", "items": ["shell"]}
"""


def journey(catalog):
    from convrec import Bot
    from convrec.building.build import Sources, build
    from convrec.evaluation.testbed import Testbed
    from convrec.evaluation.training import Plan, Training

    items, folder = ["tee", "polo", "shell", "parka", "smock", "boot", "flat"], catalog.with_name("bot")
    likes = "".join(f"{user},{items[(user + n * n) % 7]}\n" for user in range(30) for n in range(3))
    catalog.with_name("likes.csv").write_text(f"user,item\n{likes}")
    catalog.with_name("log.jsonl").write_text(LOG)
    build(Sources(catalog, catalog.with_name("likes.csv"), logs=[catalog.with_name("log.jsonl")]), folder)
    said = {}
    for device in ("auto", "cpu"):
        bot = Bot.load(folder, device=device)
        replies = [bot.send("chat", text=text, user="3") for text in MESSAGES]
        said[bot.dialogue.compiler.graph.device.type] = [(reply["text"], reply["items"]) for reply in replies]
    Training(Testbed.load(folder, {}), Plan(epochs=1, conversations=20)).run(600)
    return said


def test_a_bot_is_built_and_trained_on_a_gpu_and_says_what_it_does_on_the_cpu(own_shop_file):
    with ProcessPoolExecutor(1, get_context("spawn"), gpu.plug_in) as pool:
        said = pool.submit(journey, own_shop_file).result()
    assert said[gpu.NAME] == said["cpu"] and said["cpu"][0][1]
