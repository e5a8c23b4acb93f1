"""Schemas, loaders and docstrings, on an ordinary interpreter."""

import enum
import random
import unittest
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

import corral
from corral import _docstrings, _json, _loaders, _schema


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Box(TypedDict):
    width: int
    label: NotRequired[Annotated[str, "On the lid."]]


@dataclass
class Tree:
    colour: Colour
    children: list["Tree"] = field(default_factory=list)


def random_case(rng, depth):
    """A hint, and a value of it."""
    leaves = [
        (int, rng.randrange(-(10**20), 10**20)),
        (float, rng.random()),
        (str, "é\0" * rng.randrange(3)),
        (bytes, rng.randbytes(5)),
        (date, date.fromordinal(rng.randrange(1, 10**6))),
        (Decimal, Decimal(rng.randrange(999)) / 100),
        (Literal["a", 1], rng.choice(["a", 1])),
        (Box | Tree, rng.choice([{"width": 1}, Tree(Colour.RED, [Tree(Colour.BLUE)])])),
    ]
    if depth == 0:
        return rng.choice(leaves)
    (hint, value), (other_hint, other) = random_case(rng, depth - 1), rng.choice(leaves)
    return rng.choice(
        [
            (list[hint], [value] * rng.randrange(3)),
            (dict[str, hint], {"key": value}),
            (tuple[hint, other_hint], (value, other)),
            (hint | None, rng.choice([value, None])),
            (Annotated[hint, "Described."], value),
        ]
    )


class Hints(unittest.TestCase):
    def test_values_survive_json(self):
        rng = random.Random(1)
        for _ in range(500):
            hint, value = random_case(rng, rng.randrange(4))
            sent = _json.decode(_json.encode(value))
            assert _schema.resembles(sent, _schema.of_type(hint)), (hint, sent)
            assert _loaders.for_type(hint)(sent) == value, (hint, sent)

    def test_a_typed_dict(self):
        assert _schema.of_type(Box) == {
            "type": "object",
            "properties": {
                "width": {"type": "integer"},
                "label": {"type": "string", "description": "On the lid."},
            },
            "required": ["width"],
            "additionalProperties": False,
        }

    def test_a_record_that_contains_itself(self):
        schema = _schema.of_type(Tree)
        name = schema["properties"]["children"]["items"]["$ref"].removeprefix("#/$defs/")
        assert schema["$defs"][name]["properties"] == schema["properties"]
        assert schema["properties"]["colour"] == {"type": "string", "enum": ["red", "blue"]}

    def test_the_hint_decides_what_bare_text_means(self):
        assert _loaders.for_text(str | None)("12") == "12"
        assert _loaders.for_text(int | None)("12") == 12
        assert _loaders.for_text(Colour)("red") is Colour.RED

    def test_each_style_of_docstring(self):
        for parameters in (
            "Args:\n    a (int): One\n        more.\n    b: Two.",
            "Parameters\n----------\na : int\n    One\n    more.\nb\n    Two.",
            ":param int a: One\n    more.\n:type b: str\n:param b: Two.",
        ):
            parsed = _docstrings.parse(f"Does it.\n\n{parameters}")
            assert parsed == ("Does it.", {"a": "One more.", "b": "Two."}), parameters

    def test_only_data_has_an_output_schema(self):
        def schema_for(hint):
            def tool() -> hint: ...

            plugin = corral.Plugin("test")
            plugin.tool(tool)
            return plugin.tools["tool"].output_schema

        for hint in (str, None, str | corral.Ask, list[str | corral.Image], corral.ToolResult):
            assert schema_for(hint) is None, hint
        assert schema_for(list[str])["type"] == "array"
        assert schema_for(Box | corral.Ask)["required"] == ["width"]

    def test_a_form_and_its_answers(self):
        form = corral.Form("box", "Which?", Box)
        assert corral.Context().answer(form) is None
        assert form.read({"action": "decline"}) == corral.FormReply("decline", None)
        assert form.read({"action": "accept", "content": {"width": 2}}).content == {"width": 2}
        with self.assertRaises(corral.InvalidArgument):  # noqa: PT027
            form.read({"action": "accept", "content": {"width": "wide"}})
