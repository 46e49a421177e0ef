package mtx

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the longest line, in bytes.
const maxLine = 1 << 20

// lines cuts text into data and comments. Its strings alias the read buffer, so they last only
// until the next line is read; whatever is kept must be copied.
type lines struct {
	name    string
	scanner *bufio.Scanner
	number  int
	rest    string // a comment that followed data on the current line
	words   []string
}

func newLines(r io.Reader, name string) lines {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	scanner.Split(splitLine)
	return lines{name: name, scanner: scanner}
}

// splitLine ends a line at LF, CRLF or a lone CR.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, c := range data {
		switch {
		case c > '\r':
		case c == '\n':
			return i + 1, data[:i], nil
		case c == '\r' && bytes.HasPrefix(data[i+1:], []byte("\n")):
			return i + 2, data[:i], nil
		case c == '\r' && (i+1 < len(data) || atEOF):
			return i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// next returns the next data or comment, trimmed and never empty, or io.EOF. A comment starts at
// any %, since a file without a final newline puts the next banner on its last line.
func (l *lines) next() (text string, isComment bool, err error) {
	if l.rest != "" {
		text, l.rest = l.rest, ""
		return text, true, nil
	}
	for l.scanner.Scan() && l.scanner.Err() == nil { // a failed read may have cut the line short
		l.number++
		line := l.scanner.Bytes()
		text = unsafe.String(unsafe.SliceData(line), len(line))
		if at := strings.IndexByte(text, '%'); at >= 0 {
			// Joining files also leaves their byte order marks in front of the banners.
			text, l.rest = strings.TrimSuffix(strings.TrimSpace(text[:at]), "\ufeff"), text[at:]
		}
		if text = strings.TrimSpace(text); text != "" {
			return text, false, nil
		}
		if l.rest != "" {
			return l.next()
		}
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		l.number++
		return "", false, l.errorf("the line is longer than the limit of %d MiB", maxLine>>20)
	case err != nil:
		return "", false, fmt.Errorf("reading %s: %w", l.name, err)
	}
	return "", false, io.EOF
}

// split returns the words of data, in a slice that the next call reuses.
func (l *lines) split(data string) []string {
	l.words = l.words[:0]
	for word := range strings.FieldsSeq(data) {
		l.words = append(l.words, word)
	}
	return l.words
}

// errorf blames the current line.
func (l *lines) errorf(format string, args ...any) *Error {
	return &Error{Name: l.name, Line: l.number, Cause: fmt.Sprintf(format, args...)}
}
