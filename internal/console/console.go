// Package console writes everything that goes to stderr: one summary line, and lines that start
// "error:", "warning:" or "hint:".
package console

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// mostOfAKind is how many messages with one format are shown, so that a long batch cannot flood
// the terminal.
const mostOfAKind = 5

// Console is the error stream of one run.
type Console struct {
	Quiet bool // drops notes and the summary

	w      io.Writer
	counts map[string]int
}

// New returns a console on w.
func New(w io.Writer) *Console { return &Console{w: w, counts: map[string]int{}} }

// line writes one line. Control characters, as in an odd file name, are escaped.
func (c *Console) line(text string) {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	_, _ = fmt.Fprintln(c.w, line.String()) // there is nowhere left to report a failure
}

func (c *Console) message(prefix, format string, args []any) {
	c.counts[prefix+format]++
	switch count := c.counts[prefix+format]; {
	case count <= mostOfAKind:
		c.line(prefix + fmt.Sprintf(format, args...))
	case count == mostOfAKind+1:
		c.line(prefix + "further messages of this kind are not shown")
	}
}

// Errorf reports something that makes the exit code nonzero.
func (c *Console) Errorf(format string, args ...any) { c.message("error: ", format, args) }

// Warnf reports something that may make a result differ from what was meant.
func (c *Console) Warnf(format string, args ...any) { c.message("warning: ", format, args) }

// Hint says what to do about the error before it.
func (c *Console) Hint(text string) { c.line("hint: " + text) }

// Notef reports something that is probably as intended.
func (c *Console) Notef(format string, args ...any) {
	if !c.Quiet {
		c.message("hint: ", format, args)
	}
}

// Summary writes the summary line.
func (c *Console) Summary(text string) {
	if !c.Quiet {
		c.line(text)
	}
}
