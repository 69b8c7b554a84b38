"""Rebuild the tables of the code pages that CPython lacks, from published mappings.

Usage: python -m tools.make_code_pages

It needs Debian's packages locales, icu-devtools, konwert-filters and libmarc-charset-perl.
To add a code page, add a line to `code_pages` here and one to RARE_CHARSETS in the registry.
"""

import gzip
import re
import subprocess
import unicodedata
from pathlib import Path

from tools.tables import items, table, write
from ungarble.charsets.tables import UNDEFINED

GLIBC = Path("/usr/share/i18n/charmaps")
KONWERT = Path("/usr/share/konwert/aux/charsets")
CREDIT = "Written by tools/make_code_pages.py, which names the source of each table (see NOTICE)."
EBCDIC = (277, 278, 280, 284, 285, 297, 870, 871, 1025, 1047, *range(1141, 1150))
ASCII = {bytes((byte,)): chr(byte) for byte in range(0x80)}

# Where a mark has two mappings, the second is the half that ANSEL itself has.
MARC_CODES = """
my $table = MARC::Charset::Table->new;
for my $byte (0x80 .. 0xFE) {
    my $code = $table->lookup_by_marc8("E", chr($byte > 0xA0 ? $byte - 0x80 : $byte)) or next;
    printf "%02X %s\\n", $byte, $code->alt || $code->ucs;
}"""

# VNI Software's layout for Windows. Capitals stand 0x20 lower, as in Latin-1.
VNI_LETTERS = {0xE6: "ỉ", 0xEC: "ì", 0xED: "í", 0xEE: "ỵ", 0xF1: "đ", 0xF2: "ị", 0xF3: "ĩ"}
VNI_LETTERS |= {0xF4: "ơ", 0xF6: "ư"}
# The bytes of some marks, what they make of "a", and the vowels that take them.
VNI_MARKS = (
    (b"\xf9\xf8\xfb\xf5\xef", "áàảãạ", "aeiouyơư"),
    (b"\xe2\xe1\xe0\xe5\xe3\xe4", "âấầẩẫậ", "aeo"),
    (b"\xea\xe9\xe8\xfa\xfc\xeb", "ăắằẳẵặ", "a"),
)

Mapping = dict[bytes, str]


def glibc(name: str) -> Mapping:
    source = gzip.decompress((GLIBC / f"{name}.gz").read_bytes()).decode()
    rows = re.findall(r"^(?:%IRREVERSIBLE%)?<U(\w{4})>\s+((?:/x\w\w)+)", source, re.MULTILINE)
    return {bytes.fromhex(code.replace("/x", "")): chr(int(point, 16)) for point, code in rows}


def icu(name: str) -> Mapping:
    """IBM's own tables. glibc's differ from them in 278, 285 and 871."""
    command = ("uconv", "-f", name, "-t", "utf-8")
    output = subprocess.run(command, input=bytes(range(256)), capture_output=True, check=True)
    return {bytes((byte,)): found for byte, found in enumerate(output.stdout.decode())}


def konwert(name: str) -> Mapping:
    rows = (line.split(b"\t") for line in (KONWERT / name).read_bytes().split(b"\n") if line)
    return ASCII | {row[1]: row[2].decode() for row in rows}


def windows(codes: bytes) -> Mapping:
    found = {bytes((byte,)): bytes((byte,)).decode("cp1252", "ignore") for byte in codes}
    return {code: character for code, character in found.items() if character}


def tcvn3() -> Mapping:
    """The ABC fonts leave ASCII's controls alone, and Windows puts its quotes and dashes among
    their letters. The other capitals of TCVN 5712 stand where those fonts have nothing.
    """
    return glibc("TCVN5712-1") | ASCII | windows(bytes((0x85, *range(0x91, 0x98))))


def pdfdoc() -> Mapping:
    """ISO 32000, Annex D.3: Latin-1, with accents in place of eight controls and signs from 80."""
    changed = dict(enumerate("˘ˇˆ˙˝˛˚˜", 0x18))
    changed |= dict(enumerate("•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž", 0x80)) | {0xA0: "€"}
    return {bytes((b,)): changed.get(b, chr(b)) for b in range(256) if b not in (0x9F, 0xAD)}


def ansel() -> Mapping:
    """The Library of Congress's table for MARC-8, with the additions of GEDCOM 5.5."""
    command = ("perl", "-MMARC::Charset::Table", "-e", MARC_CODES)
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    rows = map(str.split, output.splitlines())
    gedcom = {b"\xbe": "□", b"\xbf": "■", b"\xcd": "e", b"\xce": "o", b"\xcf": "ß"}
    marc = {bytes.fromhex(code): chr(int(point, 16)) for code, point in rows}
    return ASCII | gedcom | {b"\xfc": "\u0338"} | marc


def iso6937() -> Mapping:
    """With the euro sign of digital television, and the standard's Đ where glibc has Ð."""
    published = {
        code: unicodedata.normalize("NFC", character)
        for code, character in glibc("ISO_6937").items()
        if unicodedata.category(character) != "Co"  # a mark alone
    }
    return published | {b"\xa4": "€", b"\xe2": "Đ"}


def vni() -> Mapping:
    mapping = ASCII | windows(bytes((*range(0x80, 0xC0), 0xD7, 0xF7)))
    for byte, letter in VNI_LETTERS.items():
        mapping |= {bytes((byte,)): letter, bytes((byte - 0x20,)): letter.upper()}
    codes = {letter: code for code, letter in mapping.items()}
    for marks, examples, vowels in VNI_MARKS:
        for mark, example in zip(marks, examples, strict=True):
            for vowel in vowels + vowels.upper():
                accents = unicodedata.normalize("NFD", example)[1:]
                # Typists mix the two heights of a mark. The one that fits comes first.
                for byte in sorted((mark, mark - 0x20), reverse=vowel.islower()):
                    pair = codes[vowel] + bytes((byte,))
                    mapping[pair] = unicodedata.normalize("NFC", vowel + accents)
    return mapping


def code_pages() -> dict[str, Mapping]:
    return {
        "armscii_8": glibc("ARMSCII-8"),
        **{f"cp{number}": glibc(f"CP{number}") for number in (771, 772, 773, 774)},
        "cwi": glibc("CWI"),
        "iso_ir_111": glibc("ECMA-CYRILLIC"),
        "georgian_academy": glibc("GEORGIAN-ACADEMY"),
        "georgian_ps": glibc("GEORGIAN-PS"),
        "kamenicky": konwert("kamenicky"),
        "mazovia": konwert("mazovia"),
        "mik": glibc("MIK"),
        "pdfdoc": pdfdoc(),
        "tcvn3": tcvn3(),
        "tcvn5712_1": glibc("TCVN5712-1"),
        "viscii": glibc("VISCII"),
        **{f"cp{number}": icu(f"ibm-{number}") for number in EBCDIC},
    }


def files() -> dict[Path, str]:
    paired = {"iso6937": iso6937(), "vni": vni()}
    singles = {
        name: [f"{ord(mapping.get(bytes((byte,)), UNDEFINED)):04X}" for byte in range(256)]
        for name, mapping in (code_pages() | {"ansel": ansel()} | paired).items()
    }
    pairs = {
        name: items(each for each in mapping.items() if len(each[0]) == 2)
        for name, mapping in paired.items()
    }
    return table("code_pages", f"The code point of each byte, or FFFE.\n{CREDIT}", singles) | table(
        "accent_pairs", f"The letters that take two bytes.\n{CREDIT}", pairs
    )


if __name__ == "__main__":
    write(files())
