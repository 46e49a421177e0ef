package gonum

import (
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// Go cannot convert between real and complex type parameters, so these functions work on the parts
// of numbers: one for a real number, and two for a complex one.

type part interface{ float32 | float64 }

// convert fills dst from any strides of src, and rounds or widens the elements. Where real becomes
// complex, the imaginary parts keep their zeros.
func convert[T, E matrix.Scalar](dst *window[T], src *storage[E]) {
	switch {
	case scalar.Bits[T]() == 32 && scalar.Bits[E]() == 32:
		convertParts[float32, float32](dst, src)
	case scalar.Bits[T]() == 32:
		convertParts[float32, float64](dst, src)
	case scalar.Bits[E]() == 32:
		convertParts[float64, float32](dst, src)
	default:
		convertParts[float64, float64](dst, src)
	}
}

func convertParts[To, From part, T, E matrix.Scalar](dst *window[T], src *storage[E]) {
	toParts, fromParts := scalar.Size[T]()/scalar.Size[To](), scalar.Size[E]()/scalar.Size[From]()
	to, from := scalar.Reinterpret[To](dst.data), scalar.Reinterpret[From](src.data)
	height, lead := dst.rows*toParts, dst.lead*toParts
	down, across := src.down*fromParts, src.across*fromParts
	j := 0
	for ; fromParts == 1 && across == 1 && j+4 <= dst.cols; j += 4 {
		convertRows(to[j*lead:], from[j:], height, lead, toParts, down)
	}
	for ; fromParts == 2 && across == 2 && j+4 <= dst.cols; j += 4 {
		convertPairRows(to[j*lead:], from[2*j:], height, lead, down)
	}
	for ; j < dst.cols; j++ {
		column := to[j*lead:][:height]
		if fromParts == 2 {
			convertPairs(column, from[j*across:], down)
			continue
		}
		for i, e := 0, j*across; i < len(column); i, e = i+toParts, e+down {
			column[i] = To(from[e])
		}
	}
}

// convertRows fills every step-th part of four columns, from real rows that start stride apart.
func convertRows[To, From part](to []To, from []From, height, lead, step, stride int) {
	a, b, c, d := to[:height], to[lead:][:height], to[2*lead:][:height], to[3*lead:][:height]
	for i, e := uint(0), 0; i < uint(len(a)); i, e = i+uint(step), e+stride {
		row := from[e : e+4 : e+4]
		a[i], b[i], c[i], d[i] = To(row[0]), To(row[1]), To(row[2]), To(row[3])
	}
}

// convertPairRows is convertRows for complex rows.
func convertPairRows[To, From part](to []To, from []From, height, lead, stride int) {
	a, b, c, d := to[:height], to[lead:][:height], to[2*lead:][:height], to[3*lead:][:height]
	for i, e := 1, 0; i < len(a); i, e = i+2, e+stride {
		row := from[e : e+8 : e+8]
		a[i-1], a[i], b[i-1], b[i] = To(row[0]), To(row[1]), To(row[2]), To(row[3])
		c[i-1], c[i], d[i-1], d[i] = To(row[4]), To(row[5]), To(row[6]), To(row[7])
	}
}

// convertPairs fills a complex column from numbers that start stride parts apart.
func convertPairs[To, From part](column []To, from []From, stride int) {
	for i, e := 1, 0; i < len(column); i, e = i+2, e+stride {
		column[i-1], column[i] = To(from[e]), To(from[e+1])
	}
}

// conjugate conjugates a complex window.
func conjugate[T matrix.Scalar](w *window[T]) {
	for j := range w.cols {
		if scalar.Bits[T]() == 32 {
			negateOdd(scalar.Reinterpret[float32](w.column(j)))
		} else {
			negateOdd(scalar.Reinterpret[float64](w.column(j)))
		}
	}
}

func negateOdd[F part](parts []F) {
	for i := 1; i < len(parts); i += 2 {
		parts[i] = -parts[i]
	}
}
