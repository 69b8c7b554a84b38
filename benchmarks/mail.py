"""The MIME conversion, `proxy pop3` and `proxy lines`, each beside its floor, small and large.

Times are CPU time, the best of three. A message's floor is undoing its transfer encoding, CPython's
codecs with the charset given, and the transfer encoding again; the peer is the `email` package,
parsing, converting by the labels and writing. A proxy's floor is an asyncio relay that converts
nothing, and only the process in the middle is timed. POP3 needs dovecot; the subjects come from
../shared/data.

    python -m benchmarks.mail [messages] [mailbox] [pop3] [lines] [subjects]
"""

import base64
import email.policy
import poplib
import quopri
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from email.header import Header, decode_header, make_header
from pathlib import Path

import psutil

from benchmarks.convert import CONVERT, DATA, cost
from tests.mail import servers
from tests.mail.letters import RUSSIAN, TOP, crlf, letter, multipart, text_part, word
from ungarble.mail.message import convert_message
from ungarble.transcode.settings import make_settings

ROUTE = b"Received: from a.example.org by b.example.org\n\twith ESMTP; 1 Jan 2001 00:00 +0000\n" * 8
SENDER = b"Reply-To: " + word("Иван Петров", "koi8-r") + b" <ivan@example.org>\n"
FILE = b"Content-Type: image/jpeg\nContent-Transfer-Encoding: base64\n\n"
SMALL = crlf(ROUTE + SENDER + letter(text_part(RUSSIAN * 25)))
CODINGS = {
    "8bit": (bytes, bytes),
    "base64": (base64.b64decode, base64.encodebytes),
    "quoted-printable": (quopri.decodestring, quopri.encodestring),
}
RELAY = """
import asyncio, sys
async def pump(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
        await writer.drain()
    writer.close()
async def serve(reader, writer):
    back = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(pump(reader, back[1]), pump(back[0], writer), return_exceptions=True)
async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())
"""
CHARSETS = {
    "ru": ("koi8-r", "windows-1251"),
    "fr": ("iso-8859-1",),
    "de": ("iso-8859-1",),
    "pl": ("iso-8859-2",),
    "cs": ("windows-1250",),
    "tr": ("iso-8859-9",),
    "el": ("iso-8859-7",),
    "zh": ("gb2312",),
    "ja": ("iso-2022-jp", "shift_jis"),
    "ko": ("euc-kr",),
}


def best(action, count, clock=time.process_time):
    times = []
    for _ in range(3):
        start = clock()
        for _ in range(count):
            action()
        times.append((clock() - start) / count)
    return min(times)


def row(name, *seconds):
    shown = (f"{s * 1e6:,.0f} µs" if s < 1e-3 else f"{s * 1e3:,.1f} ms" for s in seconds)
    print("|", " | ".join([name, *shown]), "|")


def by_email_package(data):
    message = email.message_from_bytes(data)
    for name in ("Subject", "Reply-To"):
        if name in message:
            text = str(make_header(decode_header(message[name])))
            message.replace_header(name, Header(text, "utf-8"))
    for part in message.walk():
        if part.get_content_maintype() == "text":
            text = part.get_payload(decode=True).decode(part.get_content_charset())
            del part["Content-Transfer-Encoding"]
            part.set_payload(text, "utf-8")
    return message.as_bytes()


def messages():
    print("| Message in KOI8-R | ungarble | Floor | `email` package |\n|---|---|---|---|")
    settings, picture = make_settings(), FILE + base64.encodebytes(bytes(range(256)) * 30_000)
    cases = [("3 KB, 8bit", 25, "8bit", ()), ("3 KB and a 10 MB file", 25, "8bit", (picture,))]
    cases += [(f"1 MB of text, {name}", 13_000, name, ()) for name in CODINGS]
    for name, lines, transfer, files in cases:
        part, (undo, redo) = text_part(RUSSIAN * lines, transfer=transfer), CODINGS[transfer]
        data = ROUTE + SENDER + letter(multipart(part, *files) if files else part)
        assert b"koi8" not in convert_message(data, settings).data

        body = part.partition(b"\n\n")[2]

        def floor(body=body, undo=undo, redo=redo, files=files):
            return b"".join((redo(undo(body).decode("koi8-r").encode()), *files))

        count = 300 if len(data) < 10_000 else 1
        own = best(lambda data=data: convert_message(data, settings), count)
        row(name, own, best(floor, count), best(lambda data=data: by_email_package(data), count))


def mailbox():
    print("| Mailbox | ungarble | Peak | iconv, which spoils it |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "inbox")
        for count in (1, 30_000):
            path.write_bytes((b"From a@b Mon Jan  1 00:00:00 2001\r\n" + SMALL + b"\r\n") * count)
            own, peak = cost([*CONVERT, path], runs=1)
            floor, _ = cost(["iconv", "-f", "koi8-r", "-t", "utf-8", path])
            name = f"{count:,} of 3 KB"
            print(f"| {name} | {own:.2f} s | {peak:.0f} MB | {floor:.2f} s |")


@contextmanager
def relay(port):
    with subprocess.Popen([sys.executable, "-c", RELAY, str(port)], stdout=subprocess.PIPE) as it:
        it.port = int(it.stdout.readline())
        try:
            yield it
        finally:
            it.terminate()


def clock_of(process):
    return lambda: sum(psutil.Process(process.pid).cpu_times()[:2])


def pop3():
    print("| RETR from dovecot | Proxy | Bare relay |\n|---|---|---|")
    large = letter(text_part(RUSSIAN * 13_000))
    with servers.running_dovecot() as dovecot:
        user, times = dovecot.new_user(SMALL, large), []
        for middle in (servers.running_proxy("pop3", dovecot.port), relay(dovecot.port)):
            with middle as it, closing(poplib.POP3(servers.HOST, it.port)) as client:
                client.user(user)
                client.pass_(servers.PASSWORD)
                small = best(lambda: client.retr(1), 2000, clock_of(it))
                times.append((small, best(lambda: client.retr(2), 40, clock_of(it))))
    for name, pair in zip(("3 KB", "1 MB of text"), zip(*times, strict=True), strict=True):
        row(name, *pair)


def line_times(middle, listener, codec):
    """For one line and its answer, and for a megabyte from the server."""
    line = RUSSIAN.encode("koi8-r")
    shown = RUSSIAN.encode(codec)
    with (
        middle as it,
        servers.connect(it.port) as client,
        servers.Peer(listener.accept()[0]) as server,
    ):

        def exchange():
            server.send(line)
            assert client.line() == shown
            client.send(shown)
            assert server.line() == line

        def flood():
            server.send_in_background(line * 13_000)
            assert client.read(len(shown) * 13_000) == shown * 13_000

        return best(exchange, 3000, clock_of(it)), best(flood, 100, clock_of(it))


def lines():
    print("| Lines in KOI8-R | Given | Detected | Bare relay |\n|---|---|---|---|")
    with socket.create_server((servers.HOST, 0)) as listener:
        port = listener.getsockname()[1]
        given = servers.running_proxy("lines", port, "--server-encoding", "koi8-r")
        detected = servers.running_proxy("lines", port)
        times = [line_times(middle, listener, "utf-8") for middle in (given, detected)]
        times.append(line_times(relay(port), listener, "koi8-r"))
    for name, each in zip(("a line each way", "1 MB"), zip(*times, strict=True), strict=True):
        row(name, *each)


def subject_cases():
    for language, charsets in CHARSETS.items():
        for sentence in (DATA / "news" / f"{language}.txt").read_text("utf-8").splitlines():
            subject = " ".join(sentence.split()[:3])[:24].strip()
            for charset in charsets:
                fits = subject.encode(charset, "ignore").decode(charset) == subject
                if fits and not subject.isascii():
                    yield subject, charset


def subjects():
    print("| Subjects alone, three words | Cases | Right | Left as it was | Wrong |")
    print("|---|---|---|---|---|")
    settings, cases = make_settings(), list(subject_cases())
    writers = {
        "rightly labelled": word,
        "labelled ISO-8859-1": lambda s, c: word(s, c).replace(c.encode(), b"iso-8859-1", 1),
        "raw": str.encode,
        "UTF-8 already": lambda s, _: word(s, "utf-8"),
    }
    for name, write in writers.items():
        tally = Counter()
        for subject, charset in cases:
            result = convert_message(TOP + b"Subject: %s\n\n" % write(subject, charset), settings)
            field = email.message_from_bytes(result.data, policy=email.policy.default)["Subject"]
            tally["left" if result.left else "right" if field == subject else "wrong"] += 1
        shares = (f"{tally[key] / len(cases):.2%}" for key in ("right", "left", "wrong"))
        print(f"| {name} | {len(cases):,} |", " | ".join(shares), "|")


if __name__ == "__main__":
    for section in (messages, mailbox, pop3, lines, subjects):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
            print()
