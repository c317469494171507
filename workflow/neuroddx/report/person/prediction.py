"""What a person's page shows of a prediction: probabilities, the main contributions, grading maps and similar scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neuroddx.model.model import Model
from neuroddx.model.plausible_sets import FEWEST_PEOPLE
from neuroddx.model.predict import Prediction
from neuroddx.model.storage.card import ModelCard
from neuroddx.report.anatomy import Anatomy, colour_table
from neuroddx.report.colours import CHANCE_GREY, class_colours
from neuroddx.report.pages import format_number, format_percentage, jpeg_uri
from neuroddx.report.slices import OFF_MIDLINE_CUTS, SAGITTAL, Cut, PanelRow, montage

CONTRIBUTIONS_SHOWN = 8
SIMILAR_SCANS_SHOWN = 5
HIGHEST_STATED_PROBABILITY = 0.99
LEAST_BAR_SCALE = 1e-9  # in log odds, for contributions that are all zero

GRADING_MAPS_SHOWN = 2
GRADING_CUTS = (*OFF_MIDLINE_CUTS, Cut(SAGITTAL, 26))  # a sagittal slice through each hemisphere
ROUNDING_TOLERANCE = 1e-4  # in tenths, so that a grading of 0.3000001 does not raise the scale to 0.4
GRADIENT_STRIDE = 51  # takes six evenly spaced colours from the colour map's 256


@dataclass(frozen=True)
class ClassProbability:
    name: str
    colour: str
    probability: float
    is_plausible: bool
    has_too_few_cases: bool  # in training, so that the plausible set can never exclude it

    @property
    def percent_text(self) -> str:
        return format_percentage(100 * self.probability)


@dataclass(frozen=True)
class Contribution:
    """What one region or value adds to the log odds of the most likely class."""

    name: str
    log_odds: float
    bar_percent: float  # its size, relative to the largest
    colour: str


@dataclass(frozen=True)
class SimilarScan:
    pseudonym: str
    class_name: str
    colour: str
    weight: float  # its share of the patient's grading weights, over all regions


@dataclass(frozen=True)
class RegionGradings:
    """A patient's gradings towards one class, in one modality."""

    class_name: str
    modality: str
    by_region: dict[str, float]


@dataclass(frozen=True)
class GradingMaps:
    uri: str
    scale_colours: str  # the stops of a CSS gradient, from zero to `scale_maximum`
    scale_maximum: float


@dataclass(frozen=True)
class PredictionSummary:
    classes: list[ClassProbability]  # the most likely first
    contributions: list[Contribution]  # the largest first
    grading_maps: GradingMaps | None  # None for a model without gradings
    similar_scans: list[SimilarScan]
    card: ModelCard
    fewest_training_cases: int  # that a class needs before it can be excluded

    @property
    def most_likely(self) -> ClassProbability:
        return self.classes[0]

    @property
    def most_likely_text(self) -> str:
        """Its probability, which is never stated as certain."""
        if self.most_likely.probability > HIGHEST_STATED_PROBABILITY:
            return f"{HIGHEST_STATED_PROBABILITY * 100:.0f} % or more"
        return f"{format_number(100 * self.most_likely.probability, decimals=0)} %"

    @property
    def plausible_classes(self) -> list[str]:
        return [entry.name for entry in self.classes if entry.is_plausible]

    @property
    def small_classes(self) -> list[str]:
        return [entry.name for entry in self.classes if entry.has_too_few_cases]


def _class_probabilities(model: Model, prediction: Prediction) -> list[ClassProbability]:
    colours = class_colours(model.classes)
    thresholds = model.thresholds[""]  # with no input missing
    classes = []
    for label in np.argsort(-prediction.probabilities, kind="stable"):
        name = model.classes[label]
        classes.append(
            ClassProbability(
                name=name,
                colour=colours[name],
                probability=prediction.probabilities[label],
                is_plausible=prediction.plausible[label],
                has_too_few_cases=thresholds[label] == 0,
            )
        )
    return classes


def _contributions(prediction: Prediction, class_colour: str) -> list[Contribution]:
    """Evidence for the most likely class has its colour, and evidence against it is grey."""
    largest = list(prediction.drivers.items())[:CONTRIBUTIONS_SHOWN]
    _, largest_log_odds = largest[0]
    bar_scale = max(abs(largest_log_odds), LEAST_BAR_SCALE)
    contributions = []
    for name, log_odds in largest:
        colour = class_colour if log_odds > 0 else CHANCE_GREY
        contributions.append(Contribution(name, log_odds, 100 * abs(log_odds) / bar_scale, colour))
    return contributions


def _similar_scans(model: Model, card: ModelCard, prediction: Prediction) -> list[SimilarScan]:
    if model.reference is None:
        return []
    colours = class_colours(model.classes)
    scans = []
    for row in np.argsort(-prediction.likeness, kind="stable")[:SIMILAR_SCANS_SHOWN]:
        class_name = model.classes[model.reference.labels[row]]
        scans.append(SimilarScan(card.pseudonyms[row], class_name, colours[class_name], prediction.likeness[row]))
    return scans


def _gradings_towards(class_name: str, model: Model, prediction: Prediction) -> RegionGradings | None:
    """In the first modality that has any. None if it has none, as for the vascular class without a FLAIR."""
    by_modality: dict[str, dict[str, float]] = {}
    for feature, value in zip(model.features, prediction.values, strict=True):
        if feature.group == "grading" and feature.graded_class == class_name and np.isfinite(value):
            by_modality.setdefault(feature.modality, {})[feature.region] = value
    if not by_modality:
        return None
    modality = next(iter(by_modality))
    return RegionGradings(class_name, modality, by_modality[modality])


def _css_colour_stops() -> str:
    stops = []
    for red, green, blue in 255 * colour_table()[::GRADIENT_STRIDE]:
        stops.append(f"rgb({red:.0f} {green:.0f} {blue:.0f})")
    return ", ".join(stops)


def _grading_maps(
    model: Model, prediction: Prediction, classes: Sequence[ClassProbability], anatomy: Anatomy
) -> GradingMaps | None:
    """The gradings towards the most likely classes that have any, on the patient's own brain."""
    shown = []
    for entry in classes:
        gradings = _gradings_towards(entry.name, model, prediction)
        if gradings is not None:
            shown.append(gradings)
        if len(shown) == GRADING_MAPS_SHOWN:
            break
    if not shown:
        return None

    # The colour scale ends at the highest grading, rounded up to a tenth.
    highest = max(max(gradings.by_region.values()) for gradings in shown)
    scale_maximum = max(np.ceil(10 * highest - ROUNDING_TOLERANCE), 1) / 10
    rows = []
    for gradings in shown:
        scaled = {region: value / scale_maximum for region, value in gradings.by_region.items()}
        panels = anatomy.painted_panels(gradings.modality, scaled, GRADING_CUTS)
        rows.append(PanelRow(f"{gradings.class_name} grading, {gradings.modality.upper()}", panels))
    return GradingMaps(jpeg_uri(montage(rows, GRADING_CUTS)), _css_colour_stops(), float(scale_maximum))


def summarise_prediction(model: Model, card: ModelCard, prediction: Prediction, anatomy: Anatomy) -> PredictionSummary:
    classes = _class_probabilities(model, prediction)
    return PredictionSummary(
        classes=classes,
        contributions=_contributions(prediction, classes[0].colour),
        grading_maps=_grading_maps(model, prediction, classes, anatomy),
        similar_scans=_similar_scans(model, card, prediction),
        card=card,
        fewest_training_cases=FEWEST_PEOPLE,
    )
