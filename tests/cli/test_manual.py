"""The manual's own commands and examples, run on a small simulated cohort."""

import re
import shlex
import shutil

import pytest
import yaml

import support

PAGES = [support.ROOT / "README.md", *sorted((support.ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (support.ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def folder(project, monkeypatch):
    (project.folder / "scans").mkdir()
    for kind in ("T1w", "FLAIR"):
        shutil.copy(project.folder / f"sim001_{kind}.nii.gz", project.folder / f"scans/001_{kind}.nii.gz")
    project.subjects.tail(1).drop(columns=["diagnosis", "flair"]).to_excel(project.folder / "new.xlsx", index=False)
    monkeypatch.chdir(project.folder)
    return project.folder


def test_the_shell_commands(folder):
    for line in "".join(blocks("first-cohort.md", "sh") + blocks("atlases.md", "sh")).splitlines():
        support.neuroddx(*shlex.split(line)[1:])
        if " init " in line:  # as a user would edit it, here for speed
            config = yaml.safe_load((folder / "study/config.yaml").read_text())
            assert config["classes"] == {"control": "SMC"}
            (folder / "study/config.yaml").write_text(yaml.safe_dump(support.CONFIG | {"subjects": config["subjects"]}))
    assert "no FLAIR" in support.tsv(folder / "patients/predictions.tsv")["warnings"][0]
    assert support.tsv(folder / "one/qc/subjects.tsv")["status"][0] != "failed"
    assert "whole-cohort gradings" in (folder / "table/report.html").read_text()


def test_the_python_examples(folder, capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert "balanced_accuracy" in capsys.readouterr().out and (folder / "one/features/volumes.tsv").exists()


def test_every_setting_is_listed():
    def keys(rule, prefix=""):
        for key, part in rule["properties"].items():
            part = part.get("anyOf", [part])[0]
            yield from keys(part, f"{prefix}{key}.") if "properties" in part else [prefix + key]

    schema = yaml.safe_load((support.ROOT / "workflow/schemas/config.schema.yaml").read_text())
    section = (support.ROOT / "docs/configuration.md").read_text().partition("## Settings")[2]
    assert re.findall(r"^\| `([a-z][\w.]*)`", section, re.MULTILINE) == list(keys(schema))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
