"""The shipped models."""

from ungarble.kernel import model_file
from ungarble.language.plausibility import Model
from ungarble.mojibake.gate import Gate

SECTIONS = model_file.read("language/characters.bin")
GATE, MODEL = Gate(SECTIONS), Model(SECTIONS)
