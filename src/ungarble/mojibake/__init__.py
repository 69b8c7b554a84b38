"""Text that was decoded with the wrong encoding: what happened to it, and how to undo that.

A text is cut into pieces: lines, fields, sentences (batch). A cheap gate marks those that look
garbled (gate), and misreadings are proposed for them (search). Each is undone where that pays
(splicing, damage), and a fitted network says how much likelier the result is (scorer). Every
piece then takes its likeliest state, in the light of its neighbours (neighbours).

The rules:

1. "Clean" is a state of each piece and of each span in it, whatever stands beside it.
2. There is one decider. No repair is made, and no confidence given, except by its odds.
3. U+FFFD is never made out of sound text.
4. All weights and prices are in model.bin, which training/mojibake.py fits.
"""
