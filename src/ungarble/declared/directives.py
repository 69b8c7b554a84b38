"""Directives: the statements by which SQL dumps, scripts and data files name their own encoding.

Each reader has its own names for encodings, so a directive is found by a keyword and the text on
either side of it, and read and written through a `Spelling`. The search for the keyword is
compiled, so a dump of any size can be searched whole.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.declared.scanner import find_word

# No directive has more than this before or after its keyword.
REACH = 400


class Spelling:
    """One reader's names: `label=codec` pairs, the first of which wins in either direction.

    With `otherwise`, which spells any other target, the reader knows the usual labels too.
    """

    def __init__(self, pairs: str, otherwise: Callable[[Target], str | None] | None = None) -> None:
        listed = [pair.split("=") for pair in reversed(pairs.split())]
        self._codecs = {label.lower(): codec for label, codec in listed}
        self._labels = {codec: label for label, codec in listed}
        self._otherwise = otherwise

    def read(self, label: str) -> Target | None:
        codec = self._codecs.get(label.lower(), label if self._otherwise else None)
        return labels.exact(codec) if codec else None

    def write(self, target: Target) -> str | None:
        """None if the reader has no name for it."""
        label = self._labels.get(target.name.removesuffix("-sig"))
        return label or (self._otherwise(target) if self._otherwise else None)


def _number(target: Target) -> str | None:
    return target.name[2:] if target.name.startswith("cp") else None


# Windows-31J and windows-949 are known to Java, libxml2 and browsers alike.
IANA = Spelling(
    "Windows-31J=cp932 windows-949=cp949 ISO-8859-8=iso8859_8", lambda target: target.label
)
GETTEXT = Spelling(
    "ASCII=ascii ISO-8859-8=iso8859_8",
    lambda target: (target.name if _number(target) else target.label).upper(),
)
_PERL = Spelling("", lambda target: target.name if _number(target) else target.label)
CODE_PAGES = Spelling(
    """65001=utf-8 20127=ascii 28591=latin-1 28592=iso8859_2 28595=iso8859_5 28597=iso8859_7
    28599=iso8859_9 28605=iso8859_15 20866=koi8_r 21866=koi8_u 932=cp932 932=shift_jis 936=gbk
    936=gb2312 949=cp949 949=euc_kr 950=cp950 950=big5 54936=gb18030 10000=mac_roman""",
    _number,
)
MYSQL = Spelling(
    """utf8mb4=utf-8 utf8=utf-8 utf8mb3=utf-8 ascii=ascii latin1=cp1252 latin1=latin-1
    latin2=iso8859_2 latin5=iso8859_9 latin7=iso8859_13 greek=iso8859_7 hebrew=iso8859_8
    cp1250=cp1250 cp1251=cp1251 cp1256=cp1256 cp1257=cp1257 cp850=cp850 cp852=cp852 cp866=cp866
    koi8r=koi8_r koi8u=koi8_u tis620=tis_620 macroman=mac_roman macce=mac_latin2 sjis=shift_jis
    cp932=cp932 ujis=euc_jp eucjpms=euc_jp euckr=euc_kr euckr=cp949 gb2312=gb2312 gbk=gbk
    gb18030=gb18030 big5=big5 big5=cp950"""
)
# Firebird's names are much the same.
_POSTGRESQL = Spelling(
    """UTF8=utf-8 UNICODE=utf-8 LATIN1=latin-1 LATIN2=iso8859_2 LATIN3=iso8859_3 LATIN4=iso8859_4
    LATIN5=iso8859_9 LATIN6=iso8859_10 LATIN7=iso8859_13 LATIN8=iso8859_14 LATIN9=iso8859_15
    LATIN10=iso8859_16 ISO_8859_5=iso8859_5 ISO_8859_6=iso8859_6 ISO_8859_7=iso8859_7
    ISO_8859_8=iso8859_8 KOI8R=koi8_r KOI8=koi8_r KOI8U=koi8_u WIN866=cp866 WIN874=cp874
    SJIS=cp932 SJIS=shift_jis EUC_JP=euc_jp EUC_KR=euc_kr UHC=cp949 EUC_CN=gb2312 EUC_TW=euc_tw
    GBK=gbk GB18030=gb18030 BIG5=cp950 BIG5=big5""",
    lambda target: f"WIN{target.name[2:]}" if target.name.startswith("cp125") else None,
)
_INPUTENC = Spelling(
    """utf8=utf-8 utf8x=utf-8 ascii=ascii latin1=latin-1 latin2=iso8859_2 latin3=iso8859_3
    latin4=iso8859_4 latin5=iso8859_9 latin9=iso8859_15 latin10=iso8859_16 cp1252=cp1252
    ansinew=cp1252 cp437=cp437 cp437de=cp437 applemac=mac_roman macce=mac_latin2 maccyr=mac_cyrillic
    koi8-r=koi8_r koi8-u=koi8_u iso88595=iso8859_5 iso-8859-7=iso8859_7""",
    lambda target: target.name if _number(target) and not target.name.startswith("cp9") else None,
)
_FREE_PASCAL = Spelling(
    """utf8=utf-8 utf-8=utf-8 8859-1=latin-1 8859-2=iso8859_2 8859-5=iso8859_5 8859_1=latin-1
    8859_2=iso8859_2 8859_5=iso8859_5""",
    lambda target: target.name if _number(target) else None,
)
# ANSI is the code page of whoever wrote the file: mostly cp1252, and the bytes tell if not.
_GEDCOM = Spelling(
    """UTF-8=utf-8 UNICODE=utf-16 UNICODE=utf-16-le UNICODE=utf-16-be ASCII=ascii ANSI=cp1252
    IBMPC=cp437 MACINTOSH=mac_roman ANSEL=ansel""",
    lambda target: "ANSI" if target.charset.name.startswith("cp125") else None,
)
# OFX 1 says it twice: ENCODING is UTF-8, or else CHARSET has the code page.
_OFX_ENCODING = Spelling("UTF-8=utf-8 UNICODE=utf-8 USASCII=", lambda target: "USASCII")
_OFX_CHARSET = Spelling("NONE= NONE=utf-8 NONE=ascii ISO-8859-1=latin-1 8859-1=latin-1", _number)


class Directive(NamedTuple):
    """`before` must match the line up to the keyword, and `after` what follows it."""

    before: bytes
    keyword: bytes
    after: bytes
    """Its group `label` is rewritten, and its group `rider`, if there is one, then dropped."""
    spellings: tuple[Spelling, ...]
    """Of the programs that have this directive. The first that knows the label is the reader."""
    is_output: bool = False
    """It names the encoding of what the file produces, which need not be the file's own."""
    is_always_meant: bool = False
    """A label that names no encoding is no placeholder, and is rewritten too."""


class Found(NamedTuple):
    directive: Directive
    label: str
    named: Target | None
    spelling: Spelling
    line_start: int
    start: int
    end: int
    rider: tuple[int, int] | None


_LABEL = rb"(?P<label>[\w.:-]++)"
_QUOTED = rb"\s*=\s*[\"']" + _LABEL
_NUMBER = rb"(?P<label>\d{3,5})\b"
_SET = rb"(?:\s*/\*M?!\d*|[^'\"#-]*;)?\s*set\s+(?:session\s+|local\s+|@@)?"
_SQL_VALUE = rb"['\"`]?" + _LABEL + rb"['\"`]?"
_COLLATE = rb"(?P<rider>\s+collate\s+['\"`]?\w+['\"`]?)?"
_TEX_CODE = rb"[^%]*\\"
_JSP_TAG = rb"(?:.*<(?:%@|jsp:directive)[^>]*|[^<>]*)(?<!\w)"
_CHARSET_IN_TYPE = rb"\s*=\s*[\"'][^\"'>]*?charset\s*=\s*" + _LABEL
_ASP_PAGE = rb".*<%\s*@[^>]*|[^<>']*|.*<%[^>']*"

SQL = (
    Directive(_SET, b"names", rb"\s+" + _SQL_VALUE + _COLLATE, (MYSQL, _POSTGRESQL)),
    Directive(_SET, b"client_encoding", rb"\s*(?:=|to\b)\s*" + _SQL_VALUE, (_POSTGRESQL,)),
    Directive(
        _SET, b"char", rb"(?:acter_set_client\s*=|(?:acter )?set\s)\s*" + _SQL_VALUE, (MYSQL,)
    ),
    Directive(rb"\s*", b"\\encoding", rb"[ \t]+" + _SQL_VALUE, (_POSTGRESQL,)),
)
RC = (Directive(rb"\s*#\s*pragma\s+", b"code_page", rb"\s*\(\s*" + _NUMBER, (CODE_PAGES,)),)
BATCH = (
    Directive(
        rb"(?!\s*@?(?:rem\b|::))(?:.*[&(])?[\s@]*(?:>\s*nul\s+)?(?:\S*\\)?",
        b"chcp",
        rb"(?:\.com)?[ \t]+" + _NUMBER,
        (CODE_PAGES,),
    ),
)
POD = (Directive(b"", b"=encoding", rb"[ \t]+" + _LABEL, (_PERL,)),)
JSP_PAGE = Directive(_JSP_TAG, b"pageencoding", _QUOTED, (IANA,))
JSP_TYPE = Directive(_JSP_TAG, b"contenttype", _CHARSET_IN_TYPE, (IANA,))
ASP = (
    Directive(
        rb"(?:.*<%\s*@[^>]*|\s*)(?<!\w)", b"codepage", rb"\s*=\s*\"?" + _NUMBER, (CODE_PAGES,)
    ),
    *(
        Directive(rb"(?:%s)%s" % (_ASP_PAGE, owner), word, after, (spelling,), is_output=True)
        for owner, word, after, spelling in (
            (rb"(?:response|session)\.", b"codepage", rb"\s*=\s*\"?" + _NUMBER, CODE_PAGES),
            (rb"response\.", b"charset", _QUOTED, IANA),
            (rb"(?<!\w)", b"responseencoding", _QUOTED, IANA),
        )
    ),
)
GEDCOM = (
    Directive(
        rb"\s*", b"1 char", rb" +(?P<label>[\w-]++(?: [\w-]++)*)", (_GEDCOM,), is_always_meant=True
    ),
)
OFX = (
    Directive(b"", b"charset:", rb" ?" + _LABEL, (_OFX_CHARSET,), is_always_meant=True),
    Directive(b"", b"encoding:", rb" ?" + _LABEL, (_OFX_ENCODING,), is_always_meant=True),
)
# A value in quoted-printable or Base64 is not converted with the file, so its label is still true.
_PLAIN_VALUE = rb"(?![^:\r\n]*(?:quoted-printable|base64|encoding=b))"
VCARD = (
    Directive(_PLAIN_VALUE + rb"[^:\s][^:]*", b";charset=", b'"?(?P<label>[\\w.-]++)', (IANA,)),
)
LATEX = (
    Directive(
        _TEX_CODE + rb"(?:use|require)",
        b"package",
        # Of several options the last is the document's.
        rb"\s*\[(?:[^\]]*,)?\s*" + _LABEL + rb"\s*\]\s*\{(?:lua)?inputen[cx]\}",
        (_INPUTENC,),
    ),
    Directive(_TEX_CODE, b"inputencoding", rb"\s*\{" + _LABEL, (_INPUTENC,)),
    Directive(rb"%+\s*!\s*tex\s+", b"encoding", rb"\s*=\s*" + _LABEL + rb"(?![ \t]*\w)", (IANA,)),
)
XSLT = (Directive(rb".*", b"<xsl:output", rb"\s[^>]*?\bencoding" + _QUOTED, (IANA,), True),)
PASCAL = (Directive(rb"(?:(?!//).)*", b"{$codepage", rb"\s+'?" + _LABEL, (_FREE_PASCAL,)),)
BIBTEX = (Directive(rb"%\s*", b"encoding:", rb"[ \t]*" + _LABEL, (IANA,)),)
SGF = (Directive(rb"(?:.*[];])?\s*", b"ca[", rb"(?P<label>[\w.:-]++)\]", (IANA,)),)

_ALL = (*SQL, *RC, *BATCH, *POD, JSP_PAGE, JSP_TYPE, *ASP, *GEDCOM, *OFX, *VCARD, *LATEX, *XSLT)
_FLAGS = re.IGNORECASE


def find(data: bytes, directives: Iterable[Directive]) -> list[Found]:
    """Each of these directives in some whole lines, in order."""
    found = (each for directive in directives for each in _find(data, directive))
    return sorted(found, key=lambda each: each.start)


def claim(head: bytes, keyword: bytes) -> tuple[str, int, int, int] | None:
    """For detection, which has seen this keyword: a usual label, its line's start and its range."""
    for directive in _ALL:
        for each in _find(head, directive) if directive.keyword == keyword else ():
            if each.named is not None:
                as_usual = labels.exact(each.label)
                is_usual = as_usual is not None and as_usual.charset is each.named.charset
                label = each.label if is_usual else each.named.label
                return label, each.line_start, each.start, each.end
    return None


def places(data: bytes, word: bytes) -> Iterator[int]:
    """Where a word in lower case stands, in any case."""
    at = -1
    while (at := find_word(data, word, at + 1)) >= 0:
        yield at


def _find(data: bytes, directive: Directive) -> Iterator[Found]:
    for at in places(data, directive.keyword):
        after = re.compile(directive.after, _FLAGS).match(
            data, at + len(directive.keyword), at + REACH
        )
        if after is None:
            continue
        earliest = max(at - REACH, 0)
        line = max(data.rfind(b"\n", earliest, at), data.rfind(b"\r", earliest, at)) + 1
        start = data[max(line, earliest) : at].removeprefix(b"\xef\xbb\xbf")
        # A NUL marks the keyword. A pattern may look past it, as vCard's does.
        pattern = rb"(?:%s)\0" % directive.before
        if re.match(pattern, b"%s\0%s" % (start, data[at : at + REACH]), _FLAGS):
            label = after["label"].decode()
            readings = ((spelling.read(label), spelling) for spelling in directive.spellings)
            named, spelling = next(filter(all, readings), (None, directive.spellings[0]))
            rider = after.span("rider") if after.groupdict().get("rider") else None
            yield Found(
                directive, label, named, spelling, at - len(start), *after.span("label"), rider
            )
