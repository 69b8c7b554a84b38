"""Names for binary formats, by the bytes they start with."""

from __future__ import annotations

# No text starts like these.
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
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x7fELF": "ELF",
    b"\0asm": "WebAssembly",
    b"\xd0\xcf\x11\xe0\xa1\xb1": "Microsoft Office",
    b"SQLite format 3\0": "SQLite",
    b"\xde\x12\x04\x95": "gettext MO",
    b"\x95\x04\x12\xde": "gettext MO",
    b"bplist00": "binary property list",
    b"\x93NUMPY": "NumPy",
    b"\x1a\x45\xdf\xa3": "Matroska",
    b"OggS\0": "Ogg",
}
# These name data that is known to be binary; text might start the same way.
_LIKELY = {
    b"BZh": "bzip2",
    b"BM": "BMP",
    b"MZ": "Windows executable",
    b"ID3": "MP3",
    b"fLaC": "FLAC",
    b"RIFF": "RIFF",
    b"II*\0": "TIFF",
    b"MM\0*": "TIFF",
    b"\0\0\1\0": "ICO",
    b"wOFF": "WOFF",
    b"wOF2": "WOFF2",
    b"PAR1": "Parquet",
    b"\x78\x9c": "zlib",
    b"\x78\xda": "zlib",
    b"\x78\x01": "zlib",
}
_FURTHER_IN = (
    (8, b"WEBP", "WebP"),
    (8, b"WAVE", "WAV"),
    (4, b"ftyp", "MP4"),
    (257, b"ustar", "tar"),
)

SURE_SIGNATURES = tuple(_SURE)
_ALL = (
    *((0, signature, name) for signature, name in _SURE.items()),
    *_FURTHER_IN,
    *((0, signature, name) for signature, name in _LIKELY.items()),
)


def format_of(data: bytes) -> str | None:
    for offset, signature, name in _ALL:
        if data.startswith(signature, offset):
            return name
    return None
