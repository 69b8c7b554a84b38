"""The change that mends one fault of one file; `plan` puts a site's changes in a safe order.

Labels here come from the registry, never from the page.
"""

from collections.abc import Set

from ungarble.audit.evidence import PageFacts
from ungarble.audit.formats import INHERITING
from ungarble.audit.results import Fix
from ungarble.charsets.registry import VISUAL_HEBREW_LABEL
from ungarble.explanation.browsing import browser_name

CONVERT = "ungarble convert --in-place"
DECLARE = "ungarble declare --in-place"
REPAIR = "ungarble repair --in-place"
_UNPACKERS = {"gzip": "gzip -dc", "deflate": "pigz -dzc", "zstd": "zstd -dc", "br": "brotli -dc"}
_TO_UTF8 = "Convert what the page loads to UTF-8, then the page, and declare that."


def right_label(page: PageFacts) -> str | None:
    """What to declare for the page as it stands; None if it has to be converted first."""
    charset = page.detection.charset
    if page.is_utf8:
        return "utf-8"
    if charset is None or page.is_wide or browser_name(charset) is None:
        return None
    if charset.name == "gb18030" and _is_gbk(page):
        return "gbk"
    return page.detection.label if charset.is_single_byte else browser_name(charset)


def _is_gbk(page: PageFacts) -> bool:
    """Browsers read GBK and gb18030 alike, and forms send what the label says: so it stays."""
    if page.choice.encoding == "gb18030":
        return False
    try:
        page.after_bom.decode("gbk")
    except UnicodeDecodeError:
        return False
    return True


def declare(page: PageFacts, advice: str, *, meta: bool = False, header: bool = False) -> Fix:
    label = right_label(page)
    if label is None:
        return convert(page)
    fix = _declaration(advice, label, meta, header and page.content_type is not None)
    return fix._replace(command=f"{DECLARE} -f {label} FILE") if meta else fix


def convert(page: PageFacts, advice: str = _TO_UTF8) -> Fix:
    fix = _declaration(advice, "utf-8", True, page.content_type is not None)
    return fix._replace(command=f"{CONVERT} FILE")


def keep_visual_order() -> Fix:
    """Browsers lay Hebrew out as it is stored under this one label alone."""
    return Fix(
        f"Keep the label {VISUAL_HEBREW_LABEL}: the Hebrew is stored in visual order, and would "
        "show backwards in UTF-8. Put it in logical order before you convert it."
    )


def convert_file(file: PageFacts) -> Fix:
    """For what is not a page."""
    if file.use.has_integrity:
        return Fix("Convert it to UTF-8, and put its new hash in the integrity attribute.")
    if file.kind in (*INHERITING, "csv", "text"):
        advice = "Save it as UTF-8 with a BOM, which outranks any header and page."
        return Fix(advice, f"{CONVERT} --bom FILE")
    return Fix("Save it as UTF-8, and have no header name another encoding.", f"{CONVERT} FILE")


def send_charset(file: PageFacts) -> Fix:
    """For what is not a page. nginx adds a charset only to the types that it is told."""
    if (label := right_label(file)) is None:
        return convert_file(file)
    advice = "Have the server name its encoding, for this file's location."
    nginx, apache = f"charset {label}; charset_types *;", f"AddCharset {label} .SUFFIX"
    return Fix(advice, nginx=nginx, apache=apache)


def _declaration(advice: str, label: str, meta: bool, header: bool) -> Fix:
    return Fix(
        advice,
        html=f'<meta charset="{label}">' if meta else None,
        nginx=f"charset {label};" if header else None,
        apache=f"AddDefaultCharset {label}" if header else None,
    )


def relabel(page: PageFacts, kinds: Set[str]) -> Fix:
    """Mend the declarations of these kinds."""
    steps = {
        "bom": "remove the false BOM (byte order mark)",
        "header": "correct the header where it is set (server, application or CDN)",
        "meta": "replace the <meta> tag",
        "xml": "remove the XML declaration and add a <meta> tag",
    }
    advice = ", and ".join(step for kind, step in steps.items() if kind in kinds)
    lacks_meta = "bom" in kinds and page.meta is None
    return declare(
        page,
        f"{advice[0].upper()}{advice[1:]}{', and add a <meta> tag' * lacks_meta}.",
        meta=kinds != {"header"},
        header="header" in kinds,
    )


def move_meta(page: PageFacts) -> Fix:
    return declare(page, "Make the <meta> tag the first thing in <head>.", meta=True)


def repair() -> Fix:
    return Fix(
        "Repair the text where it is stored: in the file, or the database behind it.",
        command=f"{REPAIR} FILE",
    )


def decompress(page: PageFacts, coding: str) -> Fix:
    if page.content_type is None:
        unpack = f"{_UNPACKERS[coding]} < FILE > FILE.unpacked && mv FILE.unpacked FILE"
        return Fix("It is compressed, and a server would send it as it is. Unpack it.", unpack)
    return Fix(
        "It is compressed, and no header says so. Store it unpacked, and let the server alone "
        f"compress it; or send 'Content-Encoding: {coding}' for it alone.",
        nginx=f"gzip off; add_header Content-Encoding {coding};",
        apache=f"Header set Content-Encoding {coding}",
    )
