"""Superscripts, subscripts and MathML in plain text: 10³ must not become 103, nor ½ become 12."""

import re
from collections.abc import Callable

from turbohtml import Element, Text

TAGS = ("sup", "sub", "math")
_RAISED = dict(zip("0123456789+-−–=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿⁱ", strict=True))
_LOWERED = dict(zip("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
# Anything longer is small print.
_LONGEST_SCRIPT = 24
# Raised letters that are part of the word, with the character before: 1st, XIXe, Mme, no, 2ª.
_WORD_ENDING = re.compile(
    r"\d(?:st|nd|rd|th|[ao]s?|es?|ers?|res?|de|ste)|[A-Z](?:es?|er|re|me|lle|gr|[rsto]|te)"
    r"|no|.(?:TM|SM|tm|[èéªºа-я]\w*)"
)
_ATOM = re.compile(r"[\d.,]+|[^\W\d_]+|.|\([^()]*\)")
_UNSEEN = ("annotation", "annotation-xml", "mphantom")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))


def write_out(element: Element) -> None:
    """Replace one of `TAGS` with text. Do those inside it first."""
    if element.tag == "math":
        _write_formula(element)
        return
    text = element.text
    script = text.strip()
    if len(script) > _LONGEST_SCRIPT or script[:1] == "[" or not any(map(str.isalnum, script)):
        return
    before = "" if text[0].isspace() else _character_before(element)
    if _WORD_ENDING.fullmatch(before + script):
        return
    written = _raised(script) if element.tag == "sup" else _lowered(script)
    if before.strip() or written[0] not in "^_":  # with no base, a word is only small print
        element.replace_with(Text(text.replace(script, written)))


def _character_before(element: Element) -> str:
    node = element
    while node.previous_sibling is None and isinstance(node.parent, Element):
        if node.parent.tag not in ("a", "b", "em", "font", "i", "small", "span", "strong"):
            return ""
        node = node.parent
    return node.previous_sibling.text[-1:] if node.previous_sibling is not None else ""


def _raised(text: str) -> str:
    return _script(text, _RAISED, "^")


def _lowered(text: str) -> str:
    return _script(text, _LOWERED, "_")


def _script(text: str, forms: dict[str, str], sign: str) -> str:
    if all(character in forms for character in text):
        return "".join(map(forms.__getitem__, text))
    return text if text in "′″‴°*" else sign + _grouped(text)


def _grouped(text: str) -> str:
    return text if not text or _ATOM.fullmatch(text) else f"({text})"


def _with_both(base: str, below: str, above: str) -> str:
    return _grouped(base) + _lowered(below) + _raised(above)


# Each MathML layout, with the number of its parts.
_LAYOUTS: dict[tuple[str, int], Callable[..., str]] = {
    ("mfrac", 2): lambda above, below: f"{_grouped(above)}/{_grouped(below)}",
    ("mroot", 2): lambda base, index: f"{_raised(index)}√{_grouped(base)}",
    ("msup", 2): lambda base, above: _with_both(base, "", above),
    ("mover", 2): lambda base, above: _with_both(base, "", above),
    ("msub", 2): lambda base, below: _with_both(base, below, ""),
    ("munder", 2): lambda base, below: _with_both(base, below, ""),
    ("msubsup", 3): _with_both,
    ("munderover", 3): _with_both,
}


def _write_formula(math: Element) -> None:
    """From the leaves up, since formulas may nest deeper than Python recurses."""
    for element in reversed([node for node in math.descendants if isinstance(node, Element)]):
        element.set_text(_formula(element))
    text = _formula(math).translate(_INVISIBLE_OPERATORS)
    is_mixed_number = text[:1].isdigit() and _character_before(math).isdigit()
    gap = " " if math.attr("display") == "block" else ""
    math.replace_with(Text(f"{' ' if is_mixed_number else gap}{text}{gap}"))


def _formula(element: Element) -> str:
    tag = element.tag
    children = [child for child in element.children if isinstance(child, Element)]
    parts = [child.text for child in children]
    if tag in _UNSEEN:
        return ""
    if layout := _LAYOUTS.get((tag, len(parts))):
        return layout(*parts)
    if tag == "mfenced":
        return f"{element.attr('open') or '('}{', '.join(parts)}{element.attr('close') or ')'}"
    if tag in ("mtable", "mtr"):
        return ("; " if tag == "mtable" else ", ").join(parts)
    if not children or tag == "mtext":
        parts = [element.text if tag == "mtext" else element.text.strip()]
    else:
        _part_fractions(children, parts)
    return f"√{_grouped(''.join(parts))}" if tag == "msqrt" else "".join(parts)


def _part_fractions(children: list[Element], parts: list[str]) -> None:
    """3½ is `3 1/2`, and ½x is `1/2 x`."""
    for at in range(1, len(parts)):
        touches = parts[at - 1][-1:].isalnum() and parts[at][:1].isalnum()
        if touches and (
            "/" in parts[at - 1] or "/" in parts[at] or children[at - 1].tag == "msqrt"
        ):
            parts[at] = f" {parts[at]}"
