"""What training/mojibake.py fitted, and the encodings and misreadings that it knows."""

from __future__ import annotations

from ungarble.charsets.registry import BY_NAME
from ungarble.kernel import model_file
from ungarble.language.plausibility import CHARACTER_MODEL
from ungarble.mojibake.gate import Gate
from ungarble.mojibake.pages import CodePage
from ungarble.mojibake.scorer import SHAPE, Scorer
from ungarble.mojibake.vocabulary import Vocabulary

NEVER = 99.0  # the cost of what was not seen


class RepairModel:
    """The sections of model.bin:

    gate, pairs           see gate.py
    scorer, screen        networks: see scorer.py and screening.py
    vocabulary            see vocabulary.py
    prices, neighbours    floats, as structs.pxd lists them
    encodings             for each row of the scorer, a line `codec cost region`: see CodePage. The
                          first row stands for any other encoding, and the second is windows-1252
    costs                 for each wrong and right row, the cost of the misreading, and of the
                          same with damage
    alphabets             for each language, a line `language letters` in UTF-8
    """

    def __init__(self, sections: dict[str, memoryview]) -> None:
        self.sections = sections
        rows = [line.split() for line in model_file.lines(sections["encodings"])]
        self._rows = {codec: row for row, (codec, *_) in enumerate(rows)}
        self._costs = sections["costs"].cast("f")
        self._pages = {
            codec: CodePage(BY_NAME[codec], row, float(cost), int(region))
            for row, (codec, cost, region) in enumerate(rows)
            if row
        }
        self.wrong_pages = [
            page for page in self._pages.values() if page.cost < NEVER and not page.is_wide
        ]
        """Likeliest first."""
        self.unknown_cost = self._costs[0]
        self.prices = bytes(sections["prices"])
        self.neighbour_weights = bytes(sections["neighbours"])
        self.screen_scorer = Scorer(sections["screen"], SHAPE["screen"], 1)
        scorer = Scorer(sections["scorer"], SHAPE["features"], len(rows))
        gate = Gate(CHARACTER_MODEL, sections["gate"], sections["pairs"])
        vocabulary = Vocabulary(CHARACTER_MODEL, sections["vocabulary"])
        self.judges = CHARACTER_MODEL, gate, scorer, vocabulary

    def page(self, codec: str) -> CodePage:
        return self._pages.get(codec) or self._pages.setdefault(
            codec, CodePage(BY_NAME[codec], 0, NEVER)
        )

    def named(self, name: str) -> CodePage:
        """The page for any name of an encoding. That of windows-1252 also writes ISO-8859-1."""
        from ungarble.charsets import labels

        charset = labels.for_reading(name)
        if charset is None:
            raise ValueError(
                f"{name!r} is no encoding that repair knows: see `ungarble convert -l`"
            )
        if not (charset.is_utf8 or charset.is_legacy or "16" in charset.label):
            raise ValueError(
                f"{name!r} cannot be in a chain: repair takes UTF-8, UTF-16 and code pages that "
                "extend ASCII, but no encoding with escape sequences, nor EBCDIC or UTF-32. "
                "To read bytes in it, use `ungarble convert -f`"
            )
        return self.page("utf-8" if charset.is_utf8 else charset.name)

    def cost(self, wrong: CodePage, right: CodePage, is_damaged: bool) -> float:
        """Minus the log of the odds that a string has suffered a misreading."""
        pair = self._rows[wrong.codec] * len(self._rows) + self._rows.get(right.codec, 0)
        return self._costs[2 * pair + is_damaged]

    def letters(self, languages: list[str]) -> str:
        """Those outside ASCII that any of the languages writes."""
        rows = (line.split(" ") for line in str(self.sections["alphabets"], "utf-8").split("\n"))
        return "".join(letters for language, letters in rows if language in languages)


def load() -> RepairModel:
    return RepairModel(model_file.read("mojibake/model.bin"))
