LEAD: int
STRIDE: int
TRAIL: int
UNUSUAL: int
QUOTE: int
BACKSLASH: int
