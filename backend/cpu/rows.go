package cpu

import (
	"slices"
	"sort"

	"github.com/gpumat/gpumat/matrix"
)

// rowIndex finds a batch's members in the block-diagonal matrix that they form.
type rowIndex struct {
	runs   []matrix.Run
	firsts []int // the first row of each run
}

func newRowIndex(a matrix.AnyBatch) rowIndex {
	index, row := rowIndex{runs: slices.Clone(a.Runs())}, 0
	for _, run := range index.runs {
		index.firsts = append(index.firsts, row)
		row += run.Count * run.Order
	}
	return index
}

// first returns the first row of result i, when each member has so many results.
func (x rowIndex) first(i, each int) int {
	member := i / each
	r := sort.Search(len(x.runs), func(r int) bool { return x.runs[r].First > member }) - 1
	return x.firsts[r]*each + (i-x.runs[r].First*each)*x.runs[r].Order
}

// sides is the rows that one member owns in a matrix of right-hand sides.
type sides[T matrix.Scalar] struct {
	whole  matrix.Dense[T]
	top, n int
}

func (s sides[T]) columns() int { return s.whole.Cols }

func (s sides[T]) col(j int) []T { return s.whole.Col(j)[s.top:][:s.n] }

func (s sides[T]) fill(x T) {
	for j := range s.columns() {
		fill(s.col(j), x)
	}
}
