import os
import shutil
import subprocess
from pathlib import Path

from neuroddx.atlases.cache import settle_cache
from neuroddx.core.parallel import limit_threads

os.environ.setdefault("NEURODDX_CACHE", str(Path(__file__).parents[1] / ".test_cache"))
if "NEURODDX_MIRROR" in os.environ:
    os.environ["NEURODDX_MIRROR"] = str(Path(os.environ["NEURODDX_MIRROR"]).resolve())
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parent / "strict"), os.getenv("PYTHONPATH")])
)
limit_threads(1)
settle_cache()

import pytest  # noqa: E402
from filelock import FileLock  # noqa: E402
from hypothesis import settings  # noqa: E402

import support  # noqa: E402
from neuroddx.io.images import read_image  # noqa: E402

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if "NEURODDX_MIRROR" not in os.environ:
        pytest.skip("needs real data; set NEURODDX_MIRROR")
    return Path(os.environ["NEURODDX_MIRROR"])


@pytest.fixture
def ants_apply(tmp_path):
    """A function that has ANTs carry an image file through transform files, and gives the result's file and voxels."""
    if "NEURODDX_ANTS_PYTHON" not in os.environ:
        pytest.skip("needs ANTsPy; build envs/ants.yaml and set NEURODDX_ANTS_PYTHON")

    def apply(fixed, moving, *transforms):
        script, out = Path(__file__).with_name("ants_apply.py"), tmp_path / f"ants_{moving.name}"
        subprocess.run([os.environ["NEURODDX_ANTS_PYTHON"], script, fixed, moving, out, *transforms], check=True)
        return out, read_image(out).data

    return apply


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """A small simulated cohort that has been run once, for all workers. Tests only read it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "finished"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            support.Project.simulate(folder).run()
    return support.Project(folder)


@pytest.fixture
def project(finished, tmp_path):
    """A copy of the finished run, to change."""
    return support.Project(shutil.copytree(finished.folder, tmp_path / "a copy (é)"))


@pytest.fixture
def unrun(finished, tmp_path):
    """The same inputs, with no results yet."""
    ignore = shutil.ignore_patterns("results")
    return support.Project(shutil.copytree(finished.folder, tmp_path / "fresh", ignore=ignore))
