"""The encodings that ungarble knows: their names, their labels and how to decode them."""
