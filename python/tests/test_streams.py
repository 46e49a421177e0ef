"""Order on a GPU: side streams and graphs."""

import numpy as np
import pytest
import scipy.sparse
from samples import dominant, general, uniform

import gpumat


def test_torch_on_a_busy_side_stream(kind_named):
    cuda = kind_named("torch-cuda")
    torch, host = cuda.module, general((50,), 40, "float64")
    ready, a = cuda.put(host), cuda.put(np.zeros_like(host))
    gpumat.solve(ready, ready)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(1 << 28)
        a.copy_(ready)
        x, info = gpumat.solve_ex(a, ready)
        a.zero_()
        cuda.check(x, np.broadcast_to(np.eye(40), host.shape))
        assert not info.any()


def test_cupy_on_a_busy_side_stream(kind_named):
    cuda = kind_named("cupy-cuda")
    cupy, host = cuda.module, general((50,), 40, "float64")
    sleep = cupy.RawKernel(
        'extern "C" __global__ void sleep() { for (long long t = clock64(); clock64() - t < 1 << 28;); }', "sleep"
    )
    ready, a = cuda.put(host), cuda.put(np.zeros_like(host))
    gpumat.inv(ready)
    with cupy.cuda.Stream(non_blocking=True):
        sleep((1,), (1,), ())
        a[...] = ready
        cuda.check(gpumat.inv(a), np.linalg.inv(host))


def test_jax_behind_queued_work(kind_named):
    cuda = kind_named("jax-cuda")
    host = general((50,), 16, "float64")

    @cuda.module.jit
    def slowly(a, large):
        return a * ((large @ large @ large).min() > 0)

    large = cuda.put(np.ones((4096, 4096)))
    for sign in 1, -1:  # the second time, nothing is compiled
        cuda.check(2 * gpumat.inv(slowly(cuda.put(sign * host), large)), 2 * np.linalg.inv(sign * host))


def every_form(a, b):
    (lu, pivots), _ = gpumat.lu_factor_ex(a)
    factor, info = gpumat.cholesky_ex(a)
    others = gpumat.cholesky_solve(factor, b), gpumat.lu_solve((lu, pivots), b), gpumat.expm(a), gpumat.slogdet(a)[1]
    return factor, info, gpumat.solve_ex(a, b)[0], gpumat.inv_ex(a)[0], *others


@pytest.mark.parametrize("n", [8, 70, 600])
def test_torch_graph(kind_named, n):
    cuda = kind_named("torch-cuda")
    a, b = cuda.put(dominant((5,), n, "float32")), cuda.put(uniform((n, 1), "float32"))
    every_form(a, b)
    graph = cuda.module.cuda.CUDAGraph()
    with cuda.module.cuda.graph(graph):
        results = every_form(a, b)
    many = cuda.put(general((1100,), 2, "float32"))
    for count in range(1, 1100):  # more shapes than the library keeps, which must not end the graph's plans
        gpumat.inv_ex(many[:count])
    a *= 2
    a[3] *= -1
    graph.replay()
    for got, want in zip(results, every_form(a, b), strict=True):
        np.testing.assert_array_equal(cuda.get(got), cuda.get(want))
    assert results[1].tolist() == [0, 0, 0, 1, 0]


def test_a_first_call_in_a_capture_says_what_to_do(kind_named):
    cuda = kind_named("torch-cuda")
    a = cuda.put(general((7,), 13, "complex64"))
    with cuda.module.cuda.graph(cuda.module.cuda.CUDAGraph()):
        doubled = 2 * a
        with pytest.raises(ValueError, match="once before the capture"):
            gpumat.inv_ex(doubled)


def test_cupy_graph(kind_named):
    cuda = kind_named("cupy-cuda")
    host = general((5,), 6, "float64")
    a = cuda.put(host)
    gpumat.inv(a)
    with cuda.module.cuda.Stream(non_blocking=True) as stream:
        gpumat.inv(a)
        stream.begin_capture()
        inverse, _ = gpumat.inv_ex(a)
        graph = stream.end_capture()
        a *= 2
        graph.launch(stream)
        cuda.check(inverse, np.linalg.inv(2 * host))


def test_sparse_on_a_busy_side_stream(kind_named):
    cuda = kind_named("torch-cuda")
    torch = cuda.module
    host = scipy.sparse.diags_array([-1.0, 2.0], offsets=[-1, 0], shape=(50, 50))
    solvers = [
        make(host, backend="cuda") for make in (gpumat.sparse.Solver, gpumat.sparse.TriangularSolver, gpumat.sparse.ilu)
    ]
    ready = cuda.put(host @ np.ones(50))
    with torch.cuda.stream(torch.cuda.Stream()):
        for solver in solvers * 2:
            b = torch.zeros_like(ready)
            torch.cuda._sleep(1 << 25)
            cuda.check(solver.solve(b.copy_(ready)), np.ones(50), 1e-7)


def test_two_devices_are_refused(kind_named):
    with pytest.raises(ValueError, match="different devices"):
        gpumat.solve(kind_named("torch-cpu").put(np.eye(2)), kind_named("torch-cuda").put(np.ones(2)))
