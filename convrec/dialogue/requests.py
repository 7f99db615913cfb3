"""The public shapes of a request and of feedback, checked at the edge and turned into the core's values."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, FiniteFloat, RootModel, ValidationError
from pydantic_core import PydanticCustomError

from convrec.catalog.catalog import Catalog
from convrec.catalog.fields import WISH_ROLES
from convrec.errors import BadRequest, choices_for
from convrec.language.words import words
from convrec.state import (
    OPINIONS,
    About,
    Attribute,
    Bounds,
    Feedback,
    Indifferent,
    Lacks,
    Question,
    Sort,
    State,
    Stated,
    Wish,
    Within,
    Word,
)

LONGEST_MESSAGE = 4096
LARGEST_REQUEST = 64 * 1024


def _storable(name: str) -> str:
    if "\0" in name:
        raise PydanticCustomError("name", "Cannot hold a NUL character")
    return name


_digits_as_text = BeforeValidator(lambda value: str(value) if type(value) is int else value)
Name = Annotated[str, pydantic.Field(min_length=1, max_length=200), _digits_as_text, AfterValidator(_storable)]
Text = Annotated[str, pydantic.Field(min_length=1, max_length=LONGEST_MESSAGE), _digits_as_text]
ValuesByField = dict[str, list[Text]]


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Request(_Shape):
    conversation: Name
    user: Name | None = None
    message_id: Name | None = None
    text: Annotated[str, pydantic.Field(min_length=0)] | None = None
    option: Name | None = None
    feedback: dict[str, Any] | None = None


class Range(_Shape):
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None


class Preferences(_Shape):
    want: ValuesByField = {}
    either: list[ValuesByField] = []
    avoid: ValuesByField = {}
    range: dict[str, Range] = {}


class Words(_Shape):
    with_: list[Text] = pydantic.Field([], alias="with")
    without: list[Text] = []


class Sorting(_Shape):
    field: str
    descending: bool = False


class Statement(Preferences):
    words: Words = pydantic.Field(default_factory=lambda: Words.model_validate({}))
    prefer: Preferences = pydantic.Field(default_factory=Preferences)
    any: list[str] = []
    about: list[Text] = []
    sort: Sorting | None = None
    liked: list[Text] = []
    disliked: list[Text] = []
    seen: list[Text] = []
    accepted: list[Text] = []


class Inspection(_Shape):
    items: list[Text] = pydantic.Field(min_length=1, max_length=100)
    fields: list[str] = []


class FeedbackShape(Statement):
    answer: list[Text] | None = None
    unsure: bool = False
    reject: list[Text] = []
    remove: Statement = pydantic.Field(default_factory=Statement)
    show: int | None = pydantic.Field(None, ge=1)
    inspect: Inspection | None = None
    why: list[Text] = pydantic.Field([], max_length=100)
    ask: bool = False
    undo: bool = False
    restart: bool = False


def decode_request(line: bytes, limit: int = LARGEST_REQUEST) -> Any:
    check_size(len(line.strip()), limit)
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the request is not valid JSON: {error}") from None


def parse_request(content: Any) -> Request:
    request = _validated(Request, content, "request")
    if request.text and len(request.text) > LONGEST_MESSAGE:
        raise BadRequest(f"the message is longer than the limit of {LONGEST_MESSAGE:,} characters", "too-large")
    try:
        check_size(len(json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadRequest(f"the request holds something that JSON cannot: {error}") from None
    if [request.text, request.option, request.feedback].count(None) != 2:
        raise BadRequest("a request needs exactly one of text, option and feedback")
    if request.text is not None and not request.text.strip():
        raise BadRequest("the text is empty")
    return request


def parse_name(name: Any, of: str) -> str:
    """The id of a conversation or a user."""
    return _validated(RootModel[Name], name, of).root


def parse_feedback(content: dict[str, Any], catalog: Catalog, state: State) -> Feedback:
    given, names = _validated(FeedbackShape, content, "feedback"), _Names(catalog)
    if given.unsure and state.question is None:
        raise BadRequest("there is no open question to be unsure about", "no-question")
    inspect, remove = given.inspect, names.stated(given.remove, removing=True)
    if "sort" in content and given.sort is None:
        remove = replace(remove, wishes=(*remove.wishes, *(wish for wish in state.wishes if isinstance(wish, Sort))))
    return Feedback(
        **vars(names.stated(given)),
        remove=remove,
        answer=None if given.answer is None else _answer(given.answer, state.question),
        unsure=given.unsure,
        reject=names.items(given.reject),
        show=given.show,
        inspect=names.items(inspect.items) if inspect else (),
        inspect_fields=tuple(names.field(name) for name in inspect.fields) if inspect else (),
        why=names.items(given.why),
        ask=given.ask,
        undo=given.undo,
        restart=given.restart,
    )


class _Names:
    """Checks each field, value and id against the catalog."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def stated(self, given: Statement, removing: bool = False) -> Stated:
        wishes = [
            *self._preferences(given, soft=False, removing=removing),
            *self._preferences(given.prefer, soft=True, removing=removing),
            *(Word(_worded(text), wanted=True) for text in given.words.with_),
            *(Word(_worded(text), wanted=False) for text in given.words.without),
            *(Indifferent(self.field(name, *WISH_ROLES)) for name in given.any),
            *(About(_worded(text)) for text in given.about),
        ]
        if given.sort:
            name = given.sort.field
            ordered = name if name in self._catalog.scales else self.field(name, "number", "popularity")
            wishes.append(Sort(ordered, given.sort.descending))
        return Stated(tuple(wishes), *(self.items(getattr(given, key)) for key in OPINIONS))

    def items(self, ids: list[str]) -> tuple[str, ...]:
        if unknown := [item for item in ids if item not in self._catalog.position]:
            raise BadRequest(f"the item {unknown[0]!r} is not in the catalog, or is no longer listed", "unknown-item")
        return tuple(dict.fromkeys(ids))

    def field(self, name: str, *roles: str) -> str:
        fitting = [
            field.name
            for field in self._catalog.fields.values()
            if field.role in roles or (not roles and field.role != "ignore")
        ]
        if name in fitting:
            return name
        if (field := self._catalog.fields.get(name)) and field.role != "ignore":
            raise BadRequest(
                f"field {name!r} has the role {field.role}, but this needs {' or '.join(roles)}", "wrong-field"
            )
        raise BadRequest(f"unknown field {name!r}; {choices_for(name, fitting)}", "unknown-field")

    def _preferences(self, given: Preferences, soft: bool, removing: bool) -> Iterator[Wish]:
        catalog = self._catalog
        for name, values in given.want.items():
            wanted = self._attributes({name: values})
            if catalog.fields[name].role == "category" and wanted and not removing:
                yield catalog.any_of(wanted, soft)
            else:
                yield from (catalog.any_of([attribute], soft) for attribute in wanted)
        for group in given.either:
            if not (attributes := self._attributes(group)):
                raise BadRequest("a group in either has no values")
            yield catalog.any_of(attributes, soft)
        for name, values in given.avoid.items():
            self.field(name, *WISH_ROLES)
            yield from (Lacks(name, self._value(name, value), soft) for value in values)
        for name, ends in given.range.items():
            bounds = Bounds(**ends.model_dump(exclude_none=True))
            if bounds.min > bounds.max or (bounds == Bounds() and not removing):
                raise BadRequest(f"the range for {name!r} needs a min, a max, or both with min no greater than max")
            yield Within(self.field(name, "number"), bounds, soft)

    def _attributes(self, group: ValuesByField) -> list[Attribute]:
        fields = [self.field(name, "category", "tags") for name in group]
        return [Attribute(name, self._value(name, value)) for name in fields for value in group[name]]

    def _value(self, field: str, value: str) -> str:
        if field in self._catalog.numbers and (bounds := Bounds.parse(value)):
            return bounds.label
        if (spelt := self._catalog.spelt(field, value)) is None:
            choices = choices_for(value, self._catalog.values[field])
            raise BadRequest(f"field {field!r} has no value {value!r}; {choices}", "unknown-value")
        return spelt


def _answer(values: list[str], question: Question | None) -> tuple[str, ...]:
    if question is None:
        raise BadRequest("there is no open question to answer", "no-question")
    offered = {value.casefold(): value for value in question.values}
    if strange := [value for value in values if value.casefold() not in offered]:
        raise BadRequest(
            f"the question did not offer {strange[0]!r}; {choices_for(strange[0], question.values)}", "unknown-value"
        )
    return tuple(dict.fromkeys(offered[value.casefold()] for value in values))


def _worded(text: str) -> str:
    if not words(text):
        raise BadRequest(f"{text!r} has no words to look for")
    return text


def check_size(size: int, limit: int = LARGEST_REQUEST) -> None:
    if size > limit:
        raise BadRequest(f"the request is larger than the limit of {limit // 1024:,} KB", "too-large")


def _validated[Model: BaseModel](shape: type[Model], content: Any, name: str) -> Model:
    try:
        return shape.model_validate(content)
    except ValidationError as invalid:
        error = invalid.errors(include_url=False)[0]
    *path, last = (name, *map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        choices = "" if path[1:] else f"; {choices_for(last, shape.model_fields)}"
        raise BadRequest(f"{'.'.join(path)} has an unknown key {last!r}{choices}")
    if error["type"] == "missing":
        raise BadRequest(f"{'.'.join(path)} lacks the key {last!r}")
    problem = "Input should be an object" if error["type"] in ("model_type", "dict_type") else error["msg"]
    raise BadRequest(f"{'.'.join([*path, last])}: {problem[0].lower()}{problem[1:]}")
