"""Pin the addresses that a page's scripts put together, as in `location = "?q=" + word`. No I/O.

The browser escapes such a query in the page's encoding, which the proxy has changed. By the time
the request arrives, nothing tells that from the work of `encodeURIComponent`. So the address is
passed through a function that escapes its raw text in the old encoding first. The function gives
back any other value as it is, and defines no name. A script that is not understood for certain is
left alone.
"""

from __future__ import annotations

import json
import re
from functools import cache, lru_cache

from ungarble.charsets import labels
from ungarble.charsets.labels import Target
from ungarble.transcode.forms import escape_query

LONGEST = 1 << 15  # characters; to read a longer script would hold up other exchanges

# Plain ECMAScript 3, which old browsers parse; without a TextDecoder it does nothing. It takes
# only a web address with `?name=`, since other objects have an `open` or an `action` too.
_FUNCTION = (
    r"(function(u){return typeof u=='string'&&typeof TextDecoder!='undefined'?u.replace("
    r"/^((?:\s*https?:[^?#]*|[^:?#\x3c]*)\?)([^#=\s\x3c]*=[^#]*)/i,function(u,p,q){var t,k=[];"
    r"return p+q.replace(/[\ud800-\udbff][\udc00-\udfff]|[^\x00-\x7f]/g,function(c){BODY})}):u})"
)
_IN_UTF8 = "return encodeURI(c)"
# Browsers offer no encoder, so every code is decoded, and the first that gives `c` is taken.
_IN_LEGACY = (
    "function e(n){return n>255?e(n>>8)+e(n&255):"
    "n>127?'%'+n.toString(16).toUpperCase():String.fromCharCode(n)}"
    "if(!t){t=[];for(var n=128;65536>n;n++)if(256>n||PAIRS)"
    r"k.push(n),n>255&&t.push(n>>8),t.push(n&255,10);"
    r"t=new TextDecoder('LABEL').decode(new Uint8Array(t)).split('\n')}"
    "n=k[t.indexOf(c)];return EXCEPTIONS(n?e(n):encodeURIComponent('&#'+c.codePointAt(0)+';'))"
)
# The two-byte codes that the Encoding Standard writes, and the characters that it treats apart.
_PAIRS = {
    "Big5": "n>0xa100",
    "EUC-JP": "143!=n>>8&&n>0x8100",
    "Shift_JIS": "n>0x8100&&(0xed00>n||n>0xfa00)",
}
_APART = "\N{YEN SIGN}\N{OVERLINE}\N{MINUS SIGN}€═╞╡╪十卅"

_LITERAL = re.compile(
    r"""(?P<comment>(?://|<!--).*|^[ \t]*-->.*|/\*(?s:.*?\*/|.*))"""
    r"""|(?P<string>"(?:[^"\\\n]|\\\r?(?s:.))*+"|'(?:[^'\\\n]|\\\r?(?s:.))*+'"""
    r"""|`(?:[^`\\$]|\\(?s:.)|\$(?!\{)|\$\{[^`{}]*+\})*+`)|["'`/]"""
    r"|&(?:quot|apos|#)",  # a quote, if the script is in <svg>
    re.MULTILINE,
)
_PATTERN = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,64}+\]){1,200}+/")
_KEYWORD = r"(?:return|typeof|case|in|of|instanceof|new|void|delete|do|else|throw|yield|await)"
_OPERAND_END = re.compile(rf"""(?:[\w$\]"]|\+\+|--)\Z|(?<![\w$.])({_KEYWORD})\Z""")
_MAY_BE_RAW = re.compile(r"[^\0-\x7f]|\\[ux]|\$\{")

# What escapes in the page's encoding. `fetch`, `URL` and WebSocket use UTF-8 in any page.
_TAKER = (
    r"(?:location|\.href|\.src|\.action)\s*+=(?![=>])"
    r"|(?:location\.(?:assign|replace)|\.open|\.sendBeacon|new\s++EventSource"
    r"|(?:\$|jQuery)\.(?:get|post|getJSON|ajax))\s*+\("
)
_PLAIN = r"[^()\[\]{}]"
_GROUP = rf"[(\[](?:{_PLAIN}|[(\[{{](?:{_PLAIN}|[(\[{{]{_PLAIN}*+[)\]}}])*+[)\]}}])*+[)\]]"
_TERM = (
    rf'(?!(?:{_KEYWORD}|function|async)\b)(?:[\w$]++|"[_x]*+"|{_GROUP})'
    rf"(?:\s*+(?:\.\s*+[\w$]++|{_GROUP}))*+"
)
_SUM = rf"{_TERM}(?:\s*+(?:\+|\|\|)\s*+{_TERM})*+"
_VALUE = rf"\s*+({_SUM})(?=\s*+(?:[;,)}}]|\Z)|[^\S\n]*+\n\s*+(?!in\b|instanceof\b)[\w$])"
# The address is the first argument of a window's `open`, and the second of XMLHttpRequest's.
_ADDRESS = re.compile(
    r"(?=[.lnj$])"  # which only saves time
    rf"(?:(\.open\s*+\()|\.ajax\s*+\(\s*+\{{(?:{_PLAIN}{{0,200}}?,)??\s*+url\s*+:"
    rf"|(?:(?<![\w$])|(?=\.))(?:{_TAKER})){_VALUE}(?(1)(?:\s*+,{_VALUE})?)"
)
_ESCAPED = rf'\s*+(?:"_*+"|(?:escape|encodeURI(?:Component)?|Math\.random){_GROUP})\s*+'
_ALL_ESCAPED = re.compile(rf"{_ESCAPED}(?:\+{_ESCAPED})*+")


def pinned(script: str, encoding: Target) -> str:
    """For a whole script, in a page that was in `encoding`."""
    function = _function(encoding)
    return _pinned(script, function) if function and len(script) <= LONGEST else script


@lru_cache(64)  # a site repeats its scripts on every page
def _pinned(script: str, function: str) -> str:
    pieces: list[str] = []
    done = 0
    for found in _ADDRESS.finditer(_outline(script)):
        for value in (2, 3):
            if found[value] and not _ALL_ESCAPED.fullmatch(found[value]):
                start, end = found.span(value)
                pieces += script[done:start], function, "(", script[start:end], ")"
                done = end
    return "".join([*pieces, script[done:]])


def _outline(script: str) -> str:
    """The script at its own length, with comments blank and each literal as "__" or, if it may
    hold more than ASCII, "xx". Empty if it is not certain where the literals are.
    """
    pieces: list[str] = []
    done, before, script = 0, "", re.sub("\r(?!\n)", "\n", script)
    while found := _LITERAL.search(script, done):
        code, literal = script[done : found.start()], found[0]
        before = (before + code).rstrip()[-12:]
        if found["comment"]:
            shown = re.sub(".", " ", literal)
        elif found["string"]:
            shown = _blanked(literal)
        elif literal != "/":
            return ""
        elif (operand := _OPERAND_END.search(before)) and not operand[1]:
            shown = literal
        elif before.endswith((")", "}")):  # a division or a pattern: only a parser could tell
            pattern, shown = _PATTERN.match(script, found.start()), literal
            if pattern and re.search(r"""["'`\\]""", pattern[0]):
                return ""
        elif pattern := _PATTERN.match(script, found.start()):
            shown = _blanked(pattern[0])
        else:
            return ""
        pieces += code, shown
        done, before = found.start() + len(shown), before + shown[-1]
    return "".join([*pieces, script[done:]])


def _blanked(literal: str) -> str:
    return '"' + ("x" if _MAY_BE_RAW.search(literal) else "_") * (len(literal) - 2) + '"'


@cache
def _function(encoding: Target) -> str | None:
    """None for an encoding that browsers do not know, or that has escape sequences."""
    charset, name = encoding.charset, labels.whatwg_name(encoding.label)
    if charset is None or name is None or not charset.extends_ascii:
        return None
    if charset.is_utf8:
        return _FUNCTION.replace("BODY", _IN_UTF8)
    pairs, exceptions = "0", ""
    if charset.is_multi_byte:
        pairs = f"(n&255)>63&&{_PAIRS.get(name, 'n>0x8100')}"
        exceptions = json.dumps({each: escape_query(each, encoding) for each in _APART}) + "[c]||"
    body = _IN_LEGACY.replace("LABEL", name).replace("PAIRS", pairs)
    return _FUNCTION.replace("BODY", body.replace("EXCEPTIONS", exceptions))
