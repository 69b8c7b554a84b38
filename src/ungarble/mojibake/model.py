"""The shipped character model."""

import os

from ungarble.content import model_file
from ungarble.mojibake.plausibility import Model

PATH = os.path.join(os.path.dirname(__file__), "model.bin")
MODEL = Model(model_file.read(PATH))
