package pipeline

import (
	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/choose"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// One call of the backend works on up to this many bytes and results, unless one result is larger.
// They are variables so that tests can put a boundary anywhere.
var (
	chunkBytes    = 32 << 20
	chunkMatrices = 1 << 16
)

// operation is what a batched command does to matrices of one number type.
type operation[T matrix.Scalar] interface {
	// Inspect may refuse an input, or warn about it.
	Inspect(at origin, a matrix.Dense[T]) error
	// Cost is for one result of order n with r right-hand sides.
	Cost(n, r float64) cost
	// Solve computes the chunk's results for its current shifts.
	Solve(be backend.Backend, c *chunk[T]) (backend.Result, error)
	// Conclude reports on a result and makes it ready to be written.
	Conclude(r result[T])
	// Check returns the verification ratio. It is called concurrently.
	Check(w *verify.Workspace, r result[T]) float64
	// Span is the part of a square result that is not zero.
	Span(j, n int) (from, to int)
}

// cost is what results need.
type cost struct {
	multiplyAdds float64
	held         float64 // elements in the backend's memory
	returned     float64 // elements that come back from it
}

// feeder gathers matrices into chunks, and takes each through the backend to the output.
type feeder[T matrix.Scalar] struct {
	*stream
	op    operation[T]
	chunk chunk[T]
	cost  cost // of the chunk, for one shift
}

func newFeeder[T matrix.Scalar](s *stream, op operation[T]) sink {
	return &feeder[T]{stream: s, op: op, chunk: chunk[T]{solves: s.RHS != "", allShifts: len(s.shifts)}}
}

// document is one document of the batch, with what belongs to it.
type document[T matrix.Scalar] struct {
	matrices, sides source[T]
	cols            int // of each right-hand side
	results         *target[T]
}

func (f *feeder[T]) openDocument(in *input, l layout, first origin) (d document[T], err error) {
	defer clock(&f.spent.read)()
	results := l
	if f.rhs != nil {
		if d.sides, d.cols, err = readSides[T](f.run, f.rhs, l, first); err != nil {
			return d, err
		}
		results = l.withSides(d.cols)
	}
	if d.results, err = newTarget[T](in, results, f.each(), f.op.Span); err == nil {
		d.matrices, err = newSource[T](f.run, in, l)
	}
	return d, err
}

func (f *feeder[T]) add(in *input, l layout, at origin) error {
	d, err := f.openDocument(in, l, at)
	if err != nil {
		return err
	}
	if l.count == 0 { // no result will write its header
		if err := f.flush(); err != nil {
			return err
		}
		d.results.begin(f.results)
		return f.results.Flush()
	}
	for i := range l.count {
		n, _, _, _ := l.piece(i)
		more := f.op.Cost(float64(n), float64(d.cols))
		// A full chunk waits for more to arrive, so the end of its last document has been checked.
		if d.cols != f.chunk.cols || !f.fits(n, more) {
			if err := f.flush(); err != nil {
				return err
			}
		}
		f.cost = cost{f.cost.multiplyAdds + more.multiplyAdds, f.cost.held + more.held, f.cost.returned + more.returned}
		if err := f.read(d, i, n, at); err != nil {
			return err
		}
		at.index++
	}
	return nil
}

// shiftsPerCall returns how many shifts one call may apply to matrices whose results for one shift
// hold so many elements.
func shiftsPerCall[T matrix.Scalar](matrices int, held float64) int {
	return min(chunkMatrices/matrices, int(float64(chunkBytes/scalar.Size[T]())/max(1, held)))
}

// fits reports whether one call could still do the whole chunk, with one more matrix of order n.
func (f *feeder[T]) fits(n int, more cost) bool {
	return (len(f.chunk.values)+n*n)*scalar.Size[T]() <= chunkBytes &&
		shiftsPerCall[T](len(f.chunk.members)+1, f.cost.held+more.held) >= f.each()
}

// read adds a document's matrix i to the chunk, whose memory grows only as the text is read.
func (f *feeder[T]) read(d document[T], i, n int, at origin) (err error) {
	defer clock(&f.spent.read)()
	c := &f.chunk
	m := member[T]{at: at, order: n, offset: len(c.values), top: c.rows, results: d.results}
	c.members, c.rows, c.cols = append(c.members, m), c.rows+n, d.cols
	if c.values, err = d.matrices(c.values, i); err == nil && d.sides != nil {
		c.sides, err = d.sides(c.sides, i)
	}
	if err == nil && f.swaps != nil {
		c.pivots, err = appendPivots(c.pivots, f.swaps, n, at)
	}
	if err != nil {
		return err
	}
	return f.op.Inspect(at, c.matrix(&m))
}

// flush empties the chunk. Only a chunk of one matrix can need more than one call.
func (f *feeder[T]) flush() error {
	c := &f.chunk
	if len(c.members) == 0 {
		return nil
	}
	step := max(1, shiftsPerCall[T](len(c.members), f.cost.held))
	for c.firstShift = 0; c.firstShift < f.each(); c.firstShift += step {
		c.shifts = f.shifts[c.firstShift:min(c.firstShift+step, len(f.shifts))]
		if err := f.call(c); err != nil {
			return err
		}
	}
	c.reset()
	f.cost = cost{}
	return nil
}

// call solves, verifies and writes the results for the chunk's current shifts.
func (f *feeder[T]) call(c *chunk[T]) (err error) {
	each := float64(c.each())
	be := f.chooser.For(choose.Work{
		MultiplyAdds: f.multiplyAdds(each*f.cost.multiplyAdds, scalar.IsComplex[T]()),
		Bytes:        (len(c.values) + len(c.sides) + int(each*f.cost.returned)) * scalar.Size[T]() / 2,
	})
	if c.outcome, err = f.op.Solve(be, c); err != nil {
		return err
	}
	f.timings.Add(c.outcome.Timings)
	f.record(c.outcome.Info...)
	c.splitSolutions()
	for i := range c.len() {
		r := c.result(i)
		f.op.Conclude(r)
		if r.info() == 0 && !scalar.AllFinite(r.output().Data) {
			f.Console.Warnf("%v: the result holds NaN or infinities, which spread from the input or arose by overflow", r.origin())
		}
	}
	if f.Verify {
		if err := f.verify(c); err != nil {
			return err
		}
	}
	return f.write(c)
}

func (f *feeder[T]) verify(c *chunk[T]) error {
	defer clock(&f.spent.verify)()
	worst, err := verify.Each(f.ctx, f.Threads, c.len(), func(w *verify.Workspace, i int) float64 {
		if r := c.result(i); r.info() == 0 {
			return f.op.Check(w, r)
		}
		return 0
	})
	if err == nil {
		f.verified(c.result(worst.Index).origin(), worst.Ratio)
	}
	return err
}

func (f *feeder[T]) write(c *chunk[T]) error {
	defer clock(&f.spent.write)()
	for i := range c.len() {
		r := c.result(i)
		r.results.write(f.results, r.output())
		if f.pivots != nil {
			mtx.WriteIntegers(f.pivots, r.pivots())
		}
	}
	if err := f.results.Flush(); err != nil || f.pivots == nil {
		return err
	}
	return f.pivots.Flush()
}
