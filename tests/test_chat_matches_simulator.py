"""Chat compiles a state into evidence, and the simulator updates evidence directly. Both must act alike."""

import pytest

import convrec
from convrec.dialogue.views import wishes_view
from convrec.evaluation.simulator import Simulator, draw_users
from convrec.state import Outcome, Question

BENCHMARK = {"slate": 10, "variety": 0, "preview": 0, "questions": "yes-no", "declines": "hard", "max_questions": 15}


@pytest.mark.parametrize(
    "settings", [{}, {"policy": "planner", "declines": "hard"}, BENCHMARK, BENCHMARK | {"answer_error": 0.1}], ids=str
)
def test_chat_takes_the_actions_that_the_simulator_measures(films, chat_with, settings):
    bot = convrec.Bot.load(**settings)
    catalog, dialogue = bot.catalog, bot.dialogue
    prior = dialogue.compiler.person(None, ()).expand(60, -1)
    users = draw_users(dialogue.recommender, prior, seed=0)
    simulator, chats = Simulator(dialogue.recommender, prior, users), [chat_with(bot) for _ in prior]
    for chat, (field, value) in zip(chats, (catalog.attributes[n] for n in users.opening.tolist()), strict=True):
        chat.give(**wishes_view(Question(field, (value,), catalog.fields[field].role, False).wishes((value,))))

    compared = 0
    while len(going := simulator.going.tolist()):
        observed = simulator.observe()
        actions = dialogue.policy.act(observed)
        responses = simulator.step(actions)
        for line, chat in enumerate(chats[conversation] for conversation in going):
            offered = [catalog.attributes[position] for position in actions.attributes[line].tolist() if position >= 0]
            items = [catalog.ids[item] for item in actions.items[line].tolist() if item >= 0]
            question = chat.reply["question"] or {"values": []}
            assert sorted(question["values"]) == sorted(value for _, value in offered)
            # Past the matches, the simulator's list is filled with items that chat leaves out.
            expected = items[: bot.settings.preview] if offered else items[: observed.belief.left[line]]
            assert chat.ids == expected
            compared += 1

            if responses.done[line]:
                continue
            if not offered:
                chat.give(reject=items)
            elif responses.outcome[line] == Outcome.SKIPPED:
                chat.give(any=[question["field"]])
            else:
                chat.give(
                    answer=[value for (_, value), yes in zip(offered, responses.picked[line], strict=False) if yes]
                )
    assert compared > 60
