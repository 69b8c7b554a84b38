"""Spreadsheets: .xlsx and .ods. Strings are replaced where they stand; the XML stays."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import ParseError, fromstring
from xml.sax.saxutils import escape

from ungarble.containers.container import Content, Member, refusal
from ungarble.containers.zip import Zip
from ungarble.tables.table import BATCH, Column, Mend, Table, Unsafe, may_be_garbled

LARGEST_PART = 512 << 20  # which is held in memory

_SHARED = re.compile(rb"<(?:\w+:)?si[ >/]|<(?:\w+:)?t(?: [^<>]*)?>([^<]+)")
_XLSX_CELL = re.compile(
    rb'<(?:\w+:)?c (?:[^<>]*?\br="([A-Z]+))?([^<>]*+)>(?:\s*<(?:\w+:)?v>(\d+)<)?'
    rb"|<(?:\w+:)?t(?: [^<>]*)?>([^<]+)"
)
_HEADING = re.compile(rb'<(?:\w+:)?tableColumn [^<>]*?\bname="([^"]+)')
_FORMULA = re.compile(
    rb"<(?:\w+:)?(?:f|formula\d?|definedName|\w+Formula)(?: [^<>]*)?>([^<]+)"
    rb'|\btable:formula="([^"]+)'
)
# What a formula may share with a cell: a string, or the heading of a table's column.
_QUOTED = re.compile(rb'(?:"|&quot;)((?:(?!&quot;)[^"])*+)(?:"|&quot;)|\[@?([^][]+)\]')
_WITH_MENTIONS = ("xl/workbook", "xl/worksheets/", "xl/tables/", "content")
_ODS_TAG = re.compile(rb"<(/?)([\w:-]+)([^<>]*+)>([^<]*)")
_ODS_VALUE = re.compile(rb'office:string-value="([^"]+)')
_ODS_CELLS = (b"table:table-cell", b"table:covered-table-cell")
# Excel writes a control character as _x0081_.
_CONTROL = re.compile("_x(00[89][0-9A-F])_")
_NOT_IN_XML = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_AMPERSAND = ord("&")

Place = tuple[int, int, int]  # a member's number, and a span in it


class Workbook(Table):
    def read(self, mend: Mend) -> None:
        self._zip, self._escapes = Zip(self._file, "", self._budget), mend.escapes
        self._members = {member.name: member for member in self._zip.members}
        self._cells: dict[Column, list[tuple[bytes, Place]]] = defaultdict(list)
        self._changes: dict[int, list[tuple[int, int, bytes]]] = defaultdict(list)
        if "content.xml" in self._members:
            self._read_ods(self._members["content.xml"])
        elif "xl/workbook.xml" in self._members:
            self._read_xlsx()
        else:
            raise refusal("cannot read this spreadsheet (it has no workbook)")
        self._read_mentions()
        for column, cells in self._cells.items():
            for start in range(0, len(cells), BATCH):
                batch = cells[start : start + BATCH]
                changes = mend(column, [cell for cell, _ in batch])
                for cell, (number, *place) in batch:
                    if cell in changes and not _NOT_IN_XML.search(changes[cell]):
                        text = escape(changes[cell].decode(), {'"': "&quot;", "\r": "&#13;"})
                        self._changes[number].append((place[0], place[1], text.encode()))
        self.is_changed = bool(self._changes)

    def rewritten(self) -> Iterator[bytes]:
        if self._zip.seal:
            raise Unsafe("its signature is for these very bytes")
        by_number = {member.number: member for member in self._zip.members}
        return self._zip.rewritten({n: self._content(by_number[n]) for n in self._changes})

    def _content(self, member: Member) -> Content:
        def pieces() -> Iterator[bytes]:
            with member.open() as part:
                at = 0
                for start, end, new in sorted(self._changes[member.number]):
                    yield part.read(end - at)[: start - at] + new
                    at = end
                yield part.read()

        return pieces

    def _part(self, member: Member | None) -> bytes:
        if member is None:
            return b""
        if member.obstacle:
            raise Unsafe(member.obstacle)
        with self._zip.unpacked(member) as part:
            if part.seek(0, 2) > LARGEST_PART:
                raise refusal(f"a sheet has over {LARGEST_PART >> 20} MB of XML; save it as CSV")
            part.seek(0)
            return part.read()

    def _add(self, column: Column, member: Member, found: re.Match[bytes], group: int) -> None:
        shown = raw = found[group]
        if has_entities := _AMPERSAND in raw:
            shown = raw.replace(b"&lt;", b"<").replace(b"&gt;", b">").replace(b"&amp;", b"&")
        is_coded = (has_entities and b"&#" in raw) or b"_x00" in raw
        if is_coded or may_be_garbled(shown, self._escapes):
            self._cells[column].append((_text(raw).encode(), (member.number, *found.span(group))))

    def _read_xlsx(self) -> None:
        """A shared string belongs to the first column that uses it."""
        users: dict[int, Column] = {}
        for sheet, member in self._sheets():
            column, columns = Column(sheet, ""), dict[bytes, Column]()
            for found in _XLSX_CELL.finditer(self._part(member)):
                if found[4]:
                    self._add(column, member, found, 4)
                    continue
                letters = found[1] or b""
                column = columns.get(letters) or Column(sheet, letters.decode())
                columns[letters] = column
                if found[3] and b't="s"' in found[0]:
                    users.setdefault(int(found[3][:18]), column)
        if shared := self._members.get("xl/sharedStrings.xml"):
            number = -1
            for found in _SHARED.finditer(self._part(shared)):
                if not found[1]:
                    number += 1
                elif number in users:
                    self._add(users[number], shared, found, 1)

    def _read_mentions(self) -> None:
        """Formulas break, and Excel calls a file corrupt, if these differ from their cells."""
        owners = {cell: column for column, cells in self._cells.items() for cell, _ in cells}
        for name, member in self._members.items():
            if not (owners and name.endswith(".xml") and name.startswith(_WITH_MENTIONS)):
                continue
            part = self._part(member)
            mentions = list(_HEADING.finditer(part)) if "xl/tables/" in name else []
            for formula in _FORMULA.finditer(part):
                mentions += _QUOTED.finditer(part, *formula.span(formula.lastindex or 0))
            for found in mentions:
                if owner := owners.get(_text(found[group := found.lastindex or 0]).encode()):
                    self._add(owner, member, found, group)

    def _sheets(self) -> Iterator[tuple[str, Member]]:
        relations = self._part(self._members.get("xl/_rels/workbook.xml.rels"))
        links = re.findall(rb"<[^<>]+>", relations)
        targets = {_attribute(tag, b"Id"): _attribute(tag, b"Target") for tag in links}
        workbook = self._part(self._members["xl/workbook.xml"])
        for tag in re.findall(rb"<(?:\w+:)?sheet [^<>]+>", workbook):
            target = targets.pop(_attribute(tag, rb"\w+:id"), "")
            if member := self._members.get(target[1:] if target[:1] == "/" else f"xl/{target}"):
                yield _attribute(tag, b"name"), member

    def _read_ods(self, member: Member) -> None:
        sheet, place, column = "", 0, None
        for found in _ODS_TAG.finditer(self._part(member)):
            is_end, tag, attributes, text = found.groups()
            if tag in _ODS_CELLS:
                is_over = is_end or attributes.endswith(b"/")
                column = None if is_over else Column(sheet, _letters(place))
                repeats = _attribute(attributes, b"table:number-columns-repeated")[:9]
                place += 0 if is_end else int(repeats) if repeats.isdecimal() else 1
                value = _ODS_VALUE.search(found.string, *found.span(3))
                if column and value:
                    self._add(column, member, value, 1)
            elif tag == b"table:table-row":
                place = 0
            elif tag == b"table:table" and not is_end:
                sheet = _attribute(attributes, b"table:name")
            elif column and text and tag.startswith(b"text:"):
                self._add(column, member, found, 4)


def _attribute(tag: bytes, name: bytes) -> str:
    found = re.search(rb"\s%s=([\"'])(.*?)\1" % name, tag)
    return _text(found[2]) if found else ""


def _text(raw: bytes) -> str:
    try:
        text = raw.decode()
        if "&" in text:
            text = fromstring(f"<t>{text.replace('>', '&gt;')}</t>").text or ""
    except (UnicodeDecodeError, ParseError):
        raise refusal("cannot read this spreadsheet (its XML is not valid, or not UTF-8)") from None
    return _CONTROL.sub(lambda found: chr(int(found[1], 16)), text) if "_x00" in text else text


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
