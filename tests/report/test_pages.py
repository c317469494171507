import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import support
from neuroddx import api

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "=cmd()",
    "$(touch owned) $x^{",
    "'\"{{7*7}}../",
]


@pytest.fixture
def visit():
    """Open a page with the network off, and see that it is sound."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])

        def open_page(path):
            page, troubles = browser.new_page(offline=True), []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, troubles.append)
            page.on("request", lambda asked: asked.url.startswith(("data:", "file:")) or troubles.append(asked.url))
            page.goto(path.as_uri())
            assert not troubles and not page.locator("script").count()
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield open_page
        browser.close()


def test_the_report_opens_with_the_answer_and_has_every_figure_as_files(visit, finished):
    page = visit(finished.out / "report.html")
    score = support.tsv(finished.out / "evaluation/metrics.tsv").query("metric == 'balanced_accuracy'")["mean"].iloc[0]
    assert f"balanced accuracy of {score:.2f}" in page.locator(".answer").inner_text()
    links = page.eval_on_selector_all("figcaption a", "links => links.map(link => link.getAttribute('href'))")
    assert len(links) > 20 and all((finished.out / link).exists() for link in links)


def test_the_patient_page_prints_on_two_pages(visit, finished):
    page = visit(finished.out / "sub-simnew1/sub-simnew1_report.html")
    for text in (
        "Research use only",
        "Main contributions",
        "Most similar",
        "can never be excluded",
        "fewer than 20 controls",
    ):
        assert text in page.inner_text("body")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True))) <= 2


def test_hostile_names_stay_text_in_a_table_report_of_eleven_classes(visit, tmp_path):
    rng, labels = np.random.default_rng(0), np.repeat([*HOSTILE, *"abcdef"], 6)
    pd.DataFrame(rng.normal(size=(66, 5)), columns=HOSTILE).assign(dx=labels).to_csv(tmp_path / "t.csv", index=False)
    api.compare(tmp_path / "t.csv", "dx", tmp_path / "out", evaluation=support.SMALL | {"classifiers": ["svm", "dnn"]})
    shown = visit(tmp_path / "out/report.html").inner_text("body")
    assert all(name in shown for name in HOSTILE)


def test_hostile_ids_labels_and_paths_stay_text_in_a_run(visit, project):
    table = project.subjects.replace({"AD": HOSTILE[0]})
    table.loc[8, ["participant_id", "t1"]] = HOSTILE[1] + HOSTILE[3], "$(touch owned) {x} 'y\".nii.gz"
    (project.folder / "simnew1_T1w.nii.gz").rename(project.folder / table.at[8, "t1"])
    project.subjects = table
    project.run()
    assert support.tsv(project.out / "predictions.tsv")["participant_id"].tolist() == table["participant_id"].tolist()
    assert HOSTILE[0] in visit(project.out / "report.html").inner_text("body")
    (path,) = project.out.glob("sub-img*/*_report.html")
    assert visit(path).inner_text("h1") == HOSTILE[1] + HOSTILE[3] and not list(project.folder.rglob("owned"))
