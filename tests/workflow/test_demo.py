import pytest

import support


def test_the_demo_simulates_its_cohort_and_records_the_truth(tmp_path):
    support.neuroddx("demo", tmp_path, "--cores", 2, "--until", "simulate")
    truth = support.tsv(tmp_path / "simulated/truth.tsv").groupby("simulated_disease")
    assert truth.size().to_dict() == {"SMC": 10, "AD": 7, "FTLD": 7, "DLB": 4, "VaD": 5}
    assert truth["lesion_ml"].mean().idxmax() == "VaD" and truth["right_hippocampus_ml"].mean().idxmin() == "AD"


@pytest.mark.slow
def test_the_whole_demo_learns_and_says_that_it_is_simulated(tmp_path):
    support.neuroddx("demo", tmp_path, "--cores", 2)
    assert support.tsv(tmp_path / "evaluation/metrics.tsv").query("metric == 'mauc'")["mean"].iloc[0] > 0.65
    for page in ("report.html", "sub-simnew1/sub-simnew1_report.html"):
        assert "Simulated" in (tmp_path / page).read_text()
    assert "Nothing to be done" in support.neuroddx("demo", tmp_path)
