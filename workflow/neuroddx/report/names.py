"""How names read in figures and pages."""

from neuroddx.features.cohort import Feature

_NAMES = {
    "ensemble": "Ensemble", "rusboost": "RUSBoost", "svm": "SVM", "rf": "Random forest", "gb": "Gradient boosting",
    "dnn": "DNN", "smote": "SMOTE", "mcknn": "mckNN", "mauc": "MAUC", "macro_f1": "Macro F1", "f1": "F1",
    "kappa": "Cohen's kappa", "all": "All", "tong": "Tong's set", "imaging": "Imaging only", "csf": "CSF",
    "lampe": "Lampe's structures", "cognitive": "All and cognitive", "shareable": "All but grading",
    "abeta42": "Amyloid β 1-42", "ttau": "Total tau", "ptau": "Phosphorylated tau", "flair": "FLAIR",
    "csf+flair": "CSF and FLAIR", "lesion_total_ml": "Total lesion volume", "t1": "T1",
}  # fmt: skip


def readable(name: str) -> str:
    words = (name[3:] + " white matter" if name.startswith("wm_") else name).replace("_", " ")
    return _NAMES.get(name) or words[:1].upper() + words[1:]


def feature_name(feature: Feature) -> str:
    if not feature.region:
        return (
            feature.name
            if feature.group == "table"
            else readable(feature.name.removeprefix("lampe_").replace("_plane_mm2", " area"))
        )
    kind = {"volumes": "volume", "lesions": "lesions", "grading": f"{feature.graded_class} grading"}[feature.group]
    return f"{readable(feature.region)}: {kind}"
