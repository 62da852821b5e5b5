"""Kernels over coarse grids that are laid out across a gallery, so that one instruction serves 256 codes.

A block holds BLOCK codes as planes: plane 8 * cell + bit is that one bit of each of them, and a plane of zeros follows.
Numbers are held the same way, a plane a binary digit, and are added with the gates of a full adder.
"""

from typing import Any

import numpy as np

from venule.runtime.jit import inlined, kernel
from venule.runtime.lanes import EACH_BYTE, WIDTH, load, repeat, store

BLOCK = 8 * WIDTH
GROUP = 32  # planes that are added at once; a list of terms holds whole groups
_DIGITS = 10
MIDDLE = 2 ** (_DIGITS - 1)  # counts start here, so that none goes below zero
_WORDS = WIDTH // 8  # terms count in 64-bit words, which an address can scale by for free


def empty_blocks(count: int, cells: int) -> np.ndarray:
    """[count, planes, WIDTH], with no plane across two cache lines. Memory is only taken as it is written."""
    shape = count, 8 * cells + 1, WIDTH
    memory = np.zeros(np.prod(shape) + WIDTH, np.uint8)
    return memory[-memory.ctypes.data % WIDTH :][: np.prod(shape)].reshape(shape)


@kernel
def lay_out(codes: np.ndarray, blocks: np.ndarray) -> None:
    """Fill blocks from the first cells of each code. A byte is written once, so readers never see a code's bit move."""
    cells = blocks.shape[1] // 8
    columns = np.empty((cells, BLOCK), np.uint8)
    for block in range((len(codes) + BLOCK - 1) // BLOCK):
        columns[:] = 0
        for row in range(min(BLOCK, len(codes) - block * BLOCK)):
            for cell in range(cells):
                columns[cell, row] = codes[block * BLOCK + row, cell]
        for cell in range(cells):
            for bit in range(8):
                plane = repeat(0)
                for part in range(8):  # code WIDTH * part + i goes to bit `part` of byte i
                    cells_of_part = load(columns, cell * BLOCK + part * WIDTH)
                    plane = plane | (((cells_of_part >> bit) & repeat(EACH_BYTE)) << part)
                store(blocks, (block * blocks.shape[1] + 8 * cell + bit) * WIDTH, plane)


@kernel
def choose_terms(grid: np.ndarray, ranked: np.ndarray, shifts: np.ndarray, count: int) -> np.ndarray:
    """[shifts, 2, count]: the planes that meet the grid's first `count` zeros, and ones, inside each shift's overlap.

    `ranked` lists bits as (row, column, bit), best first. Where too few overlap, the plane of zeros makes up the rest.
    """
    rows, columns = grid.shape
    zeros = 8 * rows * columns * _WORDS
    terms = np.full((len(shifts), 2, count), zeros, np.uint16)
    for value in range(2):
        having = ranked[np.array([(grid[row, column] >> bit) & 1 == value for row, column, bit in ranked], np.bool_)]
        for shift in range(len(shifts)):
            (down, across), taken = shifts[shift], 0
            for at in range(len(having)):
                row, column = having[at, 0] + down, having[at, 1] + across
                inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)  # a branch would mispredict
                plane = (8 * (row * columns + column) + having[at, 2]) * _WORDS
                terms[shift, value, taken] = zeros + inside * (plane - zeros)
                taken += inside
                if taken == count:
                    break
    return terms


@kernel
def best_counts(blocks: np.ndarray, terms: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each code, the most at any shift of: the start, plus its ones at terms[1], less its ones at terms[0]."""
    counts = np.empty(len(blocks) * BLOCK, np.int16)
    memory = np.empty((2 * _DIGITS + 2) * WIDTH, np.uint8)
    tally = memory[-np.int64(memory.ctypes.data) % WIDTH :]
    for block in range(len(blocks)):
        _scan_block(blocks[block], terms, starts, tally, tally[_DIGITS * WIDTH :], counts[block * BLOCK :])
    return counts


@inlined
def _scan_block(
    planes: np.ndarray, terms: np.ndarray, starts: np.ndarray, tally: np.ndarray, best: np.ndarray, counts: np.ndarray
) -> None:
    # Reading the block in order first brings it into the cache much sooner than the scattered reads below would.
    seen = repeat(0)
    for at in range(0, planes.size, 2 * WIDTH):
        seen = seen ^ load(planes, at)
    store(best, _DIGITS * WIDTH, seen)

    for digit in range(_DIGITS):
        store(best, digit * WIDTH, repeat(0))
    for shift in range(len(starts)):
        for digit in range(_DIGITS):
            store(tally, digit * WIDTH, repeat(-((starts[shift] >> digit) & 1)))
        for value in range(2):  # adding to a number's complement subtracts from it
            for digit in range(_DIGITS):
                store(tally, digit * WIDTH, load(tally, digit * WIDTH) ^ repeat(-1))
            _count(planes, terms[shift, value], tally)
        _keep_larger(best, tally)

    for part in range(8):
        for byte in range(WIDTH):
            count = 0
            for digit in range(_DIGITS):
                count |= ((best[digit * WIDTH + byte] >> part) & 1) << digit
            counts[part * WIDTH + byte] = count


@inlined
def _keep_larger(best: np.ndarray, other: np.ndarray) -> None:
    larger = repeat(0)
    for digit in range(_DIGITS):  # the highest digit that differs has the last word
        new = load(other, digit * WIDTH)
        larger = larger ^ ((larger ^ new) & (new ^ load(best, digit * WIDTH)))
    for digit in range(_DIGITS):
        old = load(best, digit * WIDTH)
        store(best, digit * WIDTH, old ^ ((old ^ load(other, digit * WIDTH)) & larger))


@inlined
def _count(planes: np.ndarray, terms: np.ndarray, tally: np.ndarray) -> None:
    """Add planes to the tally by Harley and Seal's tree of adders, in which a plane costs five instructions."""
    ones, twos, fours, eights = load(tally, 0), load(tally, WIDTH), load(tally, 2 * WIDTH), load(tally, 3 * WIDTH)
    for group in range(len(terms) // GROUP):
        ones, twos, fours, eights, a = _add_16(planes, terms, GROUP * group, ones, twos, fours, eights)
        ones, twos, fours, eights, b = _add_16(planes, terms, GROUP * group + 16, ones, twos, fours, eights)
        sixteens, carry = _add(a, b, load(tally, 4 * WIDTH))
        store(tally, 4 * WIDTH, sixteens)
        for digit in range(5, _DIGITS):
            old = load(tally, digit * WIDTH)
            store(tally, digit * WIDTH, old ^ carry)
            carry = carry & old
    store(tally, 0, ones)
    store(tally, WIDTH, twos)
    store(tally, 2 * WIDTH, fours)
    store(tally, 3 * WIDTH, eights)


@inlined
def _add_16(planes: np.ndarray, terms: np.ndarray, at: int, ones: Any, twos: Any, fours: Any, eights: Any) -> Any:
    """The four digits with 16 planes added, then the carry."""
    ones, twos, a = _add_4(planes, terms, at, ones, twos)
    ones, twos, b = _add_4(planes, terms, at + 4, ones, twos)
    fours, first = _add(a, b, fours)
    ones, twos, a = _add_4(planes, terms, at + 8, ones, twos)
    ones, twos, b = _add_4(planes, terms, at + 12, ones, twos)
    fours, second = _add(a, b, fours)
    eights, carry = _add(first, second, eights)
    return ones, twos, fours, eights, carry


@inlined
def _add_4(planes: np.ndarray, terms: np.ndarray, at: int, ones: Any, twos: Any) -> Any:
    ones, a = _add(_plane(planes, terms, at), _plane(planes, terms, at + 1), ones)
    ones, b = _add(_plane(planes, terms, at + 2), _plane(planes, terms, at + 3), ones)
    twos, carry = _add(a, b, twos)
    return ones, twos, carry


@inlined
def _plane(planes: np.ndarray, terms: np.ndarray, at: int) -> Any:
    return load(planes, 8 * terms[np.uint64(at)])  # an unsigned index is not checked for counting from the end


@inlined
def _add(a: Any, b: Any, c: Any) -> Any:
    """A full adder's sum and carry."""
    either = a ^ b
    return either ^ c, (a & b) | (either & c)
