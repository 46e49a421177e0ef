"""Times SciPy's spsolve_triangular on the standard systems of bsrsv. It needs gpumat on the path."""

import io
import statistics
import subprocess
import timeit
from functools import partial

import numpy as np
from scipy.io import mmread
from scipy.sparse import bsr_array, tril
from scipy.sparse.linalg import spsolve_triangular

from checks import require

SYSTEMS = {  # the pattern, its -n, and the block size
    "reservoir": ("7-point", 100, 3),
    "cfd": ("7-point", 80, 5),
    "elasticity": ("27-point", 64, 3),
    "plane": ("5-point", 1000, 4),
    "scattered": ("scattered", 10**6, 4),
    "dg": ("7-point", 40, 16),
    "chain": ("chain", 20000, 8),
}

random = np.random.default_rng(1)
for name, (pattern, n, size) in SYSTEMS.items():
    command = f"gpumat gen bsr --pattern {pattern} -n {n} --block-size 1 --seed 0"
    p = mmread(io.BytesIO(subprocess.check_output(command.split())), spmatrix=False).tocsr()
    blocks = random.uniform(-1, 1, (p.nnz, size, size))
    blocks[p.indptr[1:] - 1] += 1.5 * size * np.diff(p.indptr)[:, None, None] * np.eye(size)
    a = tril(bsr_array((blocks, p.indices, p.indptr)).tocsr(), format="csr")
    b = random.uniform(-1, 1, a.shape[0])
    for m in a, a.tocsc():
        require(np.allclose(m @ spsolve_triangular(m, b), b), "the solution is wrong")
        times = timeit.repeat(partial(spsolve_triangular, m, b), number=1, repeat=3)
        print(name, m.format, round(1000 * statistics.median(times)), "ms", flush=True)
