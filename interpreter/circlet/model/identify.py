"""Tells Circle from TFLite, and says what a file is when it is neither."""

import re

from circlet.errors import ModelError

FORMATS = {b"CIR0": "circle", b"TFL3": "tflite"}
_TEXT_START = rb"(?:\xef\xbb\xbf)?\s*"
_FOREIGN_FILES = {
    rb"\0+\Z": "filled with zeros, as an unfinished download is",
    _TEXT_START + rb"version https://git-lfs": "a Git LFS pointer; `git lfs pull` gets the model",
    _TEXT_START + rb"<(?i:!doctype html|html|head|body)": "an HTML page, saved in its place",
    _TEXT_START + rb"<[?\w]": "an XML document",
    _TEXT_START + rb'\{\s*"': "a JSON document",
    rb"\xff\xfe[\t-~]\0": "UTF-16 text, as PowerShell's > writes; save a C array as UTF-8",
    rb"\x1f\x8b": "a gzip archive; unpack it first",
    rb"BZh": "a bzip2 archive; unpack it first",
    rb"\xfd7zXZ": "an xz archive; unpack it first",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive; unpack it first",
    rb".{0,4}PK\x03\x04": "a zip archive (as nnpackage, .task, .keras and .pt files are)",
    rb".{257}ustar": "a tar archive; unpack it first",
    rb"\x89HDF": "an HDF5 file, such as a Keras model; convert it first",
    rb"\x08[\x01-\x20][\x12\x1a\x3a]": "a protocol buffer, such as an ONNX model; convert it first",
    rb'.{8}\{"': "a safetensors file",
    rb"GGUF": "a GGUF model",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"RIFF....WAVE": "a sound recording",
}
_HEAD_BYTES = 4096


def identify_format(content: bytes) -> str:
    identifier = content[4:8]
    if identifier in FORMATS:
        return FORMATS[identifier]
    raise ModelError(f"not a Circle or TFLite model: the file is {_describe(content)}")


def foreign_kind(content: bytes) -> str | None:
    for pattern, description in _FOREIGN_FILES.items():
        if re.match(pattern, content[:_HEAD_BYTES], re.DOTALL):
            return description
    return None


def _describe(content: bytes) -> str:
    if not content:
        return "empty"
    if kind := foreign_kind(content):
        return kind
    if re.search(rb"(?m)^(?:#include|extern) ", content[:_HEAD_BYTES]):
        return "C source that defines no array; give the file that does"
    if len(content) < 8:
        return f"truncated: it has {len(content)} bytes, and the header alone takes 8"
    return f"of an unknown kind: bytes 4 to 8 are {content[4:8]!r}, not CIR0 or TFL3"
