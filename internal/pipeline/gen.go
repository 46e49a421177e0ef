package pipeline

import (
	"context"

	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/internal/output"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// Generated is what gen is told. It makes Sparse if that is set, and otherwise Count matrices of Dense.
type Generated struct {
	Dense        gen.Dense
	Order, Count int
	Sparse       *gen.Sparse
	Complex      bool
	Precision    string
	Output       string
}

// Generate runs gen.
func Generate(ctx context.Context, g Generated) error {
	outputs, err := output.Open(nil, g.Output)
	if err != nil {
		return err
	}
	defer outputs.Discard()
	write := generate[float64]
	switch single := g.Precision == Single; {
	case single && g.Complex:
		write = generate[complex64]
	case single:
		write = generate[float32]
	case g.Complex:
		write = generate[complex128]
	}
	if err := write(ctx, g, mtx.NewWriter(outputs.Files[0])); err != nil {
		return err
	}
	return outputs.Commit()
}

func generate[T matrix.Scalar](ctx context.Context, g Generated, w *mtx.Writer) error {
	if g.Sparse != nil {
		a, err := gen.BSR[T](ctx, *g.Sparse)
		if err != nil {
			return err
		}
		mtx.WriteBSR(w, a)
		return w.Flush()
	}
	perChunk := min(chunkMatrices, 1+chunkBytes/(1+g.Order*g.Order*scalar.Size[T]()))
	for first := 0; first < g.Count; first += perChunk {
		batch := matrix.NewBatch[T](g.Order, min(perChunk, g.Count-first))
		if err := gen.Fill(ctx, g.Dense, batch, first); err != nil {
			return err
		}
		for i := range batch.Len() {
			mtx.WriteDense(w, batch.At(i))
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return nil
}
