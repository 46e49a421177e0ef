// Package conformance is the test suite that every backend must pass.
//
// Its oracles are independent of the backends: worked answers, residuals, gonum's LAPACK, and
// results recorded from cuSPARSE. Two variables change what runs:
//
//	GPUMAT_REQUIRE_CUDA=1   fail, rather than skip, without a GPU
//	GPUMAT_TEST_HUGE=1      add a batch of more than 2³¹ elements, which needs 9 GiB on host and device
//
// With -short there are few matrices, for the sanitizer. A test that reaches kernels of its own has
// EveryOrder, EveryBlockSize or Failures in its name, since racecheck runs only those.
package conformance
