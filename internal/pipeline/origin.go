package pipeline

import (
	"fmt"

	"github.com/gpumat/gpumat/internal/report"
)

// origin is where a matrix, or one of its results, came from.
type origin struct {
	name  string
	line  int  // of its document's banner
	index int  // among the run's matrices, from 0
	block bool // it is a diagonal block

	// For the result of a shift: its index, and the run's number of them.
	shift, shifts int
	sigma         complex128
}

// label names the matrix.
func (o origin) label() string {
	if o.block {
		return fmt.Sprintf("block %d", o.index+1)
	}
	return fmt.Sprintf("matrix %d", o.index+1)
}

// number returns the place among the run's results, from 1.
func (o origin) number() int { return o.index*max(1, o.shifts) + o.shift + 1 }

func (o origin) String() string {
	if o.shifts == 0 {
		return fmt.Sprintf("%s:%d: %s", o.name, o.line, o.label())
	}
	return fmt.Sprintf("%s:%d: result %d (%s, shift %d, σ = %.7g%+.7gi)",
		o.name, o.line, o.number(), o.label(), o.shift+1, real(o.sigma), imag(o.sigma))
}

// failure returns the report's record.
func (o origin) failure(info int, reason string) report.Failure {
	f := report.Failure{Index: o.number(), Source: o.name, Line: o.line, Info: info, Reason: reason}
	if o.shifts > 0 {
		f.Matrix, f.Shift, f.Sigma = o.index+1, o.shift+1, []report.Number{report.Number(real(o.sigma)), report.Number(imag(o.sigma))}
	}
	return f
}
