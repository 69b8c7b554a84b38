"""What the bytes claim: BOM, Content-Type, declarations in documents; what a browser obeys.

Nothing here decides an encoding: a declaration is evidence, which detection weighs. Every search
is linear and bounded, since documents are untrusted. `scanner` has the quick questions that
detection asks of each input; the names below are imported on first use, to keep that quick.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.declared.browser import browser_choice as browser_choice
    from ungarble.declared.listing import declarations as declarations

_HOMES = {"browser_choice": "browser", "declarations": "listing"}
__all__ = ["browser_choice", "declarations"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
