"""The shipped models."""

import os

from ungarble.content import model_file
from ungarble.mojibake.gate import Gate
from ungarble.mojibake.plausibility import Model

PATH = os.path.join(os.path.dirname(__file__), "model.bin")
SECTIONS = model_file.read(PATH)
GATE, MODEL = Gate(SECTIONS), Model(SECTIONS)
