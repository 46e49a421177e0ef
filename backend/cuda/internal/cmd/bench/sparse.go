//go:build cgo && linux

package main

import (
	"errors"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/cuda/internal/peer"
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

var systems = []struct {
	name string
	gen.Sparse
}{
	{"reservoir", gen.Sparse{Pattern: "7-point", Size: 100, BlockSize: 3}},
	{"cfd", gen.Sparse{Pattern: "7-point", Size: 80, BlockSize: 5}},
	{"elasticity", gen.Sparse{Pattern: "27-point", Size: 64, BlockSize: 3}},
	{"plane", gen.Sparse{Pattern: "5-point", Size: 1000, BlockSize: 4}},
	{"scattered", gen.Sparse{Pattern: "scattered", Size: 1_000_000, BlockSize: 4}},
	{"dg", gen.Sparse{Pattern: "7-point", Size: 40, BlockSize: 16}},
	{"chain", gen.Sparse{Pattern: "chain", Size: 20_000, BlockSize: 8}},
}

// plain has the meaning of the diagonal blocks that cuSPARSE has.
var plain = backend.TriangularOptions{DiagBlocks: backend.TriangularBlocks}

// sparseCases measures each system against cuSPARSE, and its other forms against the plain one.
func sparseCases() (cases []benchCase) {
	for _, s := range systems {
		add := func(suffix string, contenders func(*bench) []contender) {
			cases = append(cases, benchCase{"bsrsv/" + s.name + suffix, func(b *bench) (result, error) {
				all := contenders(b)
				return b.race(size{}, all[0], all[1:]...)
			}})
		}
		add("", func(b *bench) []contender {
			y := newSystem(b, s.Sparse, plain, 1)
			return []contender{y.ours("gpumat"), y.bsrsv2("cuSPARSE bsrsv2", false), y.bsrsv2("cuSPARSE bsrsv2, levels", true), y.spsv()}
		})
		add("/16-columns", func(b *bench) []contender {
			y := newSystem(b, s.Sparse, plain, 16)
			return []contender{y.ours("gpumat"), y.bsrsv2("cuSPARSE bsrsm2", false), y.bsrsv2("cuSPARSE bsrsm2, levels", true)}
		})
		for _, form := range []struct {
			suffix string
			opts   backend.TriangularOptions
		}{
			{"/dense", backend.TriangularOptions{}},
			{"/upper", backend.TriangularOptions{DiagBlocks: backend.TriangularBlocks, Uplo: backend.Upper}},
			{"/transposed", backend.TriangularOptions{DiagBlocks: backend.TriangularBlocks, Trans: backend.Transpose}},
		} {
			add(form.suffix, func(b *bench) []contender {
				return []contender{newSystem(b, s.Sparse, form.opts, 1).ours("gpumat"), {"gpumat, plain", func() (backend.Timings, float64, error) {
					return newSystem(b, s.Sparse, plain, 1).ours("").run() // made only if rivals are wanted
				}}}
			})
		}
	}
	return cases
}

// system is one triangular solve, and its check.
type system struct {
	*bench
	a     *matrix.BSR[float64]
	opts  backend.TriangularOptions
	b     matrix.Dense[float64]
	check *verify.Triangle[float64]
	err   error // from making it
}

func newSystem(b *bench, spec gen.Sparse, opts backend.TriangularOptions, columns int) system {
	spec.Upper = opts.Uplo == backend.Upper
	a, err := gen.BSR[float64](b.ctx, spec)
	if err != nil {
		return system{err: err}
	}
	rhs := matrix.NewDense[float64](a.Order, columns)
	gen.Uniform(rhs.Data, 1)
	return system{b, a, opts, rhs, verify.NewTriangle(a.Order, a.BlockSize, a.Entries(), opts), nil}
}

func (s system) contender(routine string, solve func(x matrix.Dense[float64]) (backend.Timings, error)) contender {
	return contender{routine, func() (backend.Timings, float64, error) {
		if s.err != nil {
			return backend.Timings{}, 0, s.err
		}
		x := s.b.Clone()
		timings, err := solve(x)
		return timings, s.check.Solve(1, s.b, x).Ratio, err
	}}
}

func (s system) ours(routine string) contender {
	return s.contender(routine, func(x matrix.Dense[float64]) (backend.Timings, error) {
		solver, timings, err := s.bench.ours.Analyze(s.ctx, s.a, s.opts)
		if err != nil {
			return timings, err
		}
		solve, err := solver.Solve(s.ctx, 1, x, backend.SolveOptions{Repeat: s.repeat})
		timings.Add(solve)
		return timings, errors.Join(err, solver.Close())
	})
}

func (s system) bsrsv2(routine string, levels bool) contender {
	return s.contender(routine, func(x matrix.Dense[float64]) (backend.Timings, error) {
		return s.peers.Do(s.ctx, func(j *gpu.Job) { peer.Bsrsv2(j, s.a, s.opts, 1, x, levels, s.repeat) })
	})
}

func (s system) spsv() contender {
	return s.contender("cuSPARSE SpSV", func(x matrix.Dense[float64]) (backend.Timings, error) {
		return s.peers.Do(s.ctx, func(j *gpu.Job) { peer.SpSV(j, s.a, s.opts, x, s.repeat) })
	})
}
