from ungarble.declared.tokenizer import TagTable as TagTable
from ungarble.declared.tokenizer import Tokenizer as Tokenizer

TEXT: int
TAG: int
COMMENT: int
DECLARATION: int

def is_blank(byte: int) -> bool: ...
def is_letter(byte: int) -> bool: ...
def is_quote(byte: int) -> bool: ...
