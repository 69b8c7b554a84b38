# cython: language_level=3
"""The network's arithmetic: two pools of hashed features, one hidden layer, a score for each class.

A layer's weights are stored in blocks of 64 outputs, as [block][input][64] with the bias as
the last input, so that a block's sums stay in registers.
"""

import cython
from cython.cimports.libc.math import sqrtf
from cython.cimports.ungarble.kernel.structs import (
    HIDDEN,
    MEASURES,
    WIDTH,
    Inputs,
    Network,
    Pool,
)

SHAPE = {"width": WIDTH, "hidden": HIDDEN, "measures": MEASURES}


def add_up(
    network: cython.pointer[cython.const[Network]],
    pool: cython.pointer[cython.const[Pool]],
    pooled: cython.p_float,
) -> cython.void:
    sums = cython.declare("int[WIDTH]")
    i: cython.Py_ssize_t
    k: cython.Py_ssize_t
    for k in range(WIDTH):
        sums[k] = 0
    for i in range(pool.count):
        row: cython.p_const_schar = network.table + (pool.hashes[i] * network.rows >> 32) * WIDTH
        for k in range(WIDTH):
            sums[k] += row[k]
    scale: cython.float = 1 / sqrtf(max(pool.count, 1))
    for k in range(WIDTH):
        pooled[k] = sums[k] * scale


def multiply(
    weights: cython.p_const_float,
    rows: cython.p_Py_ssize_t,
    values: cython.p_float,
    result: cython.p_float,
) -> cython.void:
    """Half a block of a layer, given the inputs that are not zero and their rows, ended by -1."""
    sums = cython.declare("float[32]")
    i: cython.Py_ssize_t = 0
    k: cython.Py_ssize_t
    for k in range(32):
        sums[k] = 0
    while rows[i] >= 0:  # GCC would unroll a counted loop in a way that is four times slower
        row: cython.p_const_float = weights + rows[i] * 64
        value: cython.float = values[i]
        for k in range(32):
            sums[k] += value * row[k]
        i += 1
    for k in range(32):
        result[k] = sums[k]


def layer(
    weights: cython.p_const_float,
    inputs: cython.p_float,
    count: cython.Py_ssize_t,
    result: cython.p_float,
    outputs: cython.int,
    rectify: cython.bint,
) -> cython.void:
    rows = cython.declare("Py_ssize_t[HIDDEN + 2 * WIDTH + MEASURES]")
    values = cython.declare("float[HIDDEN + 2 * WIDTH + MEASURES]")
    used: cython.Py_ssize_t = 0
    i: cython.Py_ssize_t
    for i in range(count):
        rows[used], values[used] = i, inputs[i]
        used += inputs[i] > 0 if rectify else inputs[i] != 0
    rows[used], values[used], rows[used + 1] = count, 1, -1
    for i in range(0, outputs, 32):
        multiply(weights + (i & ~63) * (count + 1) + (i & 63), rows, values, result + i)


def evaluate(
    network: cython.pointer[cython.const[Network]],
    inputs: cython.pointer[cython.const[Inputs]],
    scores: cython.p_float,
) -> cython.void:
    """Fill `scores`, which has room for `network.outputs`."""
    pooled = cython.declare("float[2 * WIDTH + MEASURES]")
    hidden = cython.declare("float[HIDDEN]")
    add_up(network, cython.address(inputs.first), pooled)
    add_up(network, cython.address(inputs.second), pooled + WIDTH)
    i: cython.Py_ssize_t
    for i in range(MEASURES):
        pooled[2 * WIDTH + i] = inputs.measures[i]
    layer(network.hidden, pooled, 2 * WIDTH + MEASURES, hidden, HIDDEN, False)
    layer(network.output, hidden, HIDDEN, scores, network.outputs, True)


def address_of(section: object) -> cython.p_const_uchar:
    """Where a section of the model lies. The caller keeps the section alive."""
    view = cython.declare("const unsigned char[::1]", section)
    return cython.address(view[0])


def attach(
    network: cython.pointer[Network], table: memoryview, hidden: memoryview, output: memoryview
) -> cython.void:
    network.rows = len(table) // WIDTH
    network.outputs = len(output) // (4 * (HIDDEN + 1))
    if len(hidden) != 4 * HIDDEN * (2 * WIDTH + MEASURES + 1) or network.outputs % 64:
        raise ValueError("the model file does not fit this kernel; reinstall ungarble")
    network.table = cython.cast(cython.p_const_schar, address_of(table))
    network.hidden = cython.cast(cython.p_const_float, address_of(hidden))
    network.output = cython.cast(cython.p_const_float, address_of(output))
