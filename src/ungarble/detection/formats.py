"""Binary formats, known by their signatures and by the structure of their headers.

Some formats hold so much text that statistics would pass them: a table, an archive, a pickle.
`sure_format` knows those, and others that no text could imitate. `format_of` also takes the
signatures that a text might begin with, so it only names data that is known to be binary.
"""

from __future__ import annotations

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
