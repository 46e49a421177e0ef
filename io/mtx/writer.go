package mtx

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// Writer writes documents to one stream. Every number takes the shortest form that reads back to
// the same value.
//
// Output is buffered. After an error, writing does nothing, and Flush returns that error.
type Writer struct {
	out *bufio.Writer
}

// NewWriter returns a writer to w.
func NewWriter(w io.Writer) *Writer { return &Writer{bufio.NewWriterSize(w, 256<<10)} }

// Flush writes what is buffered, and returns the first error so far.
func (w *Writer) Flush() error { return w.out.Flush() }

// write leaves errors with the bufio.Writer, which keeps the first for Flush.
func (w *Writer) write(text []byte) { _, _ = w.out.Write(text) }

func (w *Writer) printf(format string, args ...any) {
	w.write(fmt.Appendf(w.out.AvailableBuffer(), format, args...))
}

func (w *Writer) banner(format string, field Field) {
	w.printf("%%%%MatrixMarket matrix %s %s general\n", format, field)
}

func fieldOf[T matrix.Scalar]() Field {
	if scalar.IsComplex[T]() {
		return Complex
	}
	return Real
}

// BeginArray starts an array document, whose rows×cols values WriteValues must then supply.
func BeginArray[T matrix.Scalar](w *Writer, rows, cols int) {
	w.banner("array", fieldOf[T]())
	w.printf("%d %d\n", rows, cols)
}

// WriteValues adds values, column by column, to the document that BeginArray started.
func WriteValues[T matrix.Scalar](w *Writer, values []T) {
	for _, x := range values {
		w.write(appendValue(w.out.AvailableBuffer(), x))
	}
}

// WriteDense writes a whole array document.
func WriteDense[T matrix.Scalar](w *Writer, d matrix.Dense[T]) {
	BeginArray[T](w, d.Rows, d.Cols)
	WriteValues(w, d.Data)
}

// WriteIntegers writes an array document of one column.
func WriteIntegers(w *Writer, values []int32) {
	w.banner("array", Integer)
	w.printf("%d 1\n", len(values))
	for _, x := range values {
		w.write(append(strconv.AppendInt(w.out.AvailableBuffer(), int64(x), 10), '\n'))
	}
}

// WriteBSR writes a coordinate document of every element in the stored blocks, with the block size
// in an ISTL_STRUCT comment.
func WriteBSR[T matrix.Scalar](w *Writer, a *matrix.BSR[T]) {
	count := 0
	for range a.Entries() {
		count++
	}
	BeginCoordinate[T](w, a.Order, count, a.BlockSize)
	for e := range a.Entries() {
		WriteEntry(w, e)
	}
}

// BeginCoordinate starts a square coordinate document, whose entries WriteEntry must then supply.
// A block size other than 0 goes into an ISTL_STRUCT comment.
func BeginCoordinate[T matrix.Scalar](w *Writer, order, entries, blockSize int) {
	w.banner("coordinate", fieldOf[T]())
	if blockSize > 0 {
		w.printf("%% ISTL_STRUCT blocked %[1]d %[1]d\n", blockSize)
	}
	w.printf("%[1]d %[1]d %[2]d\n", order, entries)
}

// WriteEntry adds an entry to the document that BeginCoordinate started.
func WriteEntry[T matrix.Scalar](w *Writer, e matrix.Entry[T]) {
	line := append(strconv.AppendInt(w.out.AvailableBuffer(), int64(e.Row)+1, 10), ' ')
	line = append(strconv.AppendInt(line, int64(e.Col)+1, 10), ' ')
	w.write(appendValue(line, e.Value))
}

// appendValue ends a line with x.
func appendValue[T matrix.Scalar](line []byte, x T) []byte {
	z, bits := scalar.Widen(x), scalar.Bits[T]()
	line = appendFloat(line, real(z), bits)
	if scalar.IsComplex[T]() {
		line = appendFloat(append(line, ' '), imag(z), bits)
	}
	return append(line, '\n')
}

// appendFloat spells NaN and the infinities as C does, which other readers expect.
func appendFloat(line []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return append(line, "nan"...)
	case math.IsInf(x, 1):
		return append(line, "inf"...)
	case math.IsInf(x, -1):
		return append(line, "-inf"...)
	}
	return strconv.AppendFloat(line, x, 'g', -1, bits)
}
