"""Fit the settings to the classes that a table really has."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from neuroddx.config.settings import ClassRoles, Settings
from neuroddx.io.values import category_key

MOST_CLASSES = 50  # more suggests that the label is a number or an ID


@dataclass(frozen=True)
class FittedSettings:
    settings: Settings
    problems: list[str]  # which stop a run
    remarks: list[str]  # which do not


def _people_in_each_class(labels: Sequence[str], people: Sequence[Hashable]) -> Counter[str]:
    """A person counts in the class of their first labelled row."""
    sizes = Counter({label: 0 for label in labels if label})
    first_label: dict[Hashable, str] = {}
    for person, label in zip(people, labels, strict=True):
        if label:
            first_label.setdefault(person, label)
    sizes.update(first_label.values())
    return sizes


def _size_problems(column: str, sizes: Counter[str]) -> list[str]:
    if not sizes:
        return [f"the column {column} has no labels; two classes are needed"]
    if len(sizes) == 1:
        return [f"the column {column} has only the class {next(iter(sizes))}; two classes are needed"]
    if len(sizes) > MOST_CLASSES:
        found = f"{len(sizes)} different values, and the limit is {MOST_CLASSES} classes"
        return [f"the column {column} has {found}; is it a number or an ID?"]
    return [
        f"the class {name} has only {size} person; it needs two, so merge it or clear its label"
        for name, size in sizes.items()
        if size < 2
    ]


def fit_to_classes(settings: Settings, labels: Sequence[str], people: Sequence[Hashable]) -> FittedSettings:
    """Spell the config's classes as the table does, and lower the folds to the size of the smallest class.

    `labels` and `people` have one entry a row; an empty label is none.
    """
    sizes = _people_in_each_class(labels, people)
    problems = _size_problems(settings.label, sizes)
    if not 2 <= len(sizes) <= MOST_CLASSES:
        return FittedSettings(settings, problems, [])
    spelling = {category_key(name): name for name in sizes}
    listed = ", ".join(sorted(sizes))

    roles = {}
    for role, name in settings.classes.model_dump(exclude_none=True).items():
        roles[role] = spelling.get(category_key(name))
        if roles[role] is None:
            problems.append(f"config: classes.{role} is {name}, but the classes are {listed}")

    priors = settings.evaluation.priors
    if isinstance(priors, dict):
        priors = {spelling.get(category_key(name), name): prior for name, prior in priors.items()}
        if set(priors) != set(sizes):
            problems.append(f"config: evaluation.priors needs a number for each of {listed}")

    remarks = []
    folds = settings.evaluation.folds
    smallest, size = sizes.most_common()[-1]
    if size < folds and not problems:
        remarks.append(f"Using {size} folds in place of {folds}, because the class {smallest} has only {size} people.")
        folds = size
    evaluation = settings.evaluation.model_copy(update={"priors": priors, "folds": folds})
    fitted = settings.model_copy(update={"classes": ClassRoles(**roles), "evaluation": evaluation})
    return FittedSettings(fitted, problems, remarks)
