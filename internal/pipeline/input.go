package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/io/mtx"
)

// origin is where a matrix came from.
type origin struct {
	name  string
	line  int // of its document's banner
	index int // among the run's matrices, from 0
}

func (o origin) String() string { return fmt.Sprintf("%s:%d: matrix %d", o.name, o.line, o.index+1) }

// input is an open stream of documents.
type input struct {
	*mtx.Reader
	name   string
	header mtx.Header // of the current document
	file   *os.File
}

// open opens a file, or stdin for "-", and reads its first header.
func (r *run) open(path string) (*input, error) {
	in := &input{name: "stdin", file: os.Stdin}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fault.Usage("cannot read %s: %w", path, cmp.Or(errors.Unwrap(err), err))
		}
		in.name, in.file = path, file
	}
	if info, err := in.file.Stat(); err == nil && info.IsDir() {
		in.close()
		return nil, fault.Usage("cannot read %s: it is a directory", in.name)
	}
	in.Reader = mtx.NewReader(in.file, in.name)
	in.OnRemark = func(m mtx.Remark) {
		if m.Warning {
			r.Console.Warnf("%s:%d: %s", m.Name, m.Line, m.Text)
		} else {
			r.Console.Notef("%s:%d: %s", m.Name, m.Line, m.Text)
		}
	}
	if _, err := r.next(in); err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

// next moves to the next document, and reports whether there is one.
func (r *run) next(in *input) (bool, error) {
	defer clock(&r.spent.read)()
	h, err := in.Next()
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	in.header = h
	return err == nil, err
}

func (in *input) close() {
	if in.file != os.Stdin {
		_ = in.file.Close() // it was only read
	}
}

// errorf blames the current document.
func (in *input) errorf(format string, args ...any) *fault.Error {
	return fault.Usage("%s:%d: %s", in.name, in.header.Line, fmt.Sprintf(format, args...))
}

// eachDocument visits the documents of all the inputs in turn.
func (r *run) eachDocument(visit func(*input) error) error {
	for _, path := range r.Inputs {
		in, err := r.open(path)
		if err != nil {
			return err
		}
		for more := true; more && err == nil; {
			if err = visit(in); err == nil {
				more, err = r.next(in)
			}
		}
		in.close()
		if err != nil {
			return err
		}
	}
	return nil
}
