import base64 as standard
import itertools
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scaled

from webclpy.samples import base64

RANDOM = np.random.default_rng(0).bytes(scaled(300_000, 3000))
ALPHABET = standard.b64encode(
    bytes.fromhex(
        "00108310518720928b30d38f41149351559761969b71d79f8218a39259a7a29aabb2dbafc31cb3d35db7e39ebbf3dfbf"
    )
)


def wrapped(text, width, ending=b"\n"):
    return b"".join(text[at : at + width] + ending for at in range(0, len(text), width))


def offset_of_error(text, **options):
    with pytest.raises(ValueError, match="offset") as caught:
        base64.decode(text, **options)
    return pickle.loads(pickle.dumps(caught.value)).offset


def test_every_short_length(every_shape):
    for length in range(0, 301, scaled(1, 23)):
        data = RANDOM[:length]
        text = standard.b64encode(data)
        assert bytes(base64.encode(data)) == text
        assert bytes(base64.encode(data, wrap=76)) == standard.encodebytes(data)
        assert (
            bytes(base64.decode(text)) == bytes(base64.decode(text.rstrip(b"=").decode())) == data
        )


@pytest.mark.parametrize("urlsafe", [False, True])
def test_every_byte_in_every_position(urlsafe, every_shape):
    data = bytes(range(256)) * 3 + bytes(np.arange(256, dtype="u1").repeat(scaled(48, 3)))
    text = (standard.urlsafe_b64encode if urlsafe else standard.b64encode)(data)
    assert bytes(base64.encode(data, urlsafe=urlsafe)) == text
    assert bytes(base64.decode(text, urlsafe=urlsafe)) == data

    symbols = ALPHABET[:62] + (b"-_" if urlsafe else b"+/")
    for byte, at in itertools.product(range(0, 256, scaled(1, 15)), range(64, scaled(68, 65))):
        changed = text[:at] + bytes([byte]) + text[at + 1 : 1000]
        if byte in symbols or byte in b" \t\r\n":
            expected = standard.b64decode(changed + b"=", symbols[62:])
            assert bytes(base64.decode(changed, urlsafe=urlsafe)) == expected
        elif byte != ord("="):
            assert offset_of_error(changed, urlsafe=urlsafe) == at


@pytest.mark.parametrize("width", [1, 3, 4, 16, 17, 60, 63, 64, 65, 76, 5001, 10**20])
def test_any_wrapping(width, every_shape):
    text = standard.b64encode(RANDOM[:-1])
    assert bytes(base64.encode(RANDOM[:-1], wrap=width)) == wrapped(text, width)
    for ending in b"\n", b"\r\n", b" \t\r\n":
        assert bytes(base64.decode(wrapped(text, width, ending))) == RANDOM[:-1]


@given(
    st.integers(0, len(RANDOM)),
    st.lists(st.tuples(st.floats(0, 1), st.integers(1, 700)), max_size=5),
)
def test_white_space_anywhere(length, gaps):
    text = bytearray(standard.b64encode(RANDOM[:length]))
    for place, size in gaps:
        at = int(place * len(text))
        text[at:at] = b" " * size
    assert bytes(base64.decode(text)) == RANDOM[:length]


@given(st.integers(0, 99), st.integers(1, 200), st.sampled_from([b"\n", b"\r\n", b"\n \t"]))
def test_lines_of_random_lengths(seed, longest, ending):
    text, rng = standard.b64encode(RANDOM[: len(RANDOM) // 10]), np.random.default_rng(seed)
    cuts = [0, *rng.integers(1, longest + 1, 2 * len(text) // longest).cumsum(), None]
    text = ending.join(text[start:stop] for start, stop in itertools.pairwise(cuts))
    assert bytes(base64.decode(text)) == RANDOM[: len(RANDOM) // 10]
    at = rng.integers(len(text))
    assert offset_of_error(text[:at] + b"\f" + text[at:]) == at


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_line_break_that_has_moved(source, target):
    """The text's length still suits its first lines."""
    text = bytearray(standard.encodebytes(RANDOM))
    del text[text.index(b"\n", int(source * (len(text) - 1)))]
    text.insert(int(target * len(text)), ord("\n"))
    assert bytes(base64.decode(text)) == RANDOM


@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("QQ=", 2),
        ("QUJDQ", 4),
        ("QUJDQ \n", 4),
        ("Q===", 0),
        ("QQ==QQ==", 4),
        ("QQ= =\n Q", 7),
        ("QQ===", 4),
        ("QUI==", 4),
        ("QUJD=", 4),
        ("=", 0),
        ("QU\N{EURO SIGN}D", 2),
        ("QUJD\0", 4),
        ("QUJD\f", 4),
    ],
)
def test_errors_give_the_first_bad_offset(text, offset):
    assert offset_of_error(text) == offset


def test_the_first_of_two_errors_is_reported(every_shape):
    for text in standard.b64encode(RANDOM), standard.encodebytes(RANDOM):
        text = bytearray(text)
        text[len(text) // 3] = text[-9] = ord("*")
        assert offset_of_error(text) == len(text) // 3


@given(st.text("QU= \n*", max_size=12), st.integers(0, 12))
def test_a_text_is_accepted_exactly_if_it_is_valid_however_it_is_cut(text, cut):
    bare = re.sub(r"\s", "", text)
    decoder = base64.Decoder()
    if re.fullmatch(r"(\w{4})*(\w\w(==)?|\w{3}=?)?", bare):
        assert b"".join(map(decoder.feed, [text[:cut], text[cut:]])) == standard.b64decode(
            bare + "=="
        )
        decoder.finish()
    else:
        with pytest.raises(base64.DecodeError) as caught:
            decoder.feed(text[:cut]), decoder.feed(text[cut:]), decoder.finish()
        assert caught.value.offset == offset_of_error(text)


@pytest.mark.parametrize("wrap", [0, 1, 75])
def test_pieces_past_the_largest_allocation(wrap, every_shape, pretend):
    pretend(piece_bytes=1001)
    data = RANDOM[:2999]
    text = wrapped(standard.b64encode(data), wrap) if wrap else standard.b64encode(data)
    assert bytes(base64.encode(data, wrap=wrap)) == text
    assert bytes(base64.decode(text[:50] + b" " * 3000 + text[50:])) == data
    assert offset_of_error(text[:2500] + b"!") == 2500


def test_out(every_shape):
    data, text = RANDOM[:1000], standard.encodebytes(RANDOM[:1000])
    for function, source, expected in (
        (base64.decode, text, data),
        (base64.encode, data, standard.b64encode(data)),
    ):
        out = bytearray(b"?" * (len(expected) + 99))
        assert bytes(function(source, out=memoryview(out)[1:])) == expected
        assert out == b"?" + expected + b"?" * 98
        assert bytes(function(source, out=np.empty(len(expected), "u1"))) == expected
        for unfit in bytearray(len(expected) - 1), bytes(9999), np.empty(9999, "f4"):
            with pytest.raises(ValueError, match="out "):
                function(source, out=unfit)
    assert bytes(base64.decode(shared := bytearray(text), out=shared)) == data


def test_any_buffer_is_its_bytes():
    array = np.arange(12, dtype="i2").reshape(3, 4).T
    assert bytes(base64.encode(array)) == standard.b64encode(array.tobytes())
    with pytest.raises(TypeError):
        base64.encode("text")
    with pytest.raises(ValueError, match="wrap"):
        base64.encode(b"", wrap=-1)


@given(
    st.lists(st.binary(max_size=5), max_size=5),
    st.sampled_from([b"", b"\r\n"]),
    st.integers(0, 40),
    st.integers(0, 9),
)
def test_joined_texts_cut_anywhere(messages, gap, cut, length):
    text, decoder = gap.join(map(standard.b64encode, messages)), base64.Decoder()
    parts = text[:cut], text[cut : cut + length], text[cut + length :]
    assert b"".join(map(decoder.feed_joined, parts)) == b"".join(messages)
    decoder.finish()


@pytest.mark.parametrize(
    ("text", "offset"), [(b"QQ==QQ=Q", 7), (b"QQ== ====", 5), (b"QQ==Q!==", 5)]
)
def test_errors_in_joined_texts(text, offset):
    with pytest.raises(base64.DecodeError) as caught:
        base64.Decoder().feed_joined(text)
    assert caught.value.offset == offset


@pytest.mark.parametrize("wrap", [32, 36, 64, 68, 128, 200, 5000])
def test_lines_of_whole_quads(wrap):
    data = np.random.default_rng(wrap).bytes(scaled(20_001, 700))
    plain, encoder = standard.b64encode(data), base64.Encoder(wrap=wrap)
    lines = b"".join(plain[at : at + wrap] + b"\n" for at in range(0, len(plain), wrap))
    assert bytes(encoder.feed(data[:100])) + bytes(encoder.feed(data[100:], is_last=True)) == lines
