package pipeline

import (
	"io/fs"
	"os"
	"slices"

	"github.com/gpumat/gpumat/internal/fault"
)

// extras names a command's files beyond those of Config. Any may be empty.
type extras struct {
	rhs, shifts, fromLU string // inputs
	measures            string // the output of one number for each result
	pivots              string // an output
}

// inputs returns the names of all the inputs, and checks that only one of them is stdin.
func (e extras) inputs(matrices []string) ([]string, error) {
	paths := append(slices.Clone(matrices), e.rhs, e.shifts, e.fromLU)
	roles := append(slices.Repeat([]string{"a matrix file"}, len(matrices)), "--rhs", "--shifts", "--from-lu")
	stdin, _ := os.Stdin.Stat() // if it is closed, reading will say so
	isPipe := stdin != nil && stdin.Mode()&fs.ModeNamedPipe != 0
	first := ""
	for i, path := range paths {
		isStdin := path == "-"
		if !isStdin && isPipe { // it may be /dev/stdin
			info, err := os.Stat(path)
			isStdin = err == nil && os.SameFile(info, stdin)
		}
		if isStdin && first != "" {
			return nil, fault.Usage("%s and %s cannot both come from stdin", first, roles[i]).
				WithHint("name a file for one of them, or use <(...); with no file named, the matrices come from stdin")
		}
		if isStdin {
			first = roles[i]
		}
	}
	return paths, nil
}
