"""Text as a writer limited to one legacy encoding would have saved it."""

import unicodedata
from functools import cache


def _vietnamese() -> dict[int, str]:
    """windows-1258 has few whole letters; the others are a letter and a combining tone."""
    tones = "\u0300\u0301\u0303\u0309\u0323"
    table = {}
    for code in (*range(0xC0, 0x1B1), *range(0x1EA0, 0x1EFA)):
        parts = unicodedata.normalize("NFD", chr(code))
        tone = [part for part in parts if part in tones]
        if tone and not chr(code).encode("cp1258", "ignore"):
            table[code] = unicodedata.normalize("NFC", parts.replace(tone[0], "")) + tone[0]
    return table


def _half_width() -> dict[int, str]:
    table = {}
    for code in range(0xFF61, 0xFF9E):
        for narrow in (chr(code), chr(code) + "\uff9e", chr(code) + "\uff9f"):
            if len(wide := unicodedata.normalize("NFKC", narrow)) == 1:
                table[ord(wide)] = narrow
    hiragana = {code - 0x60: table[code] for code in range(0x30A1, 0x30F7) if code in table}
    return table | hiragana


HALF_WIDTH_KANA = _half_width()
NOT_JOINING = "اأإآدذرزوؤةءڈڑژے"  # no letter joins on after these
CEDILLAS = str.maketrans("șțȘȚ", "şţŞŢ")
# What is written in place of letters that an encoding lacks.
SUBSTITUTES: dict[str, dict[int, str] | dict[int, int]] = {
    **dict.fromkeys(("cp1250", "iso8859_2", "cp852", "mac_latin2"), CEDILLAS),
    "cp1256": str.maketrans("ی۰۱۲۳۴۵۶۷۸۹٠١٢٣٤٥٦٧٨٩", "ي01234567890123456789"),
    "cp1258": _vietnamese(),
    "cp1254": str.maketrans("əƏ", "äÄ"),
    "cp866": str.maketrans("іІ", "iI"),
    "iso8859_16": str.maketrans("şţŞŢ", "șțȘȚ"),
}
PLAIN_SIGNS = str.maketrans(
    dict.fromkeys("‘’‚‹›ʼ׳", "'")
    | dict.fromkeys("“”„«»״", '"')
    | dict.fromkeys("‐‑–—−־", "-")
    | dict.fromkeys("\u00a0\u202f\u2009", " ")
    | dict.fromkeys("\u200b\u200c\u200e\u200f", "")
    | {"…": "...", "€": "EUR"}
)


@cache
def _joined_forms(codec: str) -> dict[str, list[str]]:
    """For each Arabic letter, what the encoding has for it alone, first, last and in the middle."""
    forms: dict[str, dict[str, str]] = {}
    for char in bytes(range(0x80, 0x100)).decode(codec, "ignore"):
        tag, *codes = unicodedata.decomposition(char).split() or [""]
        if len(codes) == 1 and tag.startswith("<"):
            forms.setdefault(chr(int(codes[0], 16)), {})[tag[1:4]] = char
    wishes = (("iso", "fin"), ("ini", "iso"), ("fin", "iso"), ("med", "ini", "fin", "iso"))
    return {
        letter: [
            next((has[tag] for tag in tags if tag in has), min(has.values())) for tags in wishes
        ]
        for letter, has in forms.items()
    }


def _joined(text: str, codec: str) -> str:
    forms = _joined_forms(codec)
    shaped = []
    for before, char, after in zip(f" {text}", text, f"{text[1:]} ", strict=False):
        follows = before in forms and before not in NOT_JOINING
        leads = after in forms and char not in NOT_JOINING
        shaped.append(forms[char][2 * follows + leads] if char in forms else char)
    return "".join(shaped)


def write(text: str, codec: str, drop_unwritable: bool = False) -> bytes:
    """The bytes, or none if the text does not fit the encoding."""
    if codec in ("cp864", "cp1006"):
        text = _joined(text, codec)
    if substitutes := SUBSTITUTES.get(codec):
        text = text.translate(substitutes)
    try:
        return text.encode(codec)
    except UnicodeEncodeError:
        try:
            return text.translate(PLAIN_SIGNS).encode(
                codec, "ignore" if drop_unwritable else "strict"
            )
        except UnicodeEncodeError:
            return b""
