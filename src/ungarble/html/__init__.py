"""HTML, feeds and plain text to the text that a reader sees.

`text` is the way in. A page is decoded first, so no parser ever guesses an encoding. Then
`thinning` cuts what cannot bear on the text, `parsing` makes the tree, and `rendering` writes it
as plain text. `article` asks trafilatura for the main content, and `direction` puts visual Hebrew
in reading order.
"""
