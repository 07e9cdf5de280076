#!/usr/bin/env python3
"""Makes a right bf16 product and a reference called with lda = N instead of K, and has ulpbench judge both.

Usage: wrong_lda.py [MxNxK]    The program is $ULPBENCH, or else ulpbench on the PATH.
"""

import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

PROGRAM = os.environ.get("ULPBENCH", "ulpbench")


def to_bf16(values: Iterable[float]) -> bytes:
    """Rounded to nearest even."""
    words = (int.from_bytes(struct.pack("<f", value), "little") for value in values)
    return b"".join(struct.pack("<H", (word + 0x7FFF + (word >> 16 & 1)) >> 16) for word in words)


def save(path: Path, data: bytes, rows: int, columns: int) -> str:
    path.write_bytes(data)
    return f"{path}:bf16:{rows}x{columns}"


def multiply(a: str, b: str, count: int, scratch: Path) -> bytes:
    """What the tensor cores give, rounded to bf16."""
    command = [PROGRAM, "replay", "gemm", a, b, "--variant", "bf16", "--out", str(scratch)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return to_bf16(struct.unpack(f"<{count}f", scratch.read_bytes()[-4 * count :]))


def main(folder: Path, m: int, n: int, k: int) -> int:
    generator = random.Random(0)
    # With too large an lda, the last rows come from whatever lies after A.
    memory = to_bf16(generator.gauss(0, 1) for _ in range(m * max(n, k) + k))

    def read_a(lda: int) -> bytes:
        return b"".join(memory[2 * row * lda : 2 * (row * lda + k)] for row in range(m))

    a = save(folder / "a.bin", read_a(lda=k), m, k)
    misread = save(folder / "misread.bin", read_a(lda=n), m, k)
    b = save(folder / "b.bin", to_bf16(generator.gauss(0, 1) for _ in range(k * n)), k, n)
    mine = save(folder / "mine.bin", multiply(a, b, m * n, folder / "c.npy"), m, n)
    reference = save(folder / "reference.bin", multiply(misread, b, m * n, folder / "c.npy"), m, n)
    return subprocess.run([PROGRAM, "explain", "gemm", a, b, mine, reference], check=False).returncode


if __name__ == "__main__":
    extents = (sys.argv[1] if len(sys.argv) > 1 else "128x128x64").split("x")
    if len(extents) != 3 or not all(extent.isdigit() for extent in extents):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary), *map(int, extents)))
