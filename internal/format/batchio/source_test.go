package batchio

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gpumat/gpumat/internal/base/fault"
)

// readAll returns the pieces of all the documents, taking up to so many at a time.
func readAll(path string, cut Cut, most int) (values []complex64, err error) {
	in, err := opener.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var s Source[complex64]
	for more := true; more && err == nil; {
		var l Layout
		if l, err = cut.Layout(in); err == nil {
			err = s.Open(in, l)
		}
		for left := l.Count; left > 0 && err == nil; left -= most {
			values, err = s.AppendAll(values, min(most, left))
		}
		if err == nil {
			more, err = in.Next()
		}
	}
	return values, err
}

func TestEveryContainerGivesTheSameMatrices(t *testing.T) {
	want := []complex64{1, 2, 3, 4, 5, 6, 7, 8} // [1 3; 2 4] and [5 7; 6 8]
	const coordinate = "%%MatrixMarket matrix coordinate real general\n"
	stacked, blocks := Cut{Stacked: true}, Cut{BlockSize: 2}
	for _, c := range []struct {
		name string
		Cut
		contents string
	}{
		{"deep C", Cut{}, saved[float64]("<f8", "C", "2, 2, 2", 1, 3, 2, 4, 5, 7, 6, 8)},
		{"deep F", Cut{}, saved[float32](">f4", "F", "2, 2, 2", 1, 5, 2, 6, 3, 7, 4, 8)},
		{"two arrays", Cut{}, saved[complex64]("<c8", "C", "2, 2", 1, 3, 2, 4) + saved[complex128](">c16", "F", "2, 2", 5, 6, 7, 8)},
		{"after an empty batch", Cut{}, saved[int8]("|i1", "C", "0, 9, 9") + saved[int8]("|i1", "C", "2, 2, 2", 1, 3, 2, 4, 5, 7, 6, 8)},
		{"wide C", stacked, saved[int64]("<i8", "C", "2, 4", 1, 3, 5, 7, 2, 4, 6, 8)},
		{"wide F", stacked, saved[uint16](">u2", "F", "2, 4", 1, 2, 3, 4, 5, 6, 7, 8)},
		{"tall C", stacked, saved[int32](">i4", "C", "4, 2", 1, 3, 2, 4, 5, 7, 6, 8)},
		{"tall F", stacked, saved[complex64](">c8", "F", "4, 2", 1, 2, 5, 6, 3, 4, 7, 8)},
		{"blocks C", blocks, saved[uint8]("|u1", "C", "4, 4", 1, 3, 0, 9, 2, 4, 0, 0, 0, 0, 5, 7, 0, 0, 6, 8)},
		{"blocks F", blocks, saved[float64](">f8", "F", "4, 4", 1, 2, 0, 9, 3, 4, 0, 0, 0, 0, 5, 6, 0, 0, 7, 8)},
		{"two documents", Cut{}, text(2, 2, 1, 2, 3, 4) + coordinate + "2 2 4\n2 2 8\n1 2 7\n2 1 6\n1 1 5\n"},
		{"wide text", stacked, text(2, 4, 1, 2, 3, 4, 5, 6, 7, 8)},
		{"tall text", stacked, text(4, 2, 1, 2, 5, 6, 3, 4, 7, 8)},
		{"wide entries", stacked, coordinate + "2 4 8\n1 1 1\n1 2 3\n1 3 5\n1 4 7\n2 1 2\n2 2 4\n2 3 6\n2 4 8\n"},
		{"tall entries", stacked, coordinate + "4 2 8\n1 1 1\n2 1 2\n3 1 5\n4 1 6\n1 2 3\n2 2 4\n3 2 7\n4 2 8\n"},
	} {
		for most := 1; most <= 2; most++ {
			inFileAndPipe(t, c.name, c.contents, func(t *testing.T, path string) {
				if got, err := readAll(path, c.Cut, most); err != nil || !slices.Equal(got, want) {
					t.Errorf("%d at a time: got %v, %v", most, got, err)
				}
			})
		}
	}
}

func TestLargeMatricesAreTransposedInPlace(t *testing.T) {
	const n = 1451
	if !transposesInPlace[complex64](n, n) {
		t.Fatal("the matrices would be copied")
	}
	byRows, want := make([]int32, 2*n*n), make([]complex64, 2*n*n)
	for e := range byRows {
		byRows[e], want[e/n/n*n*n+e%n*n+e/n%n] = int32(e), complex(float32(e), 0)
	}
	inFileAndPipe(t, "two", saved("<i4", "C", "2, 1451, 1451", byRows...), func(t *testing.T, path string) {
		if got, err := readAll(path, Cut{}, 2); err != nil || !slices.Equal(got, want) {
			t.Errorf("the matrices differ; error: %v", err)
		}
	})
}

func TestBadArraysAreRefused(t *testing.T) {
	one := saved[float64]("<f8", "C", "1, 1", 1)
	long := make([]float64, 1<<18) // longer than a thread's share, and than a pipe's buffer
	long[200_000], long[250_000] = 1e60, 1e61
	for _, c := range []struct{ contents, want string }{
		{one[:50], "ends within the .npy header"},
		{saved[float64]("<f8", "C", "2, 2, 2", 1, 2, 3, 4, 5) + "\x00", "ends after 5 of its 8 elements"},
		{saved[float64]("<f8", "F", "1000, 10, 10", 1), "ends after 1 of its"},
		{one + "\n", "after the end of an array"},
		{saved[float64]("<f8", "C", "", 1), "has 0 dimensions"},
		{saved[float64]("<f8", "C", "3000000000, 0, 0"), "a dimension of 3000000000"},
		{saved[float64]("<f8", "C", "1, 1, 2", 1, 2), "matrices of 1×2 are not square"},
		{saved("<f8", "C", "1, 512, 512", long...), "element 200001 in the file's order: 1e+60 is too large"},
	} {
		inFileAndPipe(t, c.want, c.contents, func(t *testing.T, path string) {
			if _, err := readAll(path, Cut{}, 2); !isUsage(err) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func isUsage(err error) bool {
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Code == fault.ExitUsage
}
