package inspect

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpumat/gpumat/internal/system/console"
)

const (
	coordinate = "%%MatrixMarket matrix coordinate real general\n"
	array      = "%%MatrixMarket matrix array real general\n"
)

func examined(t *testing.T, contents string) *survey {
	t.Helper()
	path := filepath.Join(t.TempDir(), "A")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	surveys, err := examineAll(Config{Paths: []string{path}, Console: console.New(io.Discard)})
	if err != nil {
		t.Fatal(err)
	}
	return surveys[0]
}

// saved returns a .npy array of bytes.
func saved(fortran, shape, values string) string {
	return fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n", "{'descr': '|u1', 'fortran_order': "+fortran+", 'shape': ("+shape+"), }") + values
}

// The batch is [1 2; 0 3], the zero matrix and [4 0; 0 0].
func TestContainerDoesNotChangeTheFindings(t *testing.T) {
	want := squares{Count: 3, MinOrder: 2, MaxOrder: 2, Symmetric: no, Hermitian: no, Skew: no, Form: upperTriangular, Above: 1, ZeroRows: 3, ZeroDiagonal: 3}
	const byRows = "\x01\x02\x00\x03\x00\x00\x00\x00\x04\x00\x00\x00"
	for name, contents := range map[string]string{
		"documents":           array + "2 2\n1\n0\n2\n3\n" + coordinate + "2 2 0\n" + coordinate + "2 2 1\n1 1 4\n",
		"C":                   saved("False", "3, 2, 2", byRows),
		"Fortran":             saved("True", "3, 2, 2", "\x01\x00\x04\x00\x00\x00\x02\x00\x00\x03\x00\x00"),
		"stack, .npy":         saved("False", "6, 2", byRows),
		"stack, tall":         array + "6 2\n1\n0\n0\n0\n4\n0\n2\n3\n0\n0\n0\n0\n",
		"stack, wide":         array + "2 6\n1\n0\n2\n3\n0\n0\n0\n0\n4\n0\n0\n0\n",
		"stack, tall entries": coordinate + "6 2 4\n5 1 4\n1 1 1\n1 2 2\n2 2 3\n",
		"stack, wide entries": coordinate + "2 6 4\n1 5 4\n1 1 1\n1 2 2\n2 2 3\n",
	} {
		want.Stacked = strings.HasPrefix(name, "stack")
		if s := examined(t, contents); *s.Square != want || s.Nonzeros != 4 || s.doomed != 2 || s.Blocks != nil {
			t.Errorf("%s: got %+v with %+v", name, s.findings, s.Square)
		}
	}
}

// Large matrices give their memory back while they are listed, and the next one reuses it.
func TestLargeDenseMatrices(t *testing.T) {
	const n = 1500
	values := make([]byte, 2*n*n)
	for e := range values {
		if i, j := e/n%n, e%n; max(i-j, j-i) <= 200 {
			values[e] = byte(1 + (i+j)%200)
		}
	}
	s := examined(t, saved("False", "2, 1500, 1500", string(values)))
	if q := s.Square; s.Nonzeros != 2*(401*n-200*201) || q.Symmetric == no || q.Above != 200 || q.ZeroDiagonal != 0 {
		t.Errorf("got %+v with %+v", s.findings, q)
	}
}

func TestForms(t *testing.T) {
	for want, others := range map[string][]string{
		diagonal: {}, lowerTriangular: {"4 1"}, upperTriangular: {"1 2"}, tridiagonal: {"2 1", "3 4"},
		upperHessenberg: {"2 1", "1 4"}, lowerHessenberg: {"3 1", "1 2"}, general: {"3 1", "1 3"},
	} {
		text := fmt.Sprintf("%s4 4 %d\n4 2 0\n2 4 0\n%s 1\n", coordinate, 3+len(others), strings.Join(append(others, "1 1"), " 1\n"))
		if got := examined(t, text).Square.Form; got != want {
			t.Errorf("%v: got %s, want %s", others, got, want)
		}
	}
}

func TestMemoryFollowsTheEntries(t *testing.T) {
	for name, contents := range map[string]string{
		"square":        coordinate + "1073741824 1073741824 1\n1073741824 5 1\n",
		"vast blocks":   coordinate + "% ISTL_STRUCT blocked 9000000000000000000 9000000000000000000\n1073741824 1073741824 1\n1073741824 5 1\n",
		"tall":          coordinate + "1073741824 2 1\n500000000 2 1\n",
		"wide":          coordinate + "2 1073741824 1\n2 500000000 1\n",
		"vector":        coordinate + "1073741824 1 1\n7 1 1\n",
		"no columns":    array + "1073741824 0\n",
		"of order zero": saved("False", "1073741824, 0, 0", ""),
		"no matrices":   saved("False", "0, 1073741824, 1073741824", ""),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s := examined(t, contents)
		text := s.text(true)
		runtime.ReadMemStats(&after)
		if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 16<<20 || len(s.Commands) > 0 || len(s.Notes) == 0 {
			t.Errorf("%s: allocated %d bytes for\n%s", name, bytes, text)
		}
	}
}

func TestShellReadsBackQuotedWords(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	for _, word := range []string{"A.mtx", "a b", "it's", "$(echo x)", "`x`;*", "~", "#1", "a!b", "{a,b}", `a\b"`, "größe", "a\nb'1", "\x1b[2J", "\xff7", "a\u202eb"} {
		got, err := exec.CommandContext(t.Context(), "bash", "-c", "printf %s "+quoted(word)).Output()
		if err != nil || string(got) != word || strings.ContainsAny(quoted(word), "\n\x1b\u202e") {
			t.Errorf("%q is spelt %q, and read as %q: %v", word, quoted(word), got, err)
		}
	}
	if got := quoted("a!b"); got != "'a!b'" {
		t.Errorf("an interactive shell would expand %s", got)
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/inspect.md")
	if err != nil {
		t.Fatal(err)
	}
	all, err := json.Marshal([]findings{examined(t, array+"1 1\n1\n").findings, examined(t, saved("False", "1, 1", "\x01")).findings})
	if err != nil {
		t.Fatal(err)
	}
	words := strings.Split(string(page), "`")
	for _, field := range regexp.MustCompile(`"(\w+)":`).FindAllStringSubmatch(string(all), -1) {
		if !slices.Contains(words, field[1]) {
			t.Errorf("%s is not documented", field[1])
		}
	}
}
