"""How the names of classifiers, features, regions and scores are written in figures and pages."""

from neuroddx.config.classifiers import CLASSIFIERS
from neuroddx.features.cohort import Feature

# Only names that `display_name` cannot derive need a line here.
_DISPLAY_NAMES = {
    # Scores
    "mauc": "MAUC",
    "macro_f1": "Macro F1",
    "kappa": "Cohen's kappa",
    # Feature sets
    "tong": "Tong's set",
    "imaging": "Imaging only",
    "lampe": "Lampe's structures",
    "cognitive": "All and cognitive",
    "shareable": "All but grading",
    # Inputs
    "csf": "CSF",
    "flair": "FLAIR",
    "csf+flair": "CSF and FLAIR",
    # QC figures
    "flair_match": "FLAIR match",
    # Features
    "abeta42": "Amyloid β 1-42",
    "ttau": "Total tau",
    "ptau": "Phosphorylated tau",
    "lesion_total_ml": "Total lesion volume",
}


def upper_first(text: str) -> str:
    """Unlike `str.capitalize`, this leaves later capitals, as in FLAIR, alone."""
    return text[:1].upper() + text[1:]


def display_name(name: str) -> str:
    """An identifier in words: "left_hippocampus" becomes "Left hippocampus"."""
    if name in _DISPLAY_NAMES:
        return _DISPLAY_NAMES[name]
    if name.startswith("wm_"):
        name = f"{name.removeprefix('wm_')} white matter"
    return upper_first(name.replace("_", " "))


def classifier_title(name: str) -> str:
    return CLASSIFIERS[name].title


def feature_name(feature: Feature) -> str:
    """Such as "Left hippocampus: volume". A regional feature of any other block is named after that block."""
    if feature.group == "table":  # the user's own heading
        return feature.name
    if not feature.region:
        return display_name(feature.name.removeprefix("lampe_").replace("_plane_mm2", " area"))
    if feature.group == "grading":
        measure = f"{feature.graded_class} grading"
    elif feature.group == "volumes":
        measure = "volume"
    else:
        measure = feature.group.replace("_", " ")
    return f"{display_name(feature.region)}: {measure}"
