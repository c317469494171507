"""The text that travels with a saved model."""

import re
from typing import Any

from neuroddx.model.model import Model
from neuroddx.report.pages import render


def model_card(card: dict[str, Any], model: Model) -> str:
    def literal(text: str) -> str:
        return re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", text)

    return render("model_card.md", card=card, model=model, literal=literal)
