"""The native parsers against plain Python, and every reader against random damage."""

import os
from io import BytesIO

import numpy as np
import pytest
from cloud_files import lzf_literals, pcd, ply
from hypothesis import given, settings, strategies as st
from PIL import Image

from pcl_ga._native import files as native
from pcl_ga.errors import InputError
from pcl_ga.io import read

thorough = settings(max_examples=int(os.environ.get("PCL_GA_FUZZ_EXAMPLES", 100)))


def plain_lzf(packed):
    out, stream = bytearray(), iter(packed)
    try:
        for control in stream:
            length = control >> 5
            if length == 0:
                for _ in range(control + 1):
                    out.append(next(stream))
                continue
            length += 2 + (next(stream) if length == 7 else 0)
            distance = (control & 31) * 256 + next(stream) + 1
            for _ in range(length):
                out.append(out[-distance])
    except StopIteration, IndexError:
        return None
    return bytes(out)


literals = st.binary(min_size=1, max_size=40).map(lzf_literals)
short_repeats = st.tuples(st.integers(1, 6).map(lambda n: n << 5), st.integers(0, 40)).map(bytes)
long_repeats = st.tuples(st.just(7 << 5), st.integers(0, 255), st.integers(0, 40)).map(bytes)


@thorough
@given(st.lists(literals | short_repeats | long_repeats), st.binary(max_size=3))
def test_lzf_matches_a_plain_decoder(steps, junk):
    packed = lzf_literals(bytes(range(40))) + b"".join(steps) + junk
    expected = plain_lzf(packed)
    if expected is None:
        assert all(native.lzf_decompress(packed, size) is None for size in range(0, 600, 7))
    else:
        assert native.lzf_decompress(packed, len(expected)).tobytes() == expected
        assert native.lzf_decompress(packed, len(expected) - 1) is None
        assert native.lzf_decompress(packed, len(expected) + 1) is None


@thorough
@given(st.floats(width=32), st.sampled_from(["{!r}", "{:+.9g}", "{:.8E}", "{:.60f}"]))
def test_numbers_are_read_as_python_reads_them(value, style):
    word = style.format(value)
    np.testing.assert_array_equal(native.parse_rows(word.encode(), 1, 1)[0], [[float(word)]])


def test_numbers_at_the_edges():
    table, _ = native.parse_rows(b"1e999 -1e999 -1e-999 .5 5. -nan(ind) 1.#QNAN Infinity", 1, 8)
    np.testing.assert_array_equal(table[0], [np.inf, -np.inf, 0, 0.5, 5, np.nan, np.nan, np.inf])


@pytest.mark.parametrize("word", [b"+", b"+-1", b"1e", b"0x10", b"1.2.3", b"1_000", b"nano"])
def test_part_of_a_number_is_no_number(word):
    assert len(native.parse_rows(word, 1, 1)[0]) == 0


def encoded(pixels, kind="PNG"):
    Image.fromarray(pixels).save(stream := BytesIO(), kind)
    return stream.getvalue()


SAMPLES = [
    *(("a.pcd", pcd(encoding=kind)) for kind in ("ascii", "binary", "binary_compressed")),
    *(("a.ply", ply(encoding=kind)) for kind in ("ascii", "binary_big_endian")),
    ("a.png", encoded(np.full((2, 3, 3), 90, np.uint8))),
    ("a.png", encoded(np.full((2, 3, 3), 90, np.uint8), "JPEG")),
    ("a_depth.png", encoded(np.full((2, 3), 700, np.uint16))),
]
WORDS = [b"0", b"1", b"2", b"8", b"-1", b"9" * 30, b"nan", b"\n", b" ", b"x", b"rgb", b"_", b"F"]
edits = st.tuples(
    st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4) | st.sampled_from(WORDS)
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample", range(len(SAMPLES)))
@thorough
@given(st.lists(edits, min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused(saved, sample, damage):
    name, content = SAMPLES[sample]
    for place, removed, inserted in damage:
        at = int(place * len(content))
        content = content[:at] + inserted + content[at + removed :]
    for other_name, other_content in SAMPLES[-2:]:
        saved(other_content, other_name)
    try:
        cloud = read(saved(content, name), intrinsics="500,1,1")
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert len(cloud) > 0 and np.isfinite(cloud.points).all()
