import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from corral import Field, InvalidArgument, Plugin

plugin = Plugin("PLUGIN-NAME")


@dataclass
class WordCounts:
    total: int
    most_common: dict[str, int]


@plugin.tool(read_only=True, open_world=False)
def count_words(text: str, limit: Annotated[int, Field(minimum=1)] = 5) -> WordCounts:
    """Count the words in a text, and find the most common ones.

    Args:
        text: The text to count.
        limit: How many of the most common words to give.
    """
    words = re.findall(r"\w+", text.casefold())
    if not words:
        raise InvalidArgument("the text has no words; send one that has some")
    return WordCounts(len(words), dict(Counter(words).most_common(limit)))
