"""Texts written for the tests of streams, and ways to feed them."""

from ungarble import Decoder

RUSSIAN = "Вечером мы долго гуляли по набережной и говорили о будущей поездке на север.\n"
GREEK = "Το βράδυ περπατήσαμε στην παραλία και μιλήσαμε για το ταξίδι του καλοκαιριού.\n"
ESTONIAN = "Õhtul jalutasime kaua mööda jõeäärt ja rääkisime järgmise sügise tööplaanidest.\n"
FRENCH = "Le café était déjà fermé, alors nous avons dîné près de la rivière.\n"
JAPANESE = "夕方、私たちは川沿いを歩きながら、来年の旅行について話しました。\n"
CHINESE = "傍晚我们沿着河边散步，谈论明年去北方旅行的计划。\n"
KOREAN = "저녁에 우리는 강가를 걸으며 내년 여행에 대해 이야기했습니다.\n"
ENGLISH = "In the evening we walked along the river and talked about the journey.\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4

ENCODED = [
    (RUSSIAN, "utf-8"),
    (RUSSIAN, "utf-8-sig"),
    (RUSSIAN, "cp1251"),
    (RUSSIAN, "koi8_r"),
    (RUSSIAN, "utf-16"),
    (RUSSIAN, "utf-16-be"),
    (ENGLISH, "utf-16-le"),
    (ENGLISH, "utf-32"),
    (ENGLISH, "ascii"),
    (ENGLISH, "cp037"),
    (FRENCH, "cp1252"),
    (JAPANESE, "cp932"),
    (JAPANESE, "euc_jp"),
    (JAPANESE, "iso2022_jp"),
    (CHINESE, "gb18030"),
    (CHINESE, "hz"),
    (KOREAN, "cp949"),
    (KOREAN, "iso2022_kr"),
]


def joined(*parts):
    """The bytes and the text of (text, encoding) pairs, one after another."""
    return b"".join(text.encode(name) for text, name in parts), "".join(text for text, _ in parts)


def streamed(data, size, **options):
    decoder = Decoder(**options)
    texts = [decoder.decode(data[start : start + size]) for start in range(0, len(data), size)]
    return "".join(texts) + decoder.decode(b"", final=True)
