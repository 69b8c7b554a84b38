"""Is it binary data, or text that has some control bytes?

Text uses controls too: as separators, for colours and overstriking, as glyphs in DOS art, and as
holes of NULs in a log. So a control byte only opens a window, and the window is binary if it
looks like numbers, like compressed data or like pixels, and not like lines of text. The answer
comes from how much of the whole input such windows cover. Text without controls costs one scan.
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
