"""The priors of the encodings that have no class in the network.

To add a single-byte encoding, give it a table in `charsets` and a line here. No model has to be
retrained: the character model ranks it.
"""

# name: (how common it is, against 1 for a usual rare one; the languages that it was made for)
RARE_ENCODINGS: dict[str, tuple[float, str]] = {
    "cp1125": (1.5, "uk"),
    "kz1048": (1.5, "kk"),
    "ptcp154": (1, "kk mn tg"),
    "koi8_t": (0.5, "tg"),
    "mik": (1.5, "bg"),
    "tcvn3": (3, "vi"),
    "vni": (3, "vi"),
    "viscii": (1.5, "vi"),
    "tcvn5712_1": (0.3, "vi"),
    "armscii_8": (1.5, "hy"),
    "georgian_ps": (1, "ka"),
    "georgian_academy": (1, "ka"),
    "cp720": (1.5, "ar"),
    "cp864": (0.7, "ar"),
    "cp1006": (0.2, "ur"),
    "cp856": (0.1, "he"),
    "cp869": (1, "el"),
    "cp861": (1, "is"),
    "cp863": (0.5, "fr"),
    "kamenicky": (3, "cs sk"),
    "mazovia": (2, "pl"),
    "mac_iceland": (0.7, "is fo"),
    "mac_croatian": (0.7, "hr sl"),
    "mac_romanian": (0.7, "ro"),
    "hp_roman8": (1, "fr de es it sv da nl pt"),
    "iso6937": (2, "cs sk pl hu de fr es hr sv tr"),
    "ansel": (3, "fr de es sv cs pl nb pt"),
    "shift_jis_2004": (1, "ja"),
    "euc_jis_2004": (1, "ja"),
    "cp1047": (2, "en"),
    "cp273": (2, "de"),
    "cp277": (1, "da nb"),
    "cp278": (1, "fi sv"),
    "cp280": (1, "it"),
    "cp284": (1, "es ca"),
    "cp285": (1, "en"),
    "cp297": (1, "fr"),
    "cp871": (0.3, "is"),
    # These differ from the ones above only in the euro sign, which is what shows them.
    "cp1140": (1, "en nl pt"),
    "cp1141": (1, "de"),
    "cp1142": (0.5, "da nb"),
    "cp1143": (0.5, "fi sv"),
    "cp1144": (0.5, "it"),
    "cp1145": (0.5, "es ca"),
    "cp1146": (0.5, "en"),
    "cp1147": (0.5, "fr"),
    "cp1148": (1, "fr de nl"),
    "cp1149": (0.15, "is"),
    "cp1026": (1, "tr"),
    "cp875": (1, "el"),
    "cp424": (1, "he"),
}

# These add characters to an encoding that has a class, and are tried only beside that one.
EXTENSIONS = {"shift_jis_2004": "cp932", "euc_jis_2004": "euc_jp"}
