package cpu

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/backend/internal/triangle"
	"github.com/gpumat/gpumat/internal/parallel"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) Analyze(ctx context.Context, a matrix.AnyBSR, opts backend.TriangularOptions) (backend.TriangularSolver, backend.Timings, error) {
	if err := check.Analyze(a, opts); err != nil {
		return nil, backend.Timings{}, err
	}
	switch a := a.(type) {
	case *matrix.BSR[float32]:
		return analyze(ctx, d, a, opts)
	case *matrix.BSR[float64]:
		return analyze(ctx, d, a, opts)
	case *matrix.BSR[complex64]:
		return analyze(ctx, d, a, opts)
	case *matrix.BSR[complex128]:
		return analyze(ctx, d, a, opts)
	}
	return nil, backend.Timings{}, check.Unsupported("Analyze", a)
}

// solver holds op(T), with each block row's off-diagonal blocks side by side.
type solver[T matrix.Scalar] struct {
	diagonalFactors[T]
	graph             *triangle.Graph
	blocks            []T // one for each link
	byLevel, levelEnd []int32
	threads           int
	opts              backend.TriangularOptions
	pattern           check.Fingerprint

	mu       sync.RWMutex // guards the values and unusable
	unusable error        // why Solve cannot run
}

func analyze[T matrix.Scalar](ctx context.Context, d device, a *matrix.BSR[T], opts backend.TriangularOptions) (backend.TriangularSolver, backend.Timings, error) {
	start := time.Now()
	g := triangle.NewGraph(a.Pattern, opts)
	s := &solver[T]{
		diagonalFactors: newDiagonalFactors[T](a.Pattern, opts),
		graph:           g,
		blocks:          make([]T, len(g.Links)*a.BlockSize*a.BlockSize),
		threads:         d.threads,
		opts:            opts,
		pattern:         check.FingerprintOf(a.Pattern),
	}
	if err := s.load(ctx, a); err != nil {
		return nil, backend.Timings{Analysis: time.Since(start)}, err
	}
	if threadsFor(d.threads, len(s.blocks)) > 1 {
		s.byLevel, s.levelEnd = g.Levels()
		s.levelEnd = s.levelEnd[1:]
	}
	return s, backend.Timings{Analysis: time.Since(start)}, nil
}

// load copies a's values, and factors the diagonal blocks.
func (s *solver[T]) load(ctx context.Context, a *matrix.BSR[T]) error {
	g, area := s.graph, s.size*s.size
	bad := make([]bool, g.Rows()+1)
	bad[g.Rows()] = true
	err := parallel.For(ctx, threadsFor(s.threads, len(a.Values)), g.Rows(), func(from, to int) {
		for row := from; row < to; row++ {
			for e := int(g.Start[row]); e < int(g.Start[row+1]); e++ {
				copyOp(s.blocks[e*area:], a.Block(int(g.Links[e].Block)), s.opts.Trans)
			}
			if s.sweeps.Any() {
				if k := g.Diagonal[row]; k >= 0 {
					copyOp(s.block(row).Data, a.Block(int(k)), s.opts.Trans)
				}
				bad[row] = !s.factor(row, s.opts.UnitDiag)
			}
		}
	})
	if err != nil {
		return err
	}
	return g.Singular(slices.Index(bad, true), s.opts)
}

func (s *solver[T]) Update(ctx context.Context, values matrix.AnyBSR) (backend.Timings, error) {
	a, err := check.Update[T](s.pattern, values)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return backend.Timings{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.unusable, backend.ErrClosed) {
		return backend.Timings{}, s.unusable
	}
	start := time.Now()
	s.unusable = s.load(ctx, a)
	return backend.Timings{Analysis: time.Since(start)}, s.unusable
}

// copyOp copies op(block) to the start of dst.
func copyOp[T matrix.Scalar](dst []T, block matrix.Dense[T], op backend.Trans) {
	block.Data = dst[:copy(dst, block.Data)]
	if op != backend.NoTrans {
		transpose(block)
	}
	if op == backend.ConjTranspose {
		for e, x := range block.Data {
			block.Data[e] = scalar.Conj(x)
		}
	}
}

func (s *solver[T]) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unusable = backend.ErrClosed
	return nil
}

func (s *solver[T]) Solve(ctx context.Context, alpha complex128, rhs matrix.AnyDense, opts backend.SolveOptions) (backend.Timings, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.unusable != nil {
		return backend.Timings{}, s.unusable
	}
	x, err := check.Solve[T](s.order, alpha, rhs)
	if err != nil {
		return backend.Timings{}, err
	}
	// Threads take whole columns, unless those are few and the levels are wide enough to share.
	threadsEach := 1
	if len(s.levelEnd) > 0 && x.Cols > 0 {
		threadsEach = threadsFor(s.threads/x.Cols, 4*len(s.blocks)/len(s.levelEnd))
	}
	return measure([][]T{x.Data}, opts.Repeat, func() error {
		return parallel.For(ctx, s.threads, x.Cols, func(from, to int) {
			for j := from; j < to; j++ {
				s.solveColumn(ctx, threadsEach, scalar.From[T](alpha), x.Col(j))
			}
		})
	})
}

func (s *solver[T]) solveColumn(ctx context.Context, threads int, alpha T, x []T) {
	if threads == 1 {
		sum := make([]T, s.size)
		for step := range s.graph.Rows() {
			s.solveRow(s.graph.RowAt(step), alpha, x, sum)
		}
		return
	}
	first := int32(0)
	for _, end := range s.levelEnd {
		rows := s.byLevel[first:end]
		// Solve reports a cancelled loop by returning ctx's error.
		_ = parallel.For(ctx, threads, len(rows), func(from, to int) {
			sum := make([]T, s.size)
			for _, row := range rows[from:to] {
				s.solveRow(int(row), alpha, x, sum)
			}
		})
		first = end
	}
}

// solveRow turns one block row of b, in x, into its unknowns. sum is scratch space.
func (s *solver[T]) solveRow(row int, alpha T, x, sum []T) {
	part := func(row int) []T { return x[row*s.size:][:s.height(row)] }
	unknowns := part(row)
	sum = sum[:len(unknowns)]
	for i, b := range unknowns {
		sum[i] = s.mul(alpha, b)
	}
	blocks := s.blocks[int(s.graph.Start[row])*s.size*s.size:]
	for e, link := range s.graph.LinksOf(row) {
		s.subMul(sum, blocks[e*s.size*s.size:], s.size, part(int(link.Row)))
	}
	s.solve(row, unknowns, sum)
}
