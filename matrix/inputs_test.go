package matrix

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/james-bowman/sparse"
)

func TestNewBSRInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		n := 1 + r.Int32N(30)
		c := COO[complex64]{Rows: int(n), Cols: int(n)}
		for range r.IntN(200) {
			c.Entries = append(c.Entries, Entry[complex64]{r.Int32N(n), r.Int32N(n), complex(r.Float32(), 1)})
		}
		a, err := NewBSR(c, 1+r.IntN(5))
		if err != nil || a.Validate() != nil {
			t.Fatalf("errors: %v, %v", err, a.Validate())
		}
		if got := (COO[complex64]{c.Rows, c.Cols, slices.Collect(a.Entries())}); !slices.Equal(got.Dense().Data, c.Dense().Data) {
			t.Fatalf("%v became %v", c, a)
		}
	}
}

// foreign is example() with 1-based indices and row-major blocks. One row is out of order and has
// a block twice, and there is rubbish past the order.
type foreign struct {
	order, size    int
	rowPtr, colIdx []int64
	values         []float64
	Layout
}

func newForeign() *foreign {
	nan := math.NaN()
	return &foreign{3, 2, []int64{1, 4, 5}, []int64{1, 2, 1, 1}, []float64{0, 0, 2, 0, 0, nan, 0, 9, 0, 0, 3, 0, 0, 7, nan, 9}, Layout{true, 1}}
}

func (f *foreign) convert() (*BSR[float64], error) {
	return BSRFromArrays(f.order, f.size, f.rowPtr, f.colIdx, f.values, f.Layout)
}

func TestBSRFromArrays(t *testing.T) {
	f, own := newForeign(), example()
	if got, err := f.convert(); err != nil || !reflect.DeepEqual(got, own) || !slices.Equal(f.colIdx, newForeign().colIdx) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err := BSRFromArrays(3, 2, own.RowPtr, own.ColIdx, own.Values, Layout{})
	clear(own.Values)
	if clear(own.ColIdx); err != nil || !reflect.DeepEqual(got, example()) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := BSRFromArrays[float32](0, 3, []int{1}, nil, nil, Layout{Base: 1}); err != nil || got.Validate() != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadArrays(t *testing.T) {
	for want, spoil := range map[string]func(*foreign){
		"order -1":              func(f *foreign) { f.order = -1 },
		"block size 0":          func(f *foreign) { f.size = 0 },
		"neither 0 nor 1":       func(f *foreign) { f.Base = 2 },
		"the index base is 0":   func(f *foreign) { f.Base = 0 },
		"rowPtr has 0":          func(f *foreign) { f.rowPtr = nil },
		"rise to 5":             func(f *foreign) { f.rowPtr[1] = 9 },
		"rise to 4":             func(f *foreign) { f.colIdx = f.colIdx[1:] },
		"cannot have 15 values": func(f *foreign) { f.values = f.values[1:] },
		"row 1: column 0":       func(f *foreign) { f.colIdx[0] = 0 },
		"row 2: column 3":       func(f *foreign) { f.colIdx[3] = 3 },
		"column 4294967297":     func(f *foreign) { f.colIdx[0] += 1 << 32 },
	} {
		f := newForeign()
		spoil(f)
		if _, err := f.convert(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBSRFromSparse(t *testing.T) {
	coo := sparse.NewCOO(3, 3, []int{2, 1, 0, 1}, []int{1, 0, 2, 0}, []float64{7, 2, 0, 3})
	for _, m := range []Sparse{coo, coo.ToCSR(), coo.ToCSC(), coo.ToDOK()} {
		if got, err := BSRFromSparse(m, 2); err != nil || !reflect.DeepEqual(got, example()) {
			t.Errorf("%T: got %+v, %v", m, got, err)
		}
	}
	if got, err := BSRFromSparse(sparse.NewDIA(2, 2, []float64{1, 2}), 2); err != nil || !slices.Equal(got.Values, []float64{1, 0, 0, 2}) {
		t.Errorf("got %+v, %v", got, err)
	}
	two := []float64{1, 2}
	for name, m := range map[string]Sparse{
		"nil":              nil,
		"a typed nil":      (*sparse.CSR)(nil),
		"not square":       sparse.NewDOK(2, 3),
		"negative size":    sparse.NewCOO(-1, -1, nil, nil, nil),
		"a far column":     sparse.NewCSR(2, 2, []int{0, 1, 2}, []int{0, 1 << 32}, two),
		"a negative row":   sparse.NewCSC(2, 2, []int{0, 1, 2}, []int{-1, 1}, two),
		"1-based pointers": sparse.NewCSR(2, 2, []int{1, 2, 3}, []int{0, 1}, two),
		"falling pointers": sparse.NewCSR(3, 3, []int{0, 2, 1, 2}, []int{0, 1}, two),
		"too few indices":  sparse.NewCOO(2, 2, []int{0}, []int{0}, two),
	} {
		if _, err := BSRFromSparse(m, 1); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
