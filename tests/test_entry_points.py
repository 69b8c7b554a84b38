"""Every way in gives the same text, because one detector and one policy are under them all."""

import gzip
import io
import random

import pytest

import ungarble
from tests.detection.test_segments import rows
from tests.detection.texts import CASES, TEXTS
from tests.mail.servers import stage
from tests.proxy.http.origin import ask, serving
from tests.proxy.http.programs import proxy
from tests.stream.test_files import piped
from ungarble import chardet
from ungarble.convert import convert_file
from ungarble.detection.blocks import BLOCK
from ungarble.detection.detector import Detector
from ungarble.mail import convert_message
from ungarble.transcode import Transcoder, make_settings, targets


def chunks(data, rng):
    size = rng.choice([7 if len(data) < 9999 else 1400, 8192, 70_000, 1 << 30])
    return [data[start : start + size] for start in range(0, len(data), size)]


def sample(rng):
    """Some runs of lines in one language: in one encoding or several, short or many blocks long."""
    if rng.random() < 0.5:
        language, encoding = rng.choice(CASES)
        parts = [((TEXTS[language] + "\n") * rng.choice([2, 300, 4000]), encoding)]
    else:
        names = rng.sample(["cp1251", "cp866", "koi8_r", "utf-8", "utf-16-le"], rng.randint(2, 3))
        parts = [(rows("ru", rng.choice([30, 900, 12_000])), name) for name in names]
    return b"".join(text.encode(name) for text, name in parts), "".join(text for text, _ in parts)


def by_decoder(data, rng, look_ahead=False):
    decoder = ungarble.Decoder()
    if look_ahead:
        assert decoder.look_ahead(data[:200_000]) == ungarble.detect(data[:200_000])
    return "".join(map(decoder.decode, chunks(data, rng))) + decoder.decode(b"", True)


def by_open(file):
    with ungarble.open(file, newline="") as text:
        return text.read()


def by_universal_detector(data, rng):
    detector = chardet.UniversalDetector()
    for chunk in chunks(data, rng):
        detector.feed(chunk)
    return data.decode(detector.close()["encoding"])


def by_transcoder(data, rng):
    transcoder = Transcoder(ungarble.detect_file(io.BytesIO(data)).plan, targets.UTF8)
    return b"".join([*map(transcoder.feed, chunks(data, rng)), transcoder.feed(b"", True)]).decode()


@pytest.fixture(scope="module")
def by_proxy():
    with serving() as origin, proxy("reverse", origin.url, "--listen=0=utf-8") as process:
        yield lambda data: ask(process.ports["UTF-8"], origin.add(data, "text/plain")).body


@pytest.fixture(scope="module")
def by_lines_proxy():
    def relayed(data):
        """Each piece waits for the one before, so that the network cannot cut them otherwise."""
        lines, received = io.BytesIO(data), []
        with process.call() as (client, server):
            while piece := lines.readlines(8192):
                server.send(b"".join(piece))
                received += (client.line() for _ in piece)
        return b"".join(received)

    with stage("lines", "--telnet=no") as process:
        yield relayed


@pytest.fixture(scope="module")
def by_pop3_proxy():
    def retrieved(message):
        with process.call() as (client, server):
            server.send(b"+OK\r\n")
            client.line()
            client.send(b"RETR 1\r\n")
            server.line()
            server.send_in_background(b"+OK\r\n%b.\r\n" % message)
            return b"".join(iter(lambda: client.line() or b".\r\n", b".\r\n")).partition(b"\n")[2]

    with stage("pop3") as process:
        yield retrieved


def with_crlf(data):
    return data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


@pytest.mark.parametrize("seed", range(24))
def test_the_same_text_from_each(seed, tmp_path, by_proxy, by_lines_proxy, by_pop3_proxy):
    rng = random.Random(seed)
    data, text = sample(rng)
    (path := tmp_path / "input.txt").write_bytes(data)
    texts = {
        "decode": ungarble.decode(data),
        "codec": data.decode("ungarble"),
        "Decoder": by_decoder(data, rng),
        "Decoder, looking ahead": by_decoder(data, rng, look_ahead=True),
        "open": by_open(path),
        "open, a pipe": by_open(piped(data)),
        "open, gzip": by_open(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data, 1)))),
        "chardet": data.decode(chardet.detect(data)["encoding"]),
        "UniversalDetector": by_universal_detector(data, rng),
        "Transcoder": by_transcoder(data, rng),
        "HTTP proxy": by_proxy(data).decode(errors="replace"),
    }
    convert_file(path, backup=False, guess=True)  # whether it dares is not the question here
    texts["convert"] = path.read_bytes().decode()
    head = b"Content-Type: text/plain\nContent-Transfer-Encoding: 8bit\n\n"
    if b"\0" not in data and b"\n" in data:  # these protocols carry neither UTF-16 nor EBCDIC
        texts["lines proxy"] = by_lines_proxy(data).decode(errors="replace")
        line_end = "\r\n" if "\r" in text else "\n"
        body = by_pop3_proxy(with_crlf(head + data)).partition(b"\r\n\r\n")[2]
        texts["POP3 proxy"] = body.decode(errors="replace").replace("\r\n", line_end)
        converted = convert_message(head + data, make_settings(guess=True)).data
        texts["mail"] = converted.partition(b"\n\n")[2].decode()
    assert [name for name, each in texts.items() if each != text] == []


@pytest.mark.parametrize("seed", range(12))
def test_the_detector_answers_as_detect_does_under_any_chunking(seed):
    rng = random.Random(seed)
    data, detector = sample(rng)[0], Detector()
    for chunk in chunks(data, rng):
        detector.feed(chunk)
        if rng.random() < 0.02:
            detector.result()
    found, whole = detector.result(), ungarble.detect(data)
    assert (found.encoding, found.plan.parts) == (whole.encoding, whole.plan.parts)
    assert found.confidence == whole.confidence


def test_a_late_letter_reaches_the_universal_detector():
    data = ((TEXTS["el"] + "\n") * 4000 + "Άρχισε να βρέχει και η Άννα έφυγε.\n").encode(
        "iso8859_7"
    )
    assert len(data) > 280_000
    detector = chardet.UniversalDetector()
    for line in data.splitlines(True):
        detector.feed(line)
        if detector.done:
            break
    assert detector.close()["encoding"] == "ISO-8859-7"


def test_looking_ahead_settles_an_early_lone_letter():
    text = "id;ł\n" + "1;plain ASCII\n" * 6300 + rows("pl", 9000)
    assert by_decoder(text.encode("cp1250"), random.Random(1), look_ahead=True) == text


def test_gzip_is_read_forward():
    class Counting(io.BytesIO):
        taken = 0

        def read(self, size=-1):
            self.taken += len(data := super().read(size))
            return data

    text = rows("ru", 100_000)
    packed = gzip.compress(text.encode("cp1251"), 1)
    file = Counting(packed)
    assert by_open(gzip.GzipFile(fileobj=file)) == text
    assert file.taken <= 3 * len(packed)  # to detect, to list damage, and to read
    with open(piped(packed), "rb") as pipe:
        assert by_open(gzip.GzipFile(fileobj=pipe)) == text


def test_long_utf16_that_ends_in_binary_data_is_not_sure():
    data = ("Привет, мир\r\n" * 90_000).encode("utf-16") + random.Random(1).randbytes(20_000)
    found = ungarble.detect(data)
    assert found.encoding is None or found.confidence < 0.9


@pytest.mark.parametrize("beyond", range(1, 30, 3))
@pytest.mark.parametrize(("encoding", "line_end"), [("cp1251", "\r\n"), ("utf-8", "\n")])
def test_an_unfinished_line_past_a_block_follows_the_lines_before_it(beyond, encoding, line_end):
    head = rows("ru", 30)
    wide, narrow = head.encode("utf-16-le"), rows("ru", 12_000).replace("\r\n", line_end)
    rest = narrow.encode(encoding)[: BLOCK + beyond - len(wide)].decode(encoding, "ignore")
    data, text = wide + rest.encode(encoding), head + rest
    assert ungarble.decode(data) == text
    assert by_open(io.BytesIO(data)) == text
    assert by_decoder(data, random.Random(beyond)) == text
