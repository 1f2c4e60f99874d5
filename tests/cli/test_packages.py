import json
import shutil
import zipfile
from pathlib import Path

import pytest

import circlet
import job_samples
from graph_samples import affine_model
from locations import make_link
from run_samples import save

pytestmark = pytest.mark.usefixtures("cli")


def save_package(**manifest):
    Path("net/metadata").mkdir(parents=True)
    save("net/net0", affine_model(1))
    save("net/metadata/MANIFEST", "\ufeff" + json.dumps({"models": ["./net0"]} | manifest))
    return ["net", shutil.make_archive("flat", "zip", "net"), zip_folder()]


def zip_folder():
    return shutil.make_archive("nested", "zip", ".", "net")


def test_opens_like_a_model(values):
    packages = save_package(**{"pkg-inputs": ["0:0:0"]})
    for package in (*packages, Path(packages[1]).read_bytes()):
        assert circlet.Interpreter(package).run([1])[0] == 5
    assert values("net", "2") == [[8]]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"models": ["net0", "net0"]}, "2 models, expected one"),
        ({"models": "net0"}, "names no model"),
        ({"models": ["absent"]}, "has no file"),
        ({"models": ["metadata"]}, "has no file"),
        ({"models": ["nul\0"]}, "nul"),
        ({"models": ["metadata/MANIFEST"]}, "a JSON document"),
        ({"models": ["../outside.tflite"]}, "leads out|has no file"),
        ({"pkg-outputs": ["0:0:1", "0:0:0"]}, "the model's own order"),
    ],
)
def test_refusals(manifest, message):
    save("outside.tflite", affine_model(1))
    for package in save_package(**manifest):
        with pytest.raises(circlet.CircletError, match=message):
            circlet.Interpreter(package)


def test_a_link_does_not_lead_out(error):
    save_package(models=["link"])
    make_link("net/link", Path(save("outside.tflite", affine_model(1))).resolve())
    assert "leads out of the package" in error("net", "1")


def test_archives_are_limited_and_checked(error):
    flat = save_package()[1]
    assert "cannot read the zip" in error(save("cut.zip", Path(flat).read_bytes()[:99]), "1")
    with zipfile.ZipFile("other.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("metadata/MANIFEST", "{}")
    assert "zip method 12" in error("other.zip", "1")
    with pytest.raises(circlet.UnsupportedError, match="the limit archive_bytes is 100"):
        circlet.Interpreter(flat, limits=circlet.Limits(archive_bytes=100))


def test_its_files_are_not_replaced(error):
    save_package()
    assert "a file of the package" in error("net", "1", "--output-prefix", "net/net")


def test_its_test_data_is_a_case(cli):
    assert cli("test", job_samples.save_package(8.0009)).stdout == "1 passed, 0 failed\n"
    job_samples.save_package(8.002)
    assert "it is 8.0, expected 8.002" in cli("test", ".", status=1).stdout
    Path("package/metadata/tc/expected.h5").unlink()
    assert "expected.h5: there is no such file" in cli("test", "package", status=1).stdout


def test_a_zipped_one_is_a_case_too(cli):
    def check(status, nested=False):
        places = (".", "package") if nested else ("package",)
        return cli("test", shutil.make_archive("p", "zip", *places), status=status).stdout

    job_samples.save_package()
    assert check(0) == check(0, nested=True) == "1 passed, 0 failed\n"
    job_samples.save_package(8.002)
    assert "it is 8.0, expected 8.002" in check(1)
    save("package/metadata/tc/expected.h5", "text")
    assert f"{Path('p.zip/metadata/tc/expected.h5')}: cannot read it as HDF5" in check(1)
    Path("package/metadata/tc/expected.h5").unlink()
    assert "has no file 'metadata/tc/expected.h5'" in check(1)
