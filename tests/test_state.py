import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convrec.state import (
    About,
    Attribute,
    Bounds,
    Feedback,
    Has,
    Indifferent,
    Lacks,
    Question,
    Sort,
    State,
    Stated,
    Within,
    Word,
)
from convrec.store.states import dump_state, load_state


def tag(*values):
    return Has(tuple(Attribute("tags", value) for value in values))


def colour(value):
    return Has((Attribute("colour", value),), sole=True)


def price(low=-math.inf, high=math.inf):
    return Within("price", Bounds(low, high))


def after(*wishes):
    state = State()
    for wish in wishes:
        state = state.apply(Feedback((wish,)))
    return state


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ([tag("a"), tag("b")], [tag("a"), tag("b")]),
        ([colour("red"), colour("blue")], [colour("blue")]),
        ([tag("a"), Lacks("tags", "a")], [Lacks("tags", "a")]),
        ([Lacks("tags", "a"), tag("a")], [tag("a")]),
        ([tag("a", "b"), Lacks("tags", "a")], [tag("b"), Lacks("tags", "a")]),
        ([price(high=5), price(high=9)], [price(high=9)]),
        ([price(high=9), price(low=2)], [price(2, 9)]),
        ([price(high=5), price(low=7)], [price(low=7)]),
        ([price(2, 3), Lacks("price", "up to 5")], [Lacks("price", "up to 5")]),
        ([price(high=5), Indifferent("price")], [Indifferent("price")]),
        ([Indifferent("colour"), colour("red")], [colour("red")]),
        ([Word("x", True), Word("X", False)], [Word("X", False)]),
        ([Sort("price"), price(high=5), Sort("weight")], [price(high=5), Sort("weight")]),
    ],
)
def test_a_new_wish_evicts_only_what_it_contradicts(said, left):
    assert list(after(*said).wishes) == left


def test_one_bound_of_a_range_can_be_removed():
    assert after(price(2, 9)).apply(Feedback(remove=Stated((price(low=2),)))).wishes == (price(high=9),)


def test_not_minding_about_further_values_keeps_those_chosen():
    asked = after(tag("a")).after(Question("tags", ("b", "c"), "tags", binding=False), ())
    assert tag("a") in asked.apply(Feedback((Indifferent("tags"),))).wishes


def test_a_button_that_names_a_value_answers_the_question_as_answer_does():
    asked = State().after(Question("tags", ("b", "c"), "tags", binding=False), ())
    assert asked.apply(Feedback((tag("b"),))) == asked.apply(Feedback(answer=("b",)))


@pytest.mark.parametrize("bounds", [Bounds(1990, 1999), Bounds(max=2.5), Bounds(min=-3), Bounds(5, 5), Bounds(-2, 1e6)])
def test_a_range_label_reads_back(bounds):
    assert Bounds.parse(bounds.label) == bounds


values, ids = st.sampled_from("abc"), st.lists(st.sampled_from("123"), max_size=2, unique=True).map(tuple)
wishes = st.one_of(
    st.builds(tag, values),
    st.builds(colour, values),
    st.builds(Lacks, st.sampled_from(["tags", "colour"]), values, st.booleans()),
    st.builds(price, st.sampled_from([-math.inf, 1.0, 3.0]), st.sampled_from([4.0, 8.0])),
    st.builds(Word, values, st.booleans()),
    st.builds(About, values),
    st.builds(Indifferent, st.just("tags")),
    st.builds(Sort, st.just("price"), st.booleans()),
)
feedbacks = st.builds(
    Feedback, st.lists(wishes, max_size=3).map(tuple), ids, ids, ids, ids, reject=ids, restart=st.booleans()
)


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(st.lists(st.tuples(feedbacks, st.booleans()), max_size=6))
def test_any_state_is_consistent_and_survives_storage(turns):
    state = State()
    for feedback, asks in turns:
        state = state.apply(feedback).after(Question("tags", ("a", "b"), "tags", False) if asks else None, ("1",))
        wanted = {attribute for wish in state.wishes if isinstance(wish, Has) for attribute in wish.attributes}
        assert not wanted & {(wish.field, wish.value) for wish in state.wishes if isinstance(wish, Lacks)}
        assert not set(state.liked) & set(state.disliked)
        assert load_state(json.loads(json.dumps(dump_state(state), allow_nan=False))) == state
