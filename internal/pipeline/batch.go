package pipeline

import (
	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/choose"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// A chunk goes to the backend once it holds this many bytes, or this many matrices.
// They are variables so that tests can put a boundary anywhere.
var (
	chunkBytes    = 32 << 20
	chunkMatrices = 1 << 16
)

// operation is what a batched command does to matrices of one number type.
type operation[T matrix.Scalar] interface {
	// Inspect may refuse an input, or warn about it.
	Inspect(at origin, a matrix.Dense[T]) error
	// Cost returns the multiply-adds for one matrix, over n³.
	Cost() float64
	Solve(be backend.Backend, a *matrix.Batch[T]) (backend.Result, error)
	// Conclude reports on a result and makes it ready to be written.
	Conclude(at origin, a, result matrix.Dense[T], info int)
	// Check returns the verification ratio.
	Check(w *verify.Workspace, a, result matrix.Dense[T]) float64
}

// sink takes documents of one number type.
type sink interface {
	add(*input) error
	flush() error
}

// streamBatches sends each document to the sink for its field. Results stay in input order, because
// a change of sink ends the chunk.
func (r *run) streamBatches(forReal, forComplex sink) error {
	current := forReal
	err := r.eachDocument(func(in *input) error {
		next := forReal
		if in.header.Field == mtx.Complex {
			next = forComplex
		}
		if next != current {
			if err := current.flush(); err != nil {
				return err
			}
			current = next
		}
		return current.add(in)
	})
	if err != nil {
		return err
	}
	return current.flush()
}

// chunk gathers matrices for one call of the backend.
type chunk[T matrix.Scalar] struct {
	*run
	op      operation[T]
	stacked bool

	inputs, outputs matrix.Batch[T]
	parts           []part[T]
	scratch         []T
}

// part is the matrices [from, to) of a document.
type part[T matrix.Scalar] struct {
	*document[T]
	from, to int
}

func newChunk[T matrix.Scalar](r *run, op operation[T], stacked bool) sink {
	return &chunk[T]{run: r, op: op, stacked: stacked}
}

func (c *chunk[T]) add(in *input) error {
	stop := clock(&c.spent.read)
	d, err := newDocument[T](in, len(c.info)+c.inputs.Len(), c.stacked)
	stop()
	for from := 0; err == nil; {
		// A full chunk waits for more to arrive, so the end of its last document has been checked.
		if c.full() {
			if err := c.flush(); err != nil {
				return err
			}
		}
		if from, err = c.fill(in, d, from); from == d.count {
			break
		}
	}
	return err
}

func (c *chunk[T]) full() bool {
	return len(c.inputs.Data())*scalar.Size[T]() >= chunkBytes || max(c.inputs.Len(), len(c.parts)) >= chunkMatrices
}

// fill reads a document's matrices until the chunk is full, and returns the first that it left.
func (c *chunk[T]) fill(in *input, d *document[T], from int) (to int, err error) {
	defer clock(&c.spent.read)()
	for to = from; to < d.count && !c.full(); to++ {
		// Reading comes before Append, so that a size line alone cannot claim memory.
		if c.scratch, err = d.read(in, to, c.scratch[:0]); err != nil {
			return to, err
		}
		a := c.inputs.Append(d.order)
		copy(a.Data, c.scratch)
		if err := c.op.Inspect(d.origin(to), a); err != nil {
			return to, err
		}
	}
	c.parts = append(c.parts, part[T]{d, from, to})
	return to, nil
}

// flush solves, verifies and writes the chunk, and empties it.
func (c *chunk[T]) flush() error {
	if len(c.parts) == 0 {
		return nil
	}
	cubes := 0.0
	c.outputs.Reset()
	for i := range c.inputs.Len() {
		a := c.inputs.At(i)
		copy(c.outputs.Append(a.Rows).Data, a.Data)
		cubes += float64(a.Rows * len(a.Data))
	}
	be := c.chooser.For(choose.Work{
		MultiplyAdds: c.multiplyAdds(cubes*c.op.Cost(), scalar.IsComplex[T]()),
		Bytes:        len(c.inputs.Data()) * scalar.Size[T](),
	})
	result, err := c.op.Solve(be, &c.outputs)
	if err != nil {
		return err
	}
	c.timings.Add(result.Timings)

	base := len(c.info) // the run's index of the chunk's first matrix
	c.info = append(c.info, result.Info...)
	origins := make([]origin, 0, len(result.Info))
	for _, p := range c.parts {
		for i := p.from; i < p.to; i++ {
			origins = append(origins, p.origin(i))
		}
	}
	for i, at := range origins {
		c.op.Conclude(at, c.inputs.At(i), c.outputs.At(i), int(result.Info[i]))
	}
	if c.Verify && len(origins) > 0 {
		stop := clock(&c.spent.verify)
		worst, err := verify.Batch(c.ctx, c.Threads, &c.inputs, &c.outputs, result.Info, c.op.Check)
		stop()
		if err != nil {
			return err
		}
		c.verified(origins[worst.Index], worst.Ratio)
	}

	defer clock(&c.spent.write)()
	for _, p := range c.parts {
		p.write(c.results, p.from, p.to, func(i int) matrix.Dense[T] { return c.outputs.At(p.first.index + i - base) })
	}
	c.inputs.Reset()
	c.parts = nil
	return c.results.Flush()
}
