import subprocess
import sys

from PIL import Image

from neuroddx.config.rows import SubjectRow
from neuroddx.io.records import ScanRecord
from neuroddx.report.person.page import person_page


def test_the_page_is_imported_without_the_libraries_of_learning_and_plotting():
    code = "import sys, neuroddx.report.person.page; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "pandas", "sklearn", "scipy.stats"} & set(modules)


def test_a_new_qc_figure_is_listed_under_the_overlay(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "overlay.png")
    row = SubjectRow(participant_id="001", key="sub-001")
    record = ScanRecord(qc={"head_match": 0.8, "brain_ml": 1200, "motion": 0.25})
    page = person_page(row, record, tmp_path / "overlay.png", None, None, simulated=False)
    assert "Head match 0.80, Motion 0.25." in page
