"""Mail to test with, and the standard library's reading of it."""

import base64
import email
import email.policy
import quopri

from ungarble.mail.message import convert_message
from ungarble.transcode.settings import make_settings

RUSSIAN = "Здравствуйте! Отчёт за март готов, посмотрите его, пожалуйста, до пятницы.\n"
SUBJECT = "Отчёт о работе за март"
TEXTS = {
    "koi8-r": RUSSIAN,
    "windows-1251": RUSSIAN,
    "utf-8": "Grüße aus Köln, и привет из Москвы. 東京からもよろしく。\n",
    "iso-8859-2": "Dzień dobry, przesyłam zaległą fakturę i proszę o szybką odpowiedź.\n",
    "iso-8859-1": "Chère Hélène, voilà le résumé de la réunion de février, à bientôt.\n",
    "shift_jis": "お世話になっております。会議の予定表を送りますので、ご確認ください。\n",
    "iso-2022-jp": "お世話になっております。会議の予定表を送りますので、ご確認ください。\n",
    "gb2312": "您好，附件是三月份的工作报告，请在星期五之前查看并回复。\n",
    "euc-kr": "안녕하세요. 삼월 보고서를 보내 드리니 금요일까지 확인해 주십시오.\n",
}
ENCODERS = {"8bit": bytes, "base64": base64.encodebytes, "quoted-printable": quopri.encodestring}
TOP = b"From: ann@example.org\nMIME-Version: 1.0\n"


def convert(data, **options):
    return convert_message(data, make_settings(**options))


def parse(data):
    return email.message_from_bytes(data, policy=email.policy.default)


def text_of(part):
    """Strictly by its label, as a mail program would read it."""
    return part.get_content(errors="strict").replace("\r\n", "\n")


def word(text, charset):
    return b"=?%s?B?%s?=" % (charset.encode(), base64.b64encode(text.encode(charset)))


def text_part(text=RUSSIAN, charset="koi8-r", transfer="8bit", label=None, media="text/plain"):
    head = f"Content-Type: {media}; charset={label or charset}\n"
    head += f"Content-Transfer-Encoding: {transfer}\n\n"
    return head.encode() + ENCODERS.get(transfer, bytes)(text.encode(charset))


def multipart(*parts, boundary=b"frontier", subtype=b"mixed"):
    head = b'Content-Type: multipart/%s;\n\tboundary="%s"\n\npreamble\n' % (subtype, boundary)
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    return head + body + b"--%s--\nepilogue\n" % boundary


def letter(content=None, subject=SUBJECT, charset="koi8-r"):
    return TOP + b"Subject: " + word(subject, charset) + b"\n" + (content or text_part())


def crlf(data):
    return data.replace(b"\n", b"\r\n")


ATTACHMENT = b"Content-Disposition: attachment; filename=report.txt\n" + text_part()
SIGNED = multipart(
    text_part(),
    b"Content-Type: application/pgp-signature\n\nsignature\n",
    boundary=b"sealed",
    subtype=b"signed",
)
