"""Whether a browser shows the right text."""

from __future__ import annotations

from ungarble.charsets.labels import for_reading, whatwg_name
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.declared.browser import BrowserChoice
from ungarble.detection.policy import lost_places, mixed_in
from ungarble.detection.result import Detection
from ungarble.explanation.evidence import BrowserView, Outcome
from ungarble.explanation.wording import KINDS

_REFUSED = "replacement"  # the Encoding Standard's name for encodings that browsers refuse
# Chromium's guess for a served page never is one of these; in English it takes windows-1252.
_NEVER_GUESSED = ("UTF-8", "ISO-2022-JP")


def browser_name(charset: Charset) -> str | None:
    """What browsers call `charset`, or None if they cannot read it."""
    name = whatwg_name(charset.label)
    return None if name == _REFUSED else name


def browser_charset(choice: BrowserChoice, detection: Detection) -> Charset | None:
    """The encoding that the browser will read the input in, if that can be known."""
    name = choice.encoding or choice.default
    if name is None:
        return BY_NAME["cp1252"] if detection.label in _NEVER_GUESSED else None
    answer = detection.charset
    is_marked = choice.declaration is not None and choice.declaration.kind == "bom"
    if answer and browser_name(answer) and (is_marked or browser_name(answer) == name):
        return answer
    return for_reading(name)


def view(choice: BrowserChoice, detection: Detection) -> BrowserView:
    name = choice.encoding or choice.default
    obeys = choice.declaration.kind if choice.declaration else None
    if detection.charset is None:
        summary = "It is offered as a download, or shown as random characters."
        return BrowserView("not-text", name, obeys, summary)
    if name is None:
        outcome, summary = _guess(detection.charset)
        return BrowserView(outcome, None, None, summary)
    if name == _REFUSED:
        summary = "Blank. Browsers refuse the declared encoding, and show one error sign."
        return BrowserView("garbled", name, obeys, summary)
    how = f"obeys the {KINDS[obeys][0]}" if obeys else "goes by the type of document"
    used = browser_charset(choice, detection)
    reason = f"It {how} and reads {name}."
    if used is None or not detection.agrees_with(used):
        return BrowserView("garbled", name, obeys, f"Garbled. {reason}")
    if mixed_in(detection) or lost_places(detection):
        return BrowserView("garbled", name, obeys, f"Garbled in places. {reason}")
    return BrowserView("right", name, obeys, f"Right. {reason}")


def _guess(charset: Charset) -> tuple[Outcome, str]:
    if charset.is_ascii:
        return "right", "Right, since plain ASCII needs no label."
    if browser_name(charset) is None:
        return "garbled", f"Garbled. Browsers cannot read {charset.label}."
    if charset.label in _NEVER_GUESSED:
        return "guesses", (
            "It sees no label that it can use, and must guess. If the text comes from a website, "
            f"Chrome does not guess {charset.label}, and garbles it."
        )
    return "guesses", "It sees no label that it can use, and may guess wrong."
