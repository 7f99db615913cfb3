"""`convrec evaluate`, and the Gymnasium environment."""

import json

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from typer.testing import CliRunner

from convrec import ConvrecError
from convrec.building.build import Sources, build
from convrec_ui.cli import app

ENVIRONMENT = "convrec.evaluation.environment:convrec/Conversation-v0"


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


def report(*arguments):
    return json.loads(run(*arguments, "--json"))


def test_policies_are_compared_on_the_same_users_with_intervals_and_a_plot(films, tmp_path):
    arguments = ("--policy", "graph-dqn", "--policy", "abs-greedy", "--conversations", 300)
    measured = report(*arguments, "--plot", tmp_path / "plot.svg")
    asking, listing = measured["policies"].values()
    (difference,) = measured["differences"]
    assert measured["conversations"] == 300
    assert asking["AT"]["low"] < asking["AT"]["mean"] < asking["AT"]["high"] < listing["AT"]["low"]
    assert difference["AT"]["mean"] == pytest.approx(asking["AT"]["mean"] - listing["AT"]["mean"])
    assert len(asking["SR_by_turn"]) == 15 and asking["SR_by_turn"][-1] == asking["SR"]
    assert "abs-greedy" in (tmp_path / "plot.svg").read_text()
    assert f"{asking['AT']['mean']:.2f}" in run(*arguments)


def test_the_seed_decides_the_users(films):
    first, again, other = (report("--conversations", 100, "--seed", n)["policies"]["graph-dqn"] for n in (1, 1, 2))
    assert first["hDCG"] == again["hDCG"] != other["hDCG"]


def test_the_order_and_the_form_of_the_targets_file_make_no_difference(films, saved):
    pairs = [(f"u{n % 7}", item) for n, item in enumerate(films.catalog.ids[:60])]
    clean = saved("user,item\n" + "".join(f"{user},{item}\n" for user, item in pairs), "a.csv")
    untidy = saved("Held out;\n\nITEM;User ID\n" + "".join(f"{item};{user}\n" for user, item in pairs[::-1]), "b.csv")
    first, second = (report("--targets", path) for path in (clean, untidy))
    assert first["conversations"] == 60
    assert first["policies"]["graph-dqn"]["hDCG"] == second["policies"]["graph-dqn"]["hDCG"]


@pytest.mark.parametrize("content", ["item\ntee\ntee\nboot\n", "tee\ntee\nboot\n", "user,item\n,tee\n,tee\nann,boot\n"])
def test_targets_need_no_users_and_no_header(shop, shop_file, saved, content):
    measured = report(shop_file, "--targets", saved(content))
    assert measured["conversations"] == 3
    assert ("1 of the 1 users have no history" in " ".join(measured["notes"])) == ("ann" in content)


def test_the_notes_say_how_the_targets_were_read(saved):
    catalog = saved("id,title\n1,One\n2,Two\n3,Three\n", "numbered.csv")
    measured = report(catalog, "--targets", saved("user,item,rating\na,1.0,5\na,1,4\na,2,1\nb,3.0,5\n"))
    assert "1 repeat a pair" in measured["notes"][0] and "1 to 5, gives 2 likes and 1 dislikes" in measured["notes"][0]
    assert measured["conversations"] == 2


def test_targets_that_could_never_be_found_are_left_out_and_counted(own_shop_file, saved, tmp_path):
    known = saved("user,item\nann,tee\nbo,boot\n", "known.csv")
    build(Sources(own_shop_file, known), tmp_path / "bot")
    measured = report(
        tmp_path / "bot", "--targets", saved("user,item\nann,tee\nann,vest\nann,polo\nbo,flat\nbo,gone\n")
    )
    assert measured["conversations"] == 2
    assert all(
        part in " ".join(measured["notes"]) for part in ("4 of 5 rows", "1 that are in the bot's", "1 that are sold")
    )
    with pytest.raises(ConvrecError, match="own interactions"):
        run(tmp_path / "bot", "--targets", known)


@pytest.mark.parametrize("settings", [[], ["--set", "questions=yes-no"]])
def test_users_who_speak_in_words_are_understood_and_nothing_is_stored(films, monkeypatch, tmp_path, settings):
    monkeypatch.setenv("CONVREC_DATABASE_URL", f"sqlite:///{tmp_path / 'live.db'}")
    arguments = ("--conversations", 40, "--habit", "unsure=0.5", *settings)
    spoken, pressed = (report(*arguments, *way)["policies"]["graph-dqn"] for way in (["--words"], []))
    assert spoken["SR"]["mean"] >= pressed["SR"]["mean"] - 0.1 and spoken["AT"]["mean"] < pressed["AT"]["mean"] + 1
    assert not (tmp_path / "live.db").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "planer"], "planner"),
        (["--users", "real"], "realistic"),
        (["--habit", "wrong"], "KEY=VALUE"),
        (["--plot", "plot.bmp"], ".png"),
        (["--plot", "no/such/plot.png"], "folder that exists"),
        (["--targets", "missing.csv"], "does not exist"),
    ],
)
def test_a_mistake_is_named(films, arguments, message):
    with pytest.raises(ConvrecError, match=message):
        run(*arguments)


@pytest.mark.parametrize("options", [{}, {"users": "realistic", "questions": "yes-no"}], ids=str)
def test_the_environment_passes_gymnasiums_checks(films, options):
    env = gymnasium.make(ENVIRONMENT, **options).unwrapped
    check_env(env, skip_render_check=True)
    for seed in range(30):
        view, done = env.reset(seed=seed)[0], False
        while not done:
            assert view in env.observation_space
            view, _, done, _, _ = env.step(env.action_space.sample(view["action_mask"]))


def test_an_episode_has_the_benchmarks_rewards(shop, shop_file, saved):
    targets = saved("item\ntee\nparka\nboot\nflat\n")
    env, endings = gymnasium.make(ENVIRONMENT, bot=shop_file, targets=targets, slate=1, max_turns=3), set()
    for seed in range(40):
        env.reset(seed=seed)
        rewards, done = [], False
        while not done:
            _, reward, done, _, _ = env.step(0)
            rewards.append(reward)
        endings.add(tuple(rewards))
    assert endings == {(1,), (-0.1, 1), (-0.1, -0.3)}
