package batchio

import (
	"fmt"
	"unsafe"

	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/format/mtx"
	"github.com/gpumat/gpumat/internal/system/memory"
	"github.com/gpumat/gpumat/matrix"
)

// growth is what an array takes, over its size, if package mtx must grow it as the text arrives.
const growth = 4.0 / 3

// Bytes returns those of so many rows and columns of T.
func Bytes[T matrix.Scalar](rows, cols int) float64 {
	return float64(rows) * float64(cols) * float64(scalar.Size[T]())
}

// EntryBytes returns those of so many entries.
func EntryBytes[T matrix.Scalar](count int) float64 {
	return float64(count) * float64(unsafe.Sizeof(matrix.Entry[T]{}))
}

// Afford returns an error unless there is memory for what the current document is about to be used for.
func (in *Input) Afford(need float64, use, hint string) error {
	if memory.Ample(need) {
		return nil
	}
	if err := in.CheckLength(); err != nil {
		return err
	}
	return memory.Require(need, fmt.Sprintf("%v: %s this %s matrix", in.Place(), use, in.Header.Size()), hint)
}

// CheckLength returns the fault of a file of text that is too short for its size line. That is a
// better reason to refuse it than the memory that it asks for.
func (in *Input) CheckLength() error {
	if in.text == nil || in.stream != nil {
		return nil
	}
	if info, err := in.file.Stat(); err != nil || info.Size() >= 2*int64(in.Header.Stored) {
		return nil //nolint:nilerr // reading will meet the error
	}
	_, err := in.Next()
	return err
}

// sortedBytes is for reading entries that take so many bytes. They are sorted into a copy, where a
// symmetry adds their mirror images.
func sortedBytes(h *Header, read, entries float64) float64 {
	if h.Symmetry != mtx.General {
		entries *= 2
	}
	return read + entries
}

// DenseNeed returns the memory that ReadDense takes.
func DenseNeed[T matrix.Scalar](in *Input) float64 {
	h := &in.Header
	whole := Bytes[T](h.Rows, h.Cols)
	switch {
	case h.Array != nil:
		return whole + ScratchNeed[T](in, Whole(h.Rows, h.Cols))
	case h.Coordinate:
		return whole + EntriesNeed[T](in)
	case h.Symmetry != mtx.General:
		return whole + growth*Bytes[T](h.Stored, 1)
	}
	return whole
}

// EntriesNeed returns the memory that ReadCOO takes, but for an array's nonzeros, which it checks itself.
func EntriesNeed[T matrix.Scalar](in *Input) float64 {
	h := &in.Header
	if !h.Coordinate {
		return DenseNeed[T](in)
	}
	if h.Sparse != nil { // the indices, the entries and their sorted copy
		return 8*float64(h.Stored) + 2*EntryBytes[T](h.Stored)
	}
	return sortedBytes(h, growth*EntryBytes[T](h.MostHeld()), EntryBytes[T](h.MostHeld()))
}

// OpenNeed returns the memory that a Source takes to open the current document.
func OpenNeed[T matrix.Scalar](in *Input, l Layout) float64 {
	switch h := &in.Header; supplyOf(in, &l) {
	case fromText, fromArray:
		return 0
	case fromHeld:
		if h.Array != nil {
			return Bytes[T](h.Stored, 1)
		}
		return DenseNeed[T](in)
	}
	if l.Form != Diagonal || in.Header.Sparse != nil {
		return EntriesNeed[T](in)
	}
	// The entries within the blocks are not known beforehand, so their array doubles.
	h := &in.Header
	within := EntryBytes[T](min(h.Stored, l.Rows*l.Order))
	if !h.Coordinate {
		return 4 * EntryBytes[T](l.Rows*l.Order)
	}
	return sortedBytes(h, 3*within, within)
}

// ScratchNeed returns the memory that a Source keeps for each piece that it appends at once.
func ScratchNeed[T matrix.Scalar](in *Input, l Layout) float64 {
	if supplyOf(in, &l) == fromArray && min(l.Order, l.Cols) > 1 && in.arrays.strides(l).down != 1 && !transposesInPlace[T](l.Order, l.Cols) {
		return Bytes[T](l.Order, l.Cols)
	}
	return 0
}

// Need returns the memory that the results for a document of layout l take until they are written.
func (t *Target[T]) Need(in *Input, l Layout) float64 {
	const columnBytes = 192 // a held column's slice, run and stretch
	switch cols, u := t.layout.Cols, t.unfolder; {
	case u != nil && u.holds():
		return float64(u.all.Count) * Bytes[T](u.all.Rows, u.all.Cols)
	case t.array && t.layout.Form != Wide && cols > 1: // a part has whole rows
		return Bytes[T](min(l.Rows*t.each, windows*mostParts*bandWidth/4), cols)
	case !t.holds():
		return 0
	case t.reuses(in, l):
		return columnBytes * float64(cols)
	default:
		return columnBytes*float64(cols) + float64(t.each)*Bytes[T](l.Rows, cols)
	}
}
