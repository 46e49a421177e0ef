package inspect

import (
	"cmp"
	"slices"

	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/internal/format/batchio"
	"github.com/gpumat/gpumat/internal/numeric/structure"
	"github.com/gpumat/gpumat/matrix"
)

const (
	memoryUse, memoryHint = "inspecting", "run with more memory"
	// chunkElements is how many are read at once, if the pieces are small.
	chunkElements = 1 << 16
	// bandColumns is how many of a dense piece are listed together.
	bandColumns = 128
)

// layoutOf cuts a document into square pieces if it can. A vector is not taken for a stack.
func layoutOf(h *batchio.Header) batchio.Layout {
	switch short, long := min(h.Rows, h.Cols), max(h.Rows, h.Cols); {
	case h.Dimensions() > 2:
		return batchio.Deepened(h.Leading(), h.Rows, h.Cols)
	case short == long || short < 2 || long%short != 0:
		return batchio.Whole(h.Rows, h.Cols)
	case h.Rows > h.Cols:
		return batchio.Stack(batchio.Tall, long/short, short, short)
	default:
		return batchio.Stack(batchio.Wide, long/short, short, short)
	}
}

// corner returns where piece i starts in its matrix.
func corner(l batchio.Layout, i int) (top, left int) {
	switch l.Form {
	case batchio.Tall:
		return i * l.Order, 0
	case batchio.Wide:
		return 0, i * l.Cols
	}
	return 0, 0
}

// pieces reads the pieces of documents as sorted entries, and reuses its memory.
type pieces[T matrix.Scalar] struct {
	source  batchio.Source[T]
	values  []T
	entries []matrix.Entry[T]
	next    []int // for each row, where its next entry goes
}

// each visits the pieces of the current document, but may leave out those that have no entries.
func (p *pieces[T]) each(in *batchio.Input, l batchio.Layout, visit func(i int, c matrix.COO[T])) error {
	if in.Header.Coordinate {
		return eachSparse(in, l, visit)
	}
	elements := l.Order * l.Cols
	if elements == 0 || l.Count == 0 {
		return nil
	}
	most := max(1, chunkElements/elements)
	need := batchio.OpenNeed[T](in, l) + float64(most)*(batchio.Bytes[T](l.Order, l.Cols)+batchio.ScratchNeed[T](in, l))
	need += batchio.Bytes[float64](l.Order, 1) // p.next
	if err := in.Afford(need, memoryUse, memoryHint); err != nil {
		return err
	}
	defer p.source.Drop()
	err := p.source.Open(in, l)
	for i := 0; i < l.Count && err == nil; {
		var count int
		p.values, count, err = p.source.Append(p.values[:0], min(most, l.Count-i))
		for k := 0; k < count && err == nil; k, i = k+1, i+1 {
			if err = p.list(in, matrix.Dense[T]{Rows: l.Order, Cols: l.Cols, Data: p.values[k*elements:][:elements]}); err == nil {
				visit(i, matrix.COO[T]{Rows: l.Order, Cols: l.Cols, Entries: p.entries})
			}
		}
	}
	return err
}

// list sets p.entries to the nonzeros, row by row. It gives back the memory of a large d as it goes.
func (p *pieces[T]) list(in *batchio.Input, d matrix.Dense[T]) error {
	p.next = slice.Resized(p.next, d.Rows+1)
	next := p.next
	clear(next)
	for j := range d.Cols {
		for i, x := range d.Col(j) {
			if x != 0 {
				next[i+1]++
			}
		}
	}
	slice.Accumulate(next)
	nonzeros := next[d.Rows]
	if nonzeros > cap(p.entries) {
		p.entries = nil
		if err := in.Afford(batchio.EntryBytes[T](nonzeros)+rowBytes(d.Rows, d.Cols, nonzeros), memoryUse, memoryHint); err != nil {
			return err
		}
		p.entries = make([]matrix.Entry[T], nonzeros)
	}
	p.entries = p.entries[:nonzeros]
	for left := 0; left < d.Cols; left += bandColumns {
		right := min(d.Cols, left+bandColumns)
		for i := range d.Rows {
			for j := left; j < right; j++ {
				if x := d.Data[j*d.Rows+i]; x != 0 {
					p.entries[next[i]] = matrix.Entry[T]{Row: int32(i), Col: int32(j), Value: x}
					next[i]++
				}
			}
		}
		slice.Release(d.Data[left*d.Rows : right*d.Rows])
	}
	return nil
}

// rowBytes returns the memory for the survey of a piece, and for cutting it into blocks.
func rowBytes(rows, cols, entries int) float64 {
	if rows != cols {
		return 0
	}
	return 2 * structure.RowBytes * float64(min(rows, entries))
}

func eachSparse[T matrix.Scalar](in *batchio.Input, l batchio.Layout, visit func(int, matrix.COO[T])) error {
	if err := in.Afford(batchio.EntriesNeed[T](in), memoryUse, memoryHint); err != nil {
		return err
	}
	c, err := batchio.ReadCOO[T](in)
	if err == nil {
		err = in.Afford(rowBytes(l.Order, l.Cols, len(c.Entries)), memoryUse, memoryHint)
	}
	if err != nil {
		return err
	}
	if l.Form == batchio.Separate {
		visit(0, c)
		return nil
	}

	n := int32(l.Order)
	pieceOf := func(e matrix.Entry[T]) int32 { return max(e.Row, e.Col) / n }
	if l.Form == batchio.Wide {
		slices.SortFunc(c.Entries, func(a, b matrix.Entry[T]) int {
			return cmp.Or(int(a.Col/n-b.Col/n), int(a.Row-b.Row), int(a.Col-b.Col))
		})
	}
	for rest := c.Entries; len(rest) > 0; {
		i, end := pieceOf(rest[0]), 0
		for ; end < len(rest) && pieceOf(rest[end]) == i; end++ {
			rest[end].Row %= n
			rest[end].Col %= n
		}
		visit(int(i), matrix.COO[T]{Rows: l.Order, Cols: l.Cols, Entries: rest[:end]})
		rest = rest[end:]
	}
	return nil
}
