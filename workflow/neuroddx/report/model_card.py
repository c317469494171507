"""The text that travels with a saved model."""

import re

from neuroddx.model.model import Model
from neuroddx.model.storage.card import ModelCard
from neuroddx.report.pages import render


def model_card(card: ModelCard, model: Model) -> str:
    def literal(text: str) -> str:
        return re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", text)

    return render("model_card.md", card=card, model=model, literal=literal)
