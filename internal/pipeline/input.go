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

// next is in.next, on the clock.
func (r *run) next(in *input) (bool, error) {
	defer clock(&r.spent.read)()
	return in.next()
}

// next moves to the next document, and reports whether there is one.
func (in *input) next() (bool, error) {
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

// checkClaim refuses to fill in so many vectors of the current document on the word of its size line.
// Beyond a modest size, it must store as many entries as there are vectors.
func (in *input) checkClaim(vectors, length int) error {
	const trusted = 1 << 22
	h, elements := in.header, vectors*max(1, length)
	if elements > trusted && vectors > h.Stored || h.Coordinate && elements > mostDense {
		return in.errorf("a dense %d×%d matrix is past the limit for a document of %s", h.Rows, h.Cols, counted(h.Stored, "entry", "entries")).
			WithHint("write it as an array, with all its values")
	}
	return nil
}

// readOnly reads an input's one document. why explains that there can be no other.
func readOnly[M any](r *run, in *input, why string, read func(*mtx.Reader) (M, error)) (M, error) {
	defer clock(&r.spent.read)()
	m, err := read(in.Reader)
	if err != nil {
		return m, err
	}
	more, err := in.next()
	if more {
		err = in.errorf("a second matrix starts here, but %s", why)
	}
	return m, err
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
