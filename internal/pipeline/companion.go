package pipeline

import (
	"errors"
	"fmt"
)

// errShort means that a companion has run out of documents.
var errShort = errors.New("too few documents")

// companion is an input whose documents are taken in step with the batch.
type companion struct {
	*input
	taken   int
	waiting bool // the header is that of a document not yet taken
}

// openCompanion returns nil for an empty path.
func (r *run) openCompanion(path string) (*companion, error) {
	if path == "" {
		return nil, nil
	}
	in, err := r.open(path)
	if err != nil {
		return nil, err
	}
	return &companion{input: in, waiting: true}, nil
}

// peek reports whether there is another document.
func (c *companion) peek() (more bool, err error) {
	if !c.waiting {
		c.waiting, err = c.next()
	}
	return c.waiting, err
}

// take moves to the next document, or returns errShort.
func (c *companion) take() error {
	switch more, err := c.peek(); {
	case err != nil:
		return err
	case !more:
		return errShort
	}
	c.taken, c.waiting = c.taken+1, false
	return nil
}

// total skips to the end, and returns the number of documents.
func (c *companion) total() (int, error) {
	for {
		if err := c.take(); errors.Is(err, errShort) {
			return c.taken, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// counted spells a number of things.
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
