"""The README that is saved with a model."""

import re

from neuroddx.model.model import Model
from neuroddx.model.plausible_sets import FEWEST_PEOPLE
from neuroddx.model.storage.card import ModelCard
from neuroddx.report.names import display_name
from neuroddx.report.pages import render


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]|&])", r"\\\1", text)


def _accuracy_by_condition(model: Model) -> dict[str, float]:
    """The balanced accuracy when an input is missing or the scanner is new, keyed by that condition in words."""
    accuracies = {}
    for condition, accuracy in model.balanced_accuracy.items():
        if condition == "scanner":
            accuracies["on an unseen scanner"] = accuracy
        elif condition:
            accuracies[f"without {display_name(condition)}"] = accuracy
    return accuracies


def model_card(card: ModelCard, model: Model) -> str:
    """Markdown that says what the model was trained on, how it scored, and what its limits are."""
    return render(
        "model_card.md",
        card=card,
        accuracy_by_condition=_accuracy_by_condition(model),
        fewest_people=FEWEST_PEOPLE,
        escape_markdown=_escape_markdown,
    )
