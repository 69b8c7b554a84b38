"""Is it binary data, and in which format, or text that has some control bytes?

Text uses controls too: as separators, for colours and overstriking, as glyphs in DOS art, and as
holes of NULs in a log. So a control byte only opens a window, and the window is binary if it
looks like numbers, like compressed data or like pixels, and not like lines of text. The answer
comes from how much of the whole input such windows cover. Text without controls costs one scan.

Some formats hold so much text that statistics would pass them: a table, an archive, a pickle.
`sure_format` knows those, and others that no text could imitate. `format_of` also takes the
signatures that a text might begin with, so it only names data that is known to be binary.
"""

from __future__ import annotations

from ungarble.kernel.scans import count_byte, find_control, find_fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

WINDOW = 256
MOST_WINDOWS = 20  # in a row, and as many again over the rest
# The chances that `chance` answers with. The two in between are both doubtful.
SURELY, PROBABLY, PERHAPS = 1.0, 0.75, 0.3
SURE_SHARE = 1 / 10
PROBABLE_SHARE = 1 / 30
PROBABLE_SIZE = 4096  # bytes: more than a crash or a stray paste leaves in a text
HEADER = 16  # Where a format has a header, its first number comes within this many bytes.
# Compressed data has a control in every ten bytes, and of every kind. Separators and a chat's
# colours are of few kinds.
BYTES_PER_CONTROL = 25
KINDS_IN_NOISE = 6
KINDS_IN_TEXT = 4
LONGEST_LINE = 300  # bytes, on average
BYTES_PER_WORD = 16
COLOURS_IN_ART = 2  # ANSI art may have neither words nor line ends
VALUES_IN_PICTURE = 6  # Fewer different bytes than this in a window are pixels, not words.

_SAUCE_SIZE = 128
_LONGEST_COMMENTS = 6 + 255 * 64
_SAUCE_TEXT = (0, 1)  # the types of data that are characters
_CONTROLS = bytes((*range(1, 9), *range(0x0E, 0x1B), *range(0x1C, 0x20)))
_NOT_CONTROLS = bytes(set(range(0x100)) - set(_CONTROLS))
_NOT_DRAWING = bytes(set(range(0x100)) - {0x20, *range(0xB0, 0xE0)})
_NOT_WORDS = bytes(byte for byte in range(0x100) if not bytes((byte,)).isalnum() and byte != 0x20)
_NOT_SIGNS = bytes(set(range(0x100)) - set(range(0x21, 0x30)))
_WORD_BREAKS = (b" ", b"@", b"\x1b[", b"\0")  # "@" is EBCDIC's space
_SHADES = bytes(byte >> 3 for byte in range(0x100))
_CLASSES = bytes(b"0c."[(byte > 0) + (byte > 0 and byte not in _CONTROLS)] for byte in range(0x100))

_SURE = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x89PNG\r\n": "PNG",
    b"%PDF-": "PDF",
    b"\xff\xd8\xff": "JPEG",
    b"GIF87a": "GIF",
    b"GIF89a": "GIF",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "LZ4",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"MSCF\0\0\0\0": "cabinet",
    b"!<arch>\n": "ar",
    b"\xed\xab\xee\xdb": "RPM",
    b"\x7fELF": "ELF",
    b"\xcf\xfa\xed\xfe": "Mach-O",
    b"\xce\xfa\xed\xfe": "Mach-O",
    b"\0asm\1\0": "WebAssembly",
    b"\xd0\xcf\x11\xe0\xa1\xb1": "Microsoft Office",
    b"\0\1\0\0Standard ": "Microsoft Access",
    b"SQLite format 3\0": "SQLite",
    b"PGDMP\1": "PostgreSQL dump",
    b"\xde\x12\x04\x95": "gettext MO",
    b"\x95\x04\x12\xde": "gettext MO",
    b"bplist00": "binary property list",
    b"\xac\xed\0\5": "Java serialization",
    b"\x93NUMPY": "NumPy",
    b"\x89HDF\r\n": "HDF5",
    b"Obj\1\x04\x14avro": "Avro",
    b"SIMPLE  =": "FITS",
    b"ARROW1\0\0": "Arrow",
    b"\x1a\x45\xdf\xa3": "Matroska",
    b"OggS\0": "Ogg",
    b"MThd\0\0\0\6": "MIDI",
    b"8BPS\0\1": "Photoshop",
    b"\xc5\xd0\xd3\xc6": "EPS with a preview",
    b"qoif\0\0": "QOI",
    b"]\0\0\x80\0": "LZMA",
    b"XBIN\x1a": "XBin",
    b"\xffWPC": "WordPerfect",
    b"\0\5\x16\7": "AppleDouble",
    b"\0\0\0\1Bud1": ".DS_Store",
    b"L\0\0\0\1\x14\2\0": "Windows shortcut",
    b"\0\0\0\0 \0\0\0\xff\xff": "Windows resource",
    b"b0VIM ": "Vim swap",
}
# At which offset, which bytes.
_LIKELY = (
    (8, b"WEBP", "WebP"),
    (8, b"WAVE", "WAV"),
    (8, b"AVI ", "AVI"),
    (8, b"AIF", "AIFF"),
    (4, b"ftyp", "MP4"),
    (4, (b"moov", b"mdat"), "QuickTime"),
    (44, b"SCRM", "tracker module"),
    (1080, (b"M.K.", b"M!K!", b"FLT4", b"4CHN", b"6CHN", b"8CHN"), "tracker module"),
    (0, (b"Extended Module: ", b"IMPM"), "tracker module"),
    (102, b"mBIN", "MacBinary"),
    (0, b"BZh", "bzip2"),
    (0, b"BM", "BMP"),
    (0, b"MZ", "Windows executable"),
    (0, (b"ID3", b"\xff\xfb"), "MP3"),
    (0, b"fLaC", "FLAC"),
    (0, b".snd", "Sun audio"),
    (0, b"RIFF", "RIFF"),
    (0, b"FORM", "IFF"),
    (0, (b"II*\0", b"MM\0*"), "TIFF"),
    (0, (b"\0\0\1\0\1\0", b"\0\0\1\0\2\0", b"\0\0\1\0\3\0"), "ICO"),
    (0, b"\0\0\2\0\1\0", "Windows cursor"),
    (0, (b"FWS", b"CWS"), "Flash"),
    (0, (b"\0\1\0\0\0", b"ttcf"), "TrueType"),
    (0, b"OTTO", "OpenType"),
    (0, b"wOFF", "WOFF"),
    (0, b"wOF2", "WOFF2"),
    (0, b"\xca\xfe\xba\xbe\0\0\0", "Java class"),
    (0, (b"\x4c\1", b"\x64\x86", b"\x64\xaa"), "COFF"),
    (0, b"\0\0\1\0\0", "resource fork"),
    (0, b"TPU", "Turbo Pascal unit"),
    (0, b"TZif", "time zone"),
    (0, b"PAR1", "Parquet"),
    (0, b"ORC", "ORC"),
    (0, (b"\x78\x9c", b"\x78\xda", b"\x78\x01"), "zlib"),
    (0, b"\0\0\1\0", "ICO"),
)

_SURE_STARTS = tuple(_SURE)
_DBF_VERSIONS = b"\x02\x03\x04\x05\x30\x31\x32\x43\x63\x83\x8b\x8c\x8e\xcb\xe5\xf5\xfb"
_MEMO_BLOCK = 512
_LEAST_HEAD = 4096  # bytes that are seen of a longer file
_TEXT_PICKLES = (b"(dp0\n", b"(lp0\n", b"(dp1\n", b"(lp1\n", b"ccopy_reg\n")
_SPICE_TITLE, _SPICE_DATA = ("Title: ".encode("utf-16-le"), "\nBinary:\n".encode("utf-16-le"))


def chance(data: bytes) -> float:
    """How likely `data` is to be binary, from 0 to 1, taking it not to be UTF-16 or UTF-32."""
    body = without_trailer(data)
    if len(body) < len(data) - max(len(body), 2) and data.endswith(b"\0\0") and _is_record(body):
        return SURELY
    if find_control(body, 0) == len(body):
        return _samples_chance(body, has_controls=False)
    by_header = _header_chance(body[:HEADER])
    if by_header == SURELY or (by_windows := _chance_by_windows(body)) == SURELY:
        return SURELY
    return max(by_header, by_windows, _lineless_chance(body), _samples_chance(body, True))


def _header_chance(header: bytes) -> float:
    classes = header.translate(_CLASSES)
    if (numbers := _count_numbers(classes)) and numbers + classes.count(b".00") >= 2:
        return SURELY
    if b".000.000" in classes:  # two numbers of four bytes, which happen to be printable
        return SURELY
    # A length before a string: its upper bytes are NUL, and what stands before them is no word.
    length, nuls, rest = header.partition(b"\0\0")
    is_length = len(length) == 1 or not (length.isascii() and length.decode().isprintable())
    return PROBABLY if nuls and rest.strip(b"\0") and len(length) <= 5 and is_length else 0.0


def _lineless_chance(body: bytes) -> float:
    """Without lines: records that are mostly padding, or strings that each follow their length."""
    head = body[: 4 * PROBABLE_SIZE]
    if LONGEST_LINE * (head.count(b"\n") + head.count(b"\x1b[")) > len(head):
        return 0.0
    kinds = len(set(head.translate(None, _NOT_CONTROLS)))
    if kinds > 2 * KINDS_IN_TEXT or (b"\n" not in body and 5 * count_byte(body, 0) > 3 * len(body)):
        return PROBABLY
    return PERHAPS if kinds >= KINDS_IN_TEXT else 0.0


def _samples_chance(body: bytes, has_controls: bool) -> float:
    """Pixels and sound with no header: no words or lines, and each value near the last ones."""
    head = body[:PROBABLE_SIZE]
    if len(head) < 4 * WINDOW or LONGEST_LINE * head.count(b"\n") > len(head):
        return 0.0
    if head.count(b"\x1b[") >= COLOURS_IN_ART:
        return 0.0
    breaks = max(map(head.count, _WORD_BREAKS))
    if BYTES_PER_WORD * breaks > len(head) or (head.isascii() and not has_controls):
        return 0.0
    if LONGEST_LINE * head.count(0x7F) > 2 * len(head):  # DEL is just below silence
        return PROBABLY
    if 2 * _repeats(head.translate(_SHADES), 1) < len(head) > 5 / 3 * _repeats(head, 2):
        return 0.0
    return PROBABLY if has_controls else PERHAPS


def _repeats(data: bytes, distance: int) -> int:
    """How many bytes equal the one so far before them."""
    number = int.from_bytes(data)
    return (number ^ number >> 8 * distance).to_bytes(len(data)).count(0)


def _chance_by_windows(body: bytes) -> float:
    nuls = count_byte(body, 0)
    content = len(body) - nuls  # A hole says nothing, however large it is.
    covered, verdict, least = 0, 0.0, 0.0
    for at, window, stands_for in _windows(body):
        before, verdict = verdict, _window_chance(window, has_nuls=nuls > 0)
        if verdict == SURELY:
            covered += (len(window) - window.count(0)) * (stands_for if before == SURELY else 1)
            if at < HEADER or covered >= SURE_SHARE * content:
                return SURELY
            if at + WINDOW >= len(body) and covered >= WINDOW // 2:
                return PROBABLY
        least = PERHAPS if verdict else least
    return PROBABLY if covered >= min(PROBABLE_SIZE, PROBABLE_SHARE * content) else least


def _windows(body: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each starts at a control. Of many, the later ones are a sample, and stand for several."""
    at, count, last = find_control(body, 0), 0, len(body) - WINDOW
    while at < len(body):
        count += 1
        stands_for = 1 if count <= MOST_WINDOWS else 1 + len(body) // WINDOW // MOST_WINDOWS
        yield at, body[max(0, min(at, len(body) - WINDOW // 4)) : at + WINDOW], stands_for
        at = find_control(body, max(at + WINDOW, min(at + stands_for * WINDOW, last)))


def without_noise(data: bytes) -> bytes:
    """With spaces for the windows that are binary, unless that leaves nothing but ASCII."""
    text, has_nuls = bytearray(data), 0 in data
    for at, window, _ in _windows(data):
        if _window_chance(window, has_nuls):
            start = max(at - WINDOW // 4, 0)  # the noise began before its first control
            text[start : at + WINDOW] = b" " * len(text[start : at + WINDOW])
    return data if text.isascii() else bytes(text)


def without_trailer(data: bytes) -> bytes:
    """Without what may follow a text: the SAUCE record of ANSI art, DOS's end of file, padding."""
    # The record is 128 bytes long until an editor changes the spaces or line ends in it.
    sauce = data.rfind(b"SAUCE00", -_SAUCE_SIZE - 8)
    if sauce >= 0 and (sauce != len(data) - _SAUCE_SIZE or data[sauce + 94] in _SAUCE_TEXT):
        comments = data.rfind(b"\x1aCOMNT", max(0, sauce - _LONGEST_COMMENTS), sauce)
        data = data[: sauce if comments < 0 else comments]
    return data.rstrip(b"\0\x1a") if data.endswith((b"\0", b"\x1a")) else data


def _is_record(body: bytes) -> bool:
    """Whether what is left of data that is mostly padding is a few fields, not a line of text."""
    return len(body) < 4 or (b"\n" not in body and find_control(body, 0) < len(body))


def _window_chance(window: bytes, has_nuls: bool) -> float:
    classes = window.translate(_CLASSES)
    nuls, controls = classes.count(b"0"), classes.count(b"c")
    filled = len(window) - nuls
    if not filled or (nuls + controls < 3 and len(window) >= HEADER):
        return 0.0
    numbers = _count_numbers(classes) if nuls and controls else 0
    kinds = len(set(window.translate(None, _NOT_CONTROLS)))
    is_noisy = controls * BYTES_PER_CONTROL > filled and (
        kinds + bool(nuls) >= min(KINDS_IN_NOISE, 3 + len(window) // 32)
    )
    if numbers * BYTES_PER_CONTROL <= filled and (
        _is_screen(window)
        or (_has_lines(window, filled) and not (has_nuls and kinds >= KINDS_IN_NOISE))
    ):
        return 0.0
    padded_fields = classes.count(b".00") - (0 if controls else 8 * window.count(b"\n"))
    if numbers >= 2 or padded_fields >= 3:
        return SURELY
    if is_noisy:
        return PERHAPS if not nuls and _is_utf8_text(window) else SURELY
    if b"\n" not in window and _is_picture(window, classes, kinds):
        return SURELY
    return PERHAPS if numbers or kinds > KINDS_IN_TEXT else 0.0


def _count_numbers(classes: bytes) -> int:
    """A small number is a control beside a NUL, and counts twice beside two."""
    return sum(map(classes.count, (b"0c", b"c0", b"00c", b"c00")))


def _is_screen(window: bytes) -> bool:
    """Colour codes and DOS's line ends, which come by chance once in 65,000 bytes."""
    return window.count(b"\x1b[") + window.count(b"\r\n") >= 2


def _has_lines(window: bytes, filled: int) -> bool:
    """Line ends among spaces or DOS's drawing characters."""
    drawn = len(window.translate(None, _NOT_DRAWING))
    is_spaced = 12 * window.count(b" ") > filled or 5 * drawn > 2 * filled
    return is_spaced and (b"\n" in window or b"\r" in window)


def _is_utf8_text(window: bytes) -> bool:
    inner = window.lstrip(bytes(range(0x80, 0xC0)))
    return not inner.isascii() and find_fault(inner) > len(inner) - 4


def _is_picture(window: bytes, classes: bytes, kinds: int) -> bool:
    """Runs of a few values, mostly controls, or the dark shades that are ASCII's punctuation."""
    if 16 * classes.count(b".c") > 7 * WINDOW:  # a DOS screen: each character has its colour
        return True
    if kinds and 2 * len(window.translate(None, _NOT_SIGNS)) > len(window):
        return True
    if 2 * classes.count(b"c") > len(window) + 1 and kinds > 1:
        return True
    has_runs = (b"00." in classes and b".00" in classes) or b"ccc" in classes
    is_wordless = 8 * len(window.translate(None, _NOT_WORDS)) < len(window) - classes.count(b"0")
    return has_runs and (is_wordless or len(set(window)) < VALUES_IN_PICTURE)


def sure_format(data: bytes) -> str | None:
    """The format of `data`, or of a file that begins and ends with it, if it cannot be text."""
    if data.startswith(_SURE_STARTS):
        return next(name for start, name in _SURE.items() if data.startswith(start))
    for first_bytes, matches, name in _STRUCTURES:
        if data and data[0] in first_bytes and matches(data):
            return name
    return None


def format_of(data: bytes) -> str | None:
    """A name for data that is known to be binary."""
    likely = (name for offset, starts, name in _LIKELY if data.startswith(starts, offset))
    return sure_format(data) or next(likely, None)


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")


def _is_tar(data: bytes) -> bool:
    return data.startswith(b"ustar", 257) and b"\0" in data[100:257]


def _is_dbf(data: bytes) -> bool:
    """A version, a date, the sizes of the header and of a record, then reserved zeros."""
    if len(data) < 65 or data[2] > 12 or data[3] > 31:
        return False
    first_field = data[32:44] if data[0] & 7 != 4 else data[68:101]
    return (
        _number(data, 8, 2) > 64
        and data[12:14] == b"\0\0"
        and first_field[:1] > b" "
        and first_field[-1:].isupper()
    )


def _is_memo(data: bytes) -> bool:
    """The .dbt or .fpt beside a DBF: the next free block, and little else in the first block."""
    return (
        len(data) > _MEMO_BLOCK
        and 0 in data[:4]
        and any(data[:4])
        and data.count(0, 24, _MEMO_BLOCK) == _MEMO_BLOCK - 24
        and (data[3] == 0 or data[0] == 0)
        and (data.startswith((b"\0\0\0\1", b"\xff\xff\x08\0"), 512) or b"\x1a\x1a" in data[:4096])
    )


def _is_tga(data: bytes) -> bool:
    """It has no signature, but its header has few valid values."""
    return (
        len(data) > 18
        and (data[1:3] in (b"\1\1", b"\1\x09") or data[1:8].rstrip(b"\0") in _TGA_WITHOUT_PALETTE)
        and data[8:12] == b"\0\0\0\0"
        and _number(data, 12, 2) * _number(data, 14, 2) > 0
        and data[16] in (8, 15, 16, 24, 32)
    )


def _is_omf(data: bytes) -> bool:
    """DOS object code starts with a record that holds one name; a library with a page size."""
    if len(data) < 16:
        return False
    size = _number(data, 1, 2)
    if data[0] == 0x80:
        return size == data[3] + 2
    return size + 3 in (16, 32, 64, 128, 256, 512) and data.startswith(b"\x80", size + 3)


def _is_pickle(data: bytes) -> bool:
    if data.startswith((b"\x80\4\x95", b"\x80\5\x95")):
        return True
    if data.startswith(_TEXT_PICKLES):  # the oldest protocol is text as long as it is ASCII
        return data.endswith(b".") and not data.isascii()
    return data.startswith((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5")) and data.endswith(b".")


def _is_bytecode(data: bytes) -> bool:
    """Python's magic number, flags or a time, then a code object."""
    is_magic = data[1:4] in (b"\x0c\r\n", b"\r\r\n", b"\x0e\r\n", b"\xf3\r\n")
    return is_magic and any(data.startswith((b"c\0\0", b"\xe3\0\0"), at) for at in (8, 12, 16))


def _is_pcx(data: bytes) -> bool:
    return len(data) > 128 and data[1] <= 5 and data[2] == 1 and data[3] in (1, 2, 4, 8)


def _is_netpbm(data: bytes) -> bool:
    """A kind, a width and a height, then at least a bit for each pixel."""
    lines = (line for line in data[:256].split(b"\n") if not line.startswith(b"#"))
    kind, *sizes = b" ".join(lines).split()[:3]
    if kind not in (b"P4", b"P5", b"P6") or len(sizes) < 2 or not b"".join(sizes).isdigit():
        return False
    pixels = int(sizes[0]) * int(sizes[1])
    return min(pixels // 8 if kind == b"P4" else pixels, _LEAST_HEAD) < len(data)


def _is_spice_waveform(data: bytes) -> bool:
    return data.startswith(_SPICE_TITLE) and _SPICE_DATA in data


_TGA_WITHOUT_PALETTE = (b"\0\2", b"\0\3", b"\0\x0a", b"\0\x0b")
_ANY = bytes(range(0x100))
# The bytes that each may start with spare most input the closer look.
_STRUCTURES = (
    (_ANY, _is_tar, "tar"),
    (_DBF_VERSIONS, _is_dbf, "DBF"),
    (_ANY, _is_memo, "DBF memo"),
    (_ANY, _is_tga, "TGA"),
    (b"\x80\xf0", _is_omf, "OMF"),
    (b"\x80(c", _is_pickle, "pickle"),
    (_ANY, _is_bytecode, "Python bytecode"),
    (b"\n", _is_pcx, "PCX"),
    (b"P", _is_netpbm, "Netpbm"),
    (b"T", _is_spice_waveform, "SPICE waveform"),
)
