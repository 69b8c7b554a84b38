"""End to end, with nginx, squid and curl."""

import ssl
import subprocess

import pytest

from tests.command_line import environment
from tests.proxy.http.origin import RUSSIAN, ask, serving
from tests.proxy.http.programs import nginx, program, proxy, squid

PAGE = f"<meta charset={{}}><title>Река</title><p>{RUSSIAN * 20}"
IMAGE = bytes(range(256))
FILES = {"a.html": PAGE.format("windows-1251").encode("koi8-r"), "a.png": IMAGE}


def curl(*arguments):
    command = [program("curl"), "-q", "-sS", "--fail", "--max-time", "20", *map(str, arguments)]
    return subprocess.run(command, env=environment(), check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def site():
    directives = "gzip on; gzip_proxied any; location /old { return 301 /a.html; }"
    with nginx(directives, FILES) as server:
        yield f"http://127.0.0.1:{server.port}"


@pytest.fixture(scope="module")
def reverse(site):
    with proxy("reverse", site, "--listen=0=utf-8") as process:
        yield process.port


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """An HTTPS origin, with its `certificate`."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate"
    command = [program("openssl"), *request.split(), *names.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate", folder / "key")
    with serving(context) as server:
        server.certificate = str(folder / "certificate")
        yield server


def test_curl_follows_nginxs_redirect_to_its_compressed_page(reverse):
    body = curl("--compressed", "--location", f"http://127.0.0.1:{reverse}/old")
    assert body.decode() == PAGE.format("UTF-8")


def test_nginx_revalidates_a_converted_page(reverse):
    for coding in ("identity", "gzip"):
        tag = ask(reverse, "/a.html", Accept_Encoding=coding).headers["ETag"]
        response = ask(reverse, "/a.html", Accept_Encoding=coding, If_None_Match=tag)
        assert (response.status, response.headers["ETag"]) == (304, tag)


def test_ranges_of_text_give_all_of_it_and_others_are_kept(reverse):
    for wanted in ("bytes=30-40", "bytes=1-2,50-60"):
        text = ask(reverse, "/a.html", Range=wanted)
        assert (text.status, text.headers["Accept-Ranges"]) == (200, "none")
        assert text.body.decode() == PAGE.format("UTF-8")
    image = ask(reverse, "/a.png", Range="bytes=30-40")
    assert (image.status, image.body) == (206, IMAGE[30:41])


def test_curl_through_the_proxy_and_squid(site, secure):
    path = secure.add(FILES["a.html"])
    with squid() as parent:
        flags = ["--via", f"127.0.0.1:{parent}", "--connect-port", secure.server_port]
        with proxy("forward", "--listen=0=cp1251", *flags) as it:
            through = ["--proxy", f"http://127.0.0.1:{it.port}"]
            head, _, body = curl(*through, "-i", f"{site}/a.html").partition(b"\r\n\r\n")
            assert body.decode("cp1251") == PAGE.format("windows-1251") and b"squid" in head
            tunnelled = curl(*through, "--cacert", secure.certificate, secure.url + path)
            assert tunnelled == FILES["a.html"]


def test_an_https_origin_is_verified(secure):
    path = secure.add(FILES["a.html"])
    with proxy("reverse", secure.url, "--listen=0", SSL_CERT_FILE=secure.certificate) as it:
        assert ask(it.port, path).body.decode() == PAGE.format("UTF-8")
    misnamed = secure.url.replace("127.0.0.1", "localhost")
    for url, variables in ((secure.url, {}), (misnamed, {"SSL_CERT_FILE": secure.certificate})):
        with proxy("reverse", url, "--listen=0", **variables) as it:
            response = ask(it.port, path)
            assert response.status == 502 and b"certificate" in response.body
