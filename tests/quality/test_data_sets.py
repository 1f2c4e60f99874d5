import pickle
import sys
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest

from circlet import InputError, Interpreter, UnsupportedError
from circlet.workbench import Keys, evaluate, run_files
from locations import make_link
from model_builder import ModelBuilder
from quality_samples import (
    INT8,
    WORDS,
    difference_model,
    echo,
    held_out,
    micro_confusion,
    save,
    save_pictures,
)


def confusion(data, **details):
    return evaluate(Interpreter(INT8), data, **details).accuracy.confusion.tolist()


def save_one_layout(path, samples, is_raw=False):
    with h5py.File(path, "w") as file:
        group = file.create_group("value")
        if is_raw:
            group.attrs["rawData"] = "1"
        for index, arrays in enumerate(samples):
            for position, array in enumerate(arrays):
                group[f"{index}/{position}"] = np.ravel(array).view("u1") if is_raw else array
    return path


def test_folders_by_number_with_litter_and_links(tmp_path):
    folder = save_pictures(tmp_path / "data", "0123456789")
    for name in ("LICENSE", "3/.DS_Store", "4/Thumbs.db"):
        (folder / name).write_text("no sample")
    (folder / "5").rename(tmp_path / "elsewhere")
    make_link(folder / "5", tmp_path / "elsewhere")
    assert confusion(folder) == micro_confusion(60)
    make_link(folder / "5" / "loop", folder)
    with pytest.raises(InputError, match="link to a folder that it lies in"):
        confusion(folder)


def test_folders_by_label(tmp_path):
    folder = save_pictures(tmp_path, [f"The_{word}" for word in WORDS])
    labels = [f"the {word}" for word in WORDS]
    assert confusion(folder, labels=labels) == micro_confusion(60)
    with pytest.raises(InputError, match="'The_nine' is not exactly one of the labels"):
        confusion(folder, labels=[*labels[:9], "ten"])
    with pytest.raises(InputError, match="there are 9 labels"):
        confusion(folder, labels=labels[:9])


def test_folders_in_sorted_order_only_if_all_are_there(tmp_path):
    assert confusion(save_pictures(tmp_path / "all", "abcdefghij")) == micro_confusion(60)
    with pytest.raises(InputError, match="one of 9 names for 10 classes"):
        confusion(save_pictures(tmp_path / "some", "abcdefghii"))


def test_unreadable_picture_is_named_once(tmp_path):
    (save_pictures(tmp_path, "0123456789") / "7" / "torn.png").write_bytes(b"\x89PNG")
    with pytest.raises(InputError, match=r"torn\.png: cannot read it") as caught:
        confusion(tmp_path)
    assert str(caught.value).count("torn.png") == 1


def test_raw_file_of_another_type_is_no_batch(tmp_path):
    (tmp_path / "0").mkdir()
    np.zeros(4, "f4").tofile(tmp_path / "0" / "a.bin")
    with pytest.raises(InputError, match=r"a\.bin: it has 16 values"):
        evaluate(echo([1, 4], "int8", scale=1, signature=[-1, 4]), tmp_path, labels=list("0123"))


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_archive_is_streamed(tmp_path, write):
    write(tmp_path / "data.npz", x=np.zeros((2000, 4096), "f4"), y=np.arange(2000) % 2 * 4095)
    net = echo([1, 4096])
    evaluate(net, tmp_path / "data.npz", limit=1)
    tracemalloc.start()
    try:
        assert evaluate(net, tmp_path / "data.npz").accuracy.correct == 1000
        assert tracemalloc.get_traced_memory()[1] < 2000 * 4096 * 4 / 8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("convert", [np.asfortranarray, lambda x: x.astype(">f4")])
def test_other_memory_layouts(tmp_path, convert):
    pixels, digits, _ = held_out()
    assert confusion(save(tmp_path, x=convert(pixels / 255), y=digits)) == micro_confusion()


def test_several_splits_need_a_choice(tmp_path):
    pixels, digits, _ = held_out()
    data = save(tmp_path, x_train=pixels, y_train=digits, x_test=pixels[:99], y_test=digits[:99])
    with pytest.raises(InputError, match=r"give one --input KEY.*'x_test' uint8 \[99, 8, 8, 1\]"):
        confusion(data)
    assert confusion(data, keys=Keys(["x_test"])) == micro_confusion(99)
    with pytest.raises(InputError, match="'y_train' has 450 samples, expected 99"):
        confusion(data, keys=Keys(["x_test"], "y_train"))
    with pytest.raises(InputError, match="choose with --classes"):
        confusion(save(tmp_path, x=pixels, a=digits, b=digits))
    with pytest.raises(InputError, match="nothing to hold the results against"):
        confusion(save(tmp_path, x=pixels))


def test_several_inputs_by_name(tmp_path):
    a, b = np.random.default_rng(0).integers(0, 9, (2, 70, 2))
    data = save(tmp_path, b=b, a=a, gap=a - b + 0.5)
    assert evaluate(Interpreter(difference_model()), data).outputs[0].errors.max_error == 0.5


def test_npy_with_classes_in_another_file(tmp_path):
    pixels, digits, _ = held_out()
    np.save(tmp_path / "x.npy", pixels)
    np.savetxt(tmp_path / "y.txt", digits)
    keys = Keys(classes=str(tmp_path / "y.txt"))
    assert confusion(tmp_path / "x.npy", keys=keys) == micro_confusion()
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[: -64 * 10 - 1])
    with pytest.raises(InputError, match="'x' ends in sample 439"):
        confusion(tmp_path / "x.npy", keys=keys)


def test_damaged_archive_and_objects(tmp_path, monkeypatch):
    pixels, digits, _ = held_out()
    content = bytearray(save(tmp_path, x=pixels, y=digits).read_bytes())
    content[5000] ^= 1
    (tmp_path / "data.npz").write_bytes(content)
    with pytest.raises(InputError, match="CRC"):
        confusion(tmp_path / "data.npz")
    data = save(tmp_path, x=pixels, y=digits.astype(object))
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(InputError, match="pickled objects, which are never loaded"):
        confusion(data)


@pytest.mark.parametrize("is_raw", [False, True])
def test_ones_layout_in_numeric_order(tmp_path, is_raw):
    a, b = np.random.default_rng(0).integers(0, 9, (2, 70, 1, 2)).astype("f4")
    data = save_one_layout(tmp_path / "data.h5", zip(a, b, strict=True), is_raw)
    save_one_layout(tmp_path / "wanted.h5", zip(a - b + 2), is_raw)
    np.save(tmp_path / "wanted.npy", a - b + 2)
    for name in ("wanted.h5", "wanted.npy"):
        keys = Keys(expected=[str(tmp_path / name)])
        errors = evaluate(Interpreter(difference_model()), data, keys=keys).outputs[0].errors
        assert (errors.values, errors.mae, errors.max_error) == (140, 2, 2)
    with pytest.raises(InputError, match="more than the model's 1 tensors"):
        evaluate(echo([1, 2]), data)


def test_samples_of_different_lengths(tmp_path):
    samples = [[np.arange(length, dtype="f4")] for length in (1, 5, 2)]
    data = save_one_layout(tmp_path / "data.h5", samples)
    wanted = save_one_layout(tmp_path / "wanted.h5", [[2 * x] for [x] in samples])
    result = evaluate(echo([1], signature=[-1]), data, keys=Keys(expected=[str(wanted)]))
    assert result.outputs[0].errors.mae == 11 / 8


def test_hdf5_arrays_and_gaps(tmp_path):
    pixels, digits, _ = held_out()
    with h5py.File(tmp_path / "plain.h5", "w") as file:
        file["images"], file["names"] = pixels, [WORDS[digit] for digit in digits]
    assert confusion(tmp_path / "plain.h5", labels=WORDS) == micro_confusion()
    data = save_one_layout(tmp_path / "data.h5", zip(pixels[:60] / 255))
    with h5py.File(data, "a") as file:
        file["labels"] = digits[:60]
    assert confusion(data) == micro_confusion(60)
    with h5py.File(data, "a") as file:
        file.move("value/17", "value/60")
    with pytest.raises(InputError, match="/value/17 is missing"):
        confusion(data)


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_hdf5_reads_no_other_file(tmp_path, kind):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["x"] = np.zeros((2, 2), "f4")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        if kind == "link":
            file["x"] = h5py.ExternalLink(other, "x")
        elif kind == "storage":
            file.create_dataset("x", (2, 2), "f4", external=[(other, 0, 16)])
        else:
            layout = h5py.VirtualLayout((2, 2), "f4")
            layout[:] = h5py.VirtualSource(other, "x", (2, 2))
            file.create_virtual_dataset("x", layout)
    with pytest.raises(InputError, match="/x is a link or is stored in another file"):
        evaluate(echo([1, 2]), tmp_path / "data.h5")


@pytest.mark.parametrize(("count", "chunks"), [(10**11, (1, 2)), (4, (2, 2)), (4, None)])
def test_hdf5_values_that_were_never_written(tmp_path, count, chunks):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        x = file.create_dataset("x", (count, 2), "f4", chunks=chunks)
        y = file.create_dataset("y", (count,), "i8", chunks=chunks and chunks[:1])
        if chunks:
            x[0], y[0] = 1, 1
    with pytest.raises(InputError, match=rf"/y is declared as \[{count}\], but not all"):
        evaluate(echo([1, 2]), tmp_path / "data.h5", limit=5)


def save_declared(path, **headers):
    """An archive whose arrays end after 2,048 values."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, shape in headers.items():
            with archive.open(f"{key}.npy", "w") as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                member.write(bytes(4 * 2048))
    return path


def test_a_limit_bounds_the_classes_that_are_read(tmp_path, monkeypatch):
    data = save_declared(tmp_path / "data.npz", x=(10**11, 2), y=(10**11,))
    with pytest.raises(InputError, match="'y' ends in sample 2048"):
        evaluate(echo([1, 2]), data, limit=5)
    monkeypatch.setattr("circlet.data.roles._CLASSES_SURVEYED", 1500)
    assert evaluate(echo([1, 2]), data, limit=5).accuracy.correct == 5


def test_an_array_that_cannot_fit_is_not_unpacked(tmp_path):
    data = save_declared(tmp_path / "data.npz", x=(2, 10**8))
    with pytest.raises(InputError, match=r"has shape \[100000000\], but input 'x' takes"):
        evaluate(echo([1, 2]), data)
    with pytest.raises(InputError, match=r"has shape \[2, 100000000\], but input 'x' takes"):
        run_files(echo([1, 2]), [data])


def test_the_test_data_of_an_nnpackage(tmp_path):
    for name, arrays in {"input": [[[5, 7]], [[1, 2]]], "expected": [[[4, 5.5]]]}.items():
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.create_group("name").attrs["0"] = "a"
            for position, array in enumerate(arrays):
                file[f"value/{position}"] = np.array(array, ">f4")
    net, keys = Interpreter(difference_model()), Keys(expected=[str(tmp_path / "expected.h5")])
    result = evaluate(net, tmp_path / "input.h5", keys=keys)
    assert (result.samples, result.outputs[0].errors.max_error) == (1, 0.5)
    assert run_files(net, [tmp_path / "input.h5"])[0].values.tolist() == [[4, 5]]


def test_one_run_takes_one_sample_of_hdf5(tmp_path):
    net, sample = echo([1, 2]), [np.float32([[1, 2]])]
    data = save_one_layout(tmp_path / "data.h5", [sample], is_raw=True)
    assert run_files(net, [data])[0].values.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="it has 2 samples, expected one"):
        run_files(net, [save_one_layout(data, [sample, sample])])
    with h5py.File(data, "w") as file:
        file["a"], file["b"] = [[1.0, 2]], [[3.0, 4]]
    assert run_files(net, [f"{data}:b"])[0].values.tolist() == [[3, 4]]


def test_samples_beside_the_folders_are_not_left_out(tmp_path):
    folder = save_pictures(tmp_path, "0123456789")
    next(folder.glob("3/*")).rename(folder / "stray.png")
    with pytest.raises(InputError, match=r"1 files such as stray\.png are in none"):
        confusion(folder)


def test_columns_go_to_the_inputs_of_their_names(tmp_path):
    graph = ModelBuilder()
    graph.outputs(*[graph.input([1], name=name) for name in ("time", "b")])
    (tmp_path / "data.csv").write_text("b,time,y\n1,5,5\n2,7,7.5\n")
    result = evaluate(Interpreter(graph.build()), tmp_path / "data.csv", output="time")
    assert result.outputs[0].errors.max_error == 0.5


@pytest.mark.parametrize("text", ["id,label\n7,1\n8,0\n", "0\n1\n0\n", "1\n0\n"])
def test_a_table_of_classes_alone(tmp_path, text):
    (tmp_path / "y.csv").write_text(text)
    data, keys = save(tmp_path, x=[[0.0, 1], [1, 0]]), Keys(classes=str(tmp_path / "y.csv"))
    assert evaluate(echo([1, 2]), data, keys=keys).accuracy.correct == 2


def test_an_index_is_not_taken_for_classes(tmp_path):
    with pytest.raises(InputError, match="nothing to hold the results against"):
        evaluate(echo([1, 2]), save(tmp_path, x=[[0.0, 1], [1, 0]], index=[0, 1]))


def test_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "data.h5").touch()
    with pytest.raises(UnsupportedError, match=r'pip install "\.\[hdf5\]"'):
        confusion(tmp_path / "data.h5")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("a,b,label\n0.5,2,1\n3,1,0\n1,0.25,1\n", Keys()),
        ("\ufeffMy data\r\n\r\nClass;a;b\r\n1,0;0,5;2\r\n0,0;3;1\r\n;;\r\n1,0;1;0,25", Keys()),
        ("a,label,b\n0.5,1,2\n3,0,1\n1,1,0.25\n", Keys()),
        ("0.5,2,dög\n3,1,cat\n1,0.25,do\u0308G\n", Keys()),
        ("0.5,2,dog\n3,1,cat\n1,0.25,dog\n", Keys()),
        (",a,b,target\n0,0.5,2,1\n1,3,1,0\n2,1,0.25,1\n", Keys()),
        ("1\t0.5\t2\n0\t3\t1\n1\t1\t0.25\n", Keys(classes="1")),
        ("id,b,kind,a\n7,2,1,0.5\n8,1,0,3\n9,0.25,1,1\n", Keys(["a", "b"], "kind")),
        ("time,a,b,label\n9:00,0.5,2,1\n9:01,3,1,0\n9:02,1,0.25,1\n", Keys()),
        ("0,1,label\n0.5,2,1\n3,1,0\n1,0.25,1\n", Keys()),
        ("0,1,2\n0.5,2.0,1\n3.0,1.0,0\n1.0,0.25,1\n", Keys(classes="3")),
        ("time,b,label\n0.5,2,1\n3,1,0\n1,0.25,1\n", Keys(["time,b"])),
        ("0.5,2,0,1\n3,1,1,0\n1,0.25,0,1\n", Keys(classes="3-4")),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, keys):
    (tmp_path / "data.csv").write_bytes(text.encode())
    result = evaluate(echo([1, 2]), tmp_path / "data.csv", keys=keys)
    assert result.accuracy.confusion.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,1\n3,1,0\n", "may be the first or the last"),
        ("a,b,label\n1,2,1\n\n3,x,0\n", "line 4 has 'x'"),
        ("a,b,label\n1,2,1\n3,1,0\n3,1,?\n", r"line 4: its class '\?' is no whole number"),
        ("a,label\n1,0\n", "1 columns are left for the model's inputs, expected 2"),
        ("id,a,label\n1,1,0\n", "1 columns are left for the model's inputs, expected 2"),
        ("0,1,2\n3,4,1\n", "line 1 may be values, or the header"),
        ("1,2,cat\n1,2,Cat\n", "is one of 1 names for 2 classes"),
        ("1,2,3,4,5\n", "5 columns are left for the model's inputs, expected 2"),
    ],
)
def test_tables_in_doubt(tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(echo([1, 2]), tmp_path / "data.csv")


def test_table_of_real_values_for_a_quantised_regression(tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n1,1\n2,3\n")
    result = evaluate(echo([1, 1], "int8", scale=0.5), tmp_path / "data.csv")
    assert result.outputs[0].errors.mae == 0.5
