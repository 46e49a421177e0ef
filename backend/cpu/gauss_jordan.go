package cpu

import (
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

// elimination is the state of one Gauss-Jordan inversion.
//
// Step k subtracts multiples of one row from all the others, to clear column k, and then puts
// that row's column of the identity in its place. Rows never move and pivot rows are not
// scaled until the end.
type elimination[T matrix.Scalar] struct {
	n, height   int // the order, and the rows with their padding
	work        view[T]
	multipliers view[T] // of the panel that starts at step first; zero where a step meets its own pivot row
	first       int
	overPivots  []T     // by row
	pivotRow    []T     // of the current step
	rowOfStep   []int32 // and after those, the rows that are still candidates
	stepOfRow   []int32 // its inverse
}

// gaussJordan overwrites a with its inverse. It stops at the first bad pivot, and returns info.
func (w *worker[T]) gaussJordan(a matrix.Dense[T]) int {
	n, width := a.Rows, inversePanel
	if n == 1 && usablePivot(a.Data[0]) {
		a.Data[0] = w.mul(1, w.reciprocal(a.Data[0]))
		return 0
	}
	if n > wideInverseOrder {
		width *= 2
	}
	e := &w.elimination
	e.n, e.height, e.work, e.multipliers = n, n, viewOf(a), carve(&w.panel, n, width+2)
	inPlace := n*n >= fitting[T](slice.Large)
	if inPlace {
		defer func() { e.work = view[T]{} }() // the worker outlives the call
	} else {
		e.height, e.work = padded[T](n), carve(&w.whole, n, n)
		copyBlock(n, n, e.work, viewOf(a))
	}
	e.overPivots, e.pivotRow = e.multipliers.col(width, e.height), e.multipliers.col(width+1, n)
	w.pivots = slice.Resized(w.pivots, n)
	e.rowOfStep, e.stepOfRow = w.identity(n), w.pivots
	copy(e.stepOfRow, e.rowOfStep)
	if e.height > n {
		fillBlock(e.height-n, n, e.work.from(n, 0), 0) // leftovers could be subnormal, and so slow
	}

	for e.first = 0; e.first < n; e.first += width {
		first, end := e.first, min(n, e.first+width)
		if info := w.eliminateColumns(first, end); info != 0 {
			return info
		}
		if end-first < n {
			if w.applySteps(first, end, 0, n); w.cancelled() {
				return 0
			}
		}
	}
	switch {
	case n <= smallOrder:
		w.storeInverse(e, a, 0, n)
	case inPlace:
		w.arrangeInverse(e, a)
	default:
		w.spread(n, leafWidth, n*n*leafWidth, func(w *worker[T], from, to int) { w.storeInverse(e, a, from, to) })
	}
	return 0
}

// storeInverse scales columns [from, to) of the finished work, and puts their elements in place.
func (w *worker[T]) storeInverse(e *elimination[T], a matrix.Dense[T], from, to int) {
	w.multiply(e.height, to-from, e.work.from(0, from), e.work.from(0, from), e.overPivots, 1)
	for k := from; k < to; k++ {
		source, target := e.work.col(k, e.n), a.Col(int(e.rowOfStep[k]))[:len(e.rowOfStep)]
		for i, row := range e.rowOfStep {
			target[i] = source[row]
		}
	}
}

// arrangeInverse is storeInverse for all the columns, where the work is a itself.
func (w *worker[T]) arrangeInverse(e *elimination[T], a matrix.Dense[T]) {
	w.spread(e.n, leafWidth, e.n*e.n*leafWidth, func(w *worker[T], from, to int) {
		scaled := carve(&w.strip, e.n, 1)
		for k := from; k < to; k++ {
			w.multiply(e.n, 1, scaled, e.work.from(0, k), e.overPivots, 1)
			column := a.Col(k)
			for i, row := range e.rowOfStep {
				column[i] = scaled.data[row]
			}
		}
	})
	// Each exchange sends the column at k to its place.
	for k, places := 0, e.rowOfStep; k < e.n; {
		to := int(places[k])
		if to == k {
			k++
			continue
		}
		copy(e.pivotRow, a.Col(to))
		copy(a.Col(to), a.Col(k))
		copy(a.Col(k), e.pivotRow)
		places[k], places[to] = places[to], places[k]
	}
}

// eliminateColumns does steps [first, end) to the same columns, by halves, and returns info.
func (w *worker[T]) eliminateColumns(first, end int) int {
	if end-first <= leafFor(w.elimination.n) {
		for k := first; k < end; k++ {
			if !w.step(k, first, end) {
				return k + 1
			}
		}
		return 0
	}
	mid := first + half(end-first)
	if info := w.eliminateColumns(first, mid); info != 0 {
		return info
	}
	w.applySteps(first, mid, mid, end)
	if info := w.eliminateColumns(mid, end); info != 0 {
		return info
	}
	w.applySteps(mid, end, first, mid)
	return 0
}

// step chooses the pivot of column k and reports whether it is usable. If so, it does step k to
// columns [left, right).
func (w *worker[T]) step(k, left, right int) bool {
	e := &w.elimination
	column := e.work.col(k, e.n)
	p := w.best(column, e.rowOfStep[k:])
	if !usablePivot(column[p]) {
		return false
	}
	displaced, at := e.rowOfStep[k], e.stepOfRow[p]
	e.rowOfStep[at], e.stepOfRow[displaced] = displaced, at
	e.rowOfStep[k], e.stepOfRow[p] = int32(p), int32(k)

	e.overPivots[p] = w.reciprocal(column[p])
	multipliers := e.multipliers.from(0, k-e.first)
	w.multiply(e.height, 1, multipliers, vector(column), e.overPivots[p:p+1], 1)
	clear(column)
	multipliers.data[p], column[p] = 0, 1
	row, source := e.pivotRow[left:right], e.work.from(p, left)
	for j := range row {
		row[j] = source.data[j*source.lead]
	}
	w.subProduct(e.height, len(row), 1, e.work.from(0, left), multipliers, vector(row), plain)
	return true
}

// applySteps does steps [first, end) to columns [left, right), apart from their own. Substitution finds
// what each pivot row holds when its turn comes, and one product then does all the steps.
func (w *worker[T]) applySteps(first, end, left, right int) {
	e, steps := &w.elimination, end-first
	rows, multipliers := e.rowOfStep[first:end], e.multipliers.from(0, first-e.first)
	l := carve(&w.corner, steps, steps)
	for k := range steps {
		for i := k + 1; i < steps; i++ {
			*l.at(i, k) = *multipliers.at(int(rows[i]), k)
		}
	}
	apply := func(w *worker[T], from, to int) {
		if from >= to {
			return
		}
		// The pivot rows are held as columns, for the substitution to run down.
		n := to - from
		u := carve(&w.strip, n, steps)
		for j := range n {
			column := e.work.col(from+j, e.n)
			for k, row := range rows {
				u.data[k*u.lead+j] = column[row]
			}
		}
		w.rightward(n, 0, steps, u, l, transposed, func(int) {})
		w.update(e.height, n, steps, e.work.from(0, from), multipliers, u, transposed)
	}
	if right-left < e.n {
		apply(w, left, right)
		return
	}
	work := e.n * steps * (e.n - steps)
	visit := func(w *worker[T], from, to int) {
		apply(w, from, min(to, first))
		apply(w, max(from, end), to)
	}
	if e.n <= wideInverseOrder {
		w.spread(e.n, inversePanel, work, visit) // columns stay in the cache from substitution to product
	} else {
		w.spreadColumns(e.n, work, visit)
	}
}
