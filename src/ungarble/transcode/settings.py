"""What a conversion is asked to do, the same for every file of a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from ungarble.charsets.labels import Target
from ungarble.charsets.registry import BY_NAME, Charset
from ungarble.detection.hints import check_keywords, lasting
from ungarble.transcode import substitutes, targets

if TYPE_CHECKING:
    from typing import Unpack

    from ungarble.detection.api import Hints

    class ConversionOptions(Hints, total=False):
        """The keywords of `make_settings`, for the functions that pass them on."""

        to: str
        encoding: str | None
        force: bool
        guess: bool
        errors: Errors
        bom: bool | None
        edit: Callable[[str], str] | None
        backup: bool
        dry_run: bool


Errors = Literal["strict", "replace", "ignore"]

_SUBSTITUTES = {
    "strict": substitutes.refuse,
    "replace": substitutes.question_mark,
    "ignore": substitutes.drop,
}


class Settings(NamedTuple):
    """Made by `make_settings`, which checks them."""

    target: Target
    source: Charset | None
    force: bool
    errors: Errors
    substitute: substitutes.Substitute
    bom: bool | None
    edit: Callable[[str], str] | None
    backup: bool
    dry_run: bool
    hints: Hints
    guess: bool = False
    only_repairs: bool = False
    """What `edit` does not change is left alone, whatever its encoding and labels."""


def make_settings(
    *,
    to: str = "utf-8",
    encoding: str | None = None,
    force: bool = False,
    guess: bool = False,
    errors: Errors = "strict",
    bom: bool | None = None,
    edit: Callable[[str], str] | None = None,
    backup: bool = True,
    dry_run: bool = False,
    **hints: Unpack[Hints],
) -> Settings:
    """The keywords of `convert_file`. Raises ValueError for one that makes no sense."""
    check_keywords("make_settings", hints)
    name, *suffixes = to.replace(",", "//").split("//")
    target = targets.find_target(name)
    wishes = {suffix.upper() for suffix in suffixes if suffix}
    if unknown := wishes - {"TRANSLIT", "IGNORE"}:
        raise ValueError(f"unknown suffix //{min(unknown)}; there are //TRANSLIT and //IGNORE")
    if errors not in _SUBSTITUTES:
        raise ValueError(f"errors must be strict, replace or ignore, not {errors!r}")
    errors = "ignore" if "IGNORE" in wishes else errors
    substitute: substitutes.Substitute = _SUBSTITUTES[errors]
    if "TRANSLIT" in wishes:
        last_resort = substitutes.drop if errors == "ignore" else substitutes.question_mark
        substitute = substitutes.lookalike(last_resort)
    if bom and not targets.bom_of(target):
        raise ValueError(f"{target.label} has no BOM; only UTF-8, 16 and 32 do")
    hints = lasting(hints)
    source = None if encoding is None else source_named(encoding)
    return Settings(
        target, source, force, errors, substitute, bom, edit, backup, dry_run, hints, guess
    )


OPTIONS = tuple(make_settings.__kwdefaults__ or ())  # but for the hints


def source_named(name: str) -> Charset:
    """Text often strays beyond its label, so this is the superset where there is one."""
    named = targets.find_target(name.partition("//")[0])
    return BY_NAME["ascii"] if named.name == "ascii" else named.charset
