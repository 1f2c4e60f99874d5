import json
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

import circlet
from circlet import ModelError, litert
from circlet.cli import main
from circlet.model import load_model
from model_samples import dense_layer
from peers import run_micro

MODEL = dense_layer().build()
HEX = ", ".join(f"0x{byte:02x}" for byte in MODEL)
ESCAPES = "".join(f"\\x{byte:02x}" for byte in MODEL)
STYLES = {
    "xxd": f"unsigned char m[] = {{\n  {HEX}\n}};\nunsigned int m_len = {len(MODEL)};\n",
    "micro": f"// it's {{1}};\n#include <cstdint>\nalignas(16) const uint8_t m[] = {{{HEX},}};",
    "arduino": "#define ALIGN __attribute__((aligned(4)))\r\n#define PROGMEM\r\n"
    f"const unsigned char m[] ALIGN PROGMEM = {{ /* é; */ {HEX.upper()} // end }}\r\n}};",
    "several": f'const char a[] = "//;"; float b[2][1] = {{{{1.5f}}, {{2}}}}; enum {{ N }};\n'
    f"int c[] = {{N}}; /* char old[] = {{{HEX}}}; */\n"
    f"const unsigned char m[{len(MODEL)}] __attribute__((aligned(16))) = {{{HEX}}};",
    "signed": f"signed char m[] {{{str(np.frombuffer(MODEL, np.int8).tolist())[1:-1]}}};",
    "octal": f"char m[] = {{{', '.join(f'(char)0{byte:o}u' for byte in MODEL)}}};",
    "string": f'const char m[] =\n "{ESCAPES[:40]}"\n "{ESCAPES[40:]}";',
    "container": f"#include <array>\nstd::array<unsigned char, {len(MODEL)}> m = {{{{{HEX}}}}};",
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_each_style_gives_the_model(style, encoding):
    assert load_model(STYLES[style].encode(encoding)).content == MODEL


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no compiler")
def test_a_compiler_reads_the_same_bytes(tmp_path):
    text = "".join(
        f"\\{byte:03o}" if not 32 <= byte < 127 else {'"': '\\"', "\\": "\\\\"}.get(c, c)
        for byte, c in zip(MODEL, MODEL.decode("latin-1"), strict=True)
    )
    source = tmp_path / "model.cc"
    source.write_text(
        f'#include <cstdio>\nchar m[] = "{text}\\t\\n;\\"\\\n/*";\n'
        "int main() { fwrite(m, 1, sizeof m - 1, stdout); }"
    )
    subprocess.run(["c++", source, "-o", tmp_path / "show"], check=True)
    assert load_model(source).content == subprocess.check_output(tmp_path / "show")


def test_it_opens_wherever_a_model_does(tmp_path):
    path, x = tmp_path / "model.h", np.array([[5, -7, 90, 1]], np.int8)
    path.write_text(STYLES["xxd"])
    np.save(tmp_path / "x.npy", x)
    [[expected]] = run_micro(MODEL, [[x]])
    np.testing.assert_equal(circlet.Interpreter(path).run(x), [expected])
    runner = litert.Interpreter(model_path=path).get_signature_runner()
    np.testing.assert_equal(runner(x=x)["y"], expected)
    printed = CliRunner().invoke(main, ["run", str(path), str(tmp_path / "x.npy"), "--json"])
    assert json.loads(printed.stdout)["outputs"][0]["values"] == expected.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"char a[] = {{{HEX}}}; char b[] = {{{HEX}}};".encode(), r"2 models \(a, b\)"),
        (b"int8_t weights[] = {1, 2, 3};", r"the C source \(weights\) is a Circle"),
        (b"#pragma once\nextern const char m[];\n", "C source that defines no array"),
        (f"char m[] = {{{HEX[:-20]}".encode(), "truncated: the array m does not end"),
        (f"char m[] = {{{HEX}, 256}};".encode(), "the array m: 256 is no byte"),
        (f"char m[] = {{{HEX} 0x01}};".encode(), "0x01' is no number"),
        (f"char m[] = {{{HEX},\n#if X\n1,\n#endif\n}};".encode(), "#if X.* is no number"),
        (STYLES["xxd"].encode("utf-16"), "UTF-16 text"),
    ],
    ids=range(8),
)
def test_what_is_wrong_is_named(content, message):
    with pytest.raises(ModelError, match=message):
        load_model(content)
