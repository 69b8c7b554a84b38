"""Text that was decoded with the wrong encoding: what happened to it, and how to undo that.

A short text that is plainly clean, or plainly garbled in the commonest way, is settled at once
(screening). Any other is cut into pieces: lines, fields, sentences (pieces). A cheap gate marks
those that look garbled (gate), and misreadings are proposed for them (search) and tried (batch).
Each is undone where that pays (splicing, damage). A fitted network says how much likelier the
result is (scorer), from its characters and its words (features, vocabulary). Every piece then takes
the likeliest of its options, in the light of the other pieces (options, neighbours).

Where a text has signs of them (signs), escapes are read and written again (notations, serialized),
and bytes that no code page showed are given to the detector (disguises). A quote or a delimiter
that comes to light is written as the document around it needs (quoting).

The rules:

1. "Clean" is a state of each piece and of each span in it, whatever stands beside it.
2. There is one decider. No repair is made, and no confidence given, except by its odds.
3. U+FFFD is never made out of sound text.
4. The weights and prices are in model.bin, which training/mojibake.py fits.
"""
