"""The known texts."""

from ungarble.audit.lab.building import Sample

UTF8 = Sample(
    "UTF-8",
    "utf-8",
    "Café de la Gare – menü",
    "Le café ouvre à sept heures. Über die Brücke fährt ein Zug. Спасибо за заказ. 欢迎光临。",
)
CYRILLIC = Sample(
    "windows-1251",
    "cp1251",
    "Расписание поездов",
    "Утренний поезд отправляется в семь часов. Билеты можно купить в кассе или у проводника.",
)
WESTERN = Sample(
    "windows-1252",
    "cp1252",
    "Crêperie du Château",
    "Le déjeuner est servi à midi près de la fenêtre. L’entrée coûte 12 € et le dîner un peu plus.",
)
JAPANESE = Sample(
    "Shift_JIS",
    "cp932",
    "図書館のお知らせ",
    "来週の月曜日は休館します。返却する本は入口のポストに入れてください。",
)
CHINESE = Sample(
    "GBK",
    "gbk",
    "城市图书馆通知",
    "图书馆下周一闭馆一天，请读者把到期的图书放入门口的还书箱，谢谢大家的配合。",
)
