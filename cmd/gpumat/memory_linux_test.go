//go:build !race

// The race detector maps far more address space than these tests allow.

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const fourGiB = "ulimit -v 4194304"

// limited runs a shell command under a limit, among files whose headers claim much. It returns the
// exit code and stderr.
func limited(t *testing.T, limit, command string) (int, string) {
	t.Helper()
	coordinate := func(sizes string) string {
		return "%%MatrixMarket matrix coordinate real general\n" + sizes + " 1\n1 1 1\n"
	}
	array := func(symmetry, sizes string) string {
		return "%%MatrixMarket matrix array real " + symmetry + "\n" + sizes + "\n1\n"
	}
	saved := func(fortran, shape string) string {
		return fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n", "{'descr': '<f8', 'fortran_order': "+fortran+", 'shape': ("+shape+"), }")
	}
	var diagonal strings.Builder
	diagonal.WriteString("%%MatrixMarket matrix coordinate real general\n1048576 1048576 1024\n")
	for i := range 1024 {
		fmt.Fprintf(&diagonal, "%d %[1]d 1\n", 1+1024*i)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"one": coordinate("1 1"), "n2000": coordinate("2000 2000"), "n10000": coordinate("10000 10000"), "n32768": coordinate("32768 32768"),
		"n32769": coordinate("32769 32769"), "longest": coordinate("1073741824 1073741824"), "stack": coordinate("1073741824 1"),
		"diagonal": diagonal.String(),
		"entries":  "%%MatrixMarket matrix coordinate real general\n8192 8192 1000000000\n1 1 1\n",
		"array":    array("general", "32768 32768"), "symmetric": array("symmetric", "32768 32768"), "column": array("general", "1000000000 1"),
		"row": array("general", "1 1000000000"), "tall-array": array("general", "1000000000 4"), "vast": array("general", "1073741824 1073741824"),
		"square.npy": saved("False", "32768, 32768"), "fortran.npy": saved("True", "100000000, 4, 4"), "pivots.npy": saved("True", "1000000, 2000"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", limit+" && "+command)
	cmd.Dir, cmd.Stderr = dir, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), stderr.String()
}

func TestClaimsPastMemoryAreRefused(t *testing.T) {
	shortage := regexp.MustCompile(`\Aerror: .* needs about [0-9.]+ [GTPE]iB of memory, but only [0-9.]+ [MG]iB is left of the .*\nhint: .*\n\z`)
	for command, want := range map[string]string{
		"gpumat potrf-batched n32768":                          "n32768:1: this 32768×32768 matrix needs about 16 GiB",
		"gpumat zinverse n32768":                               "32 GiB",
		"gpumat zinverse n32768 --lu --precision single":       "16 GiB",
		"gzip -c n32768 | gpumat potrf-batched":                "16 GiB",
		"cat array | gpumat potrf-batched":                     "--precision single",
		"cat symmetric | gpumat potrf-batched":                 "32768×32768",
		"cat square.npy | gpumat potrf-batched":                "16.1 GiB",
		"cat square.npy | gpumat potrf-batched --block-size 2": "32768×32768",
		"cat fortran.npy | gpumat zinverse":                    "in C order",
		"cat tall-array | gpumat potrf-batched --stacked":      "a wide stack",
		"cat entries | gpumat potrf-batched":                   "8192×8192",
		"gpumat potrf-batched n10000 --verify":                 "leave out --verify",
		"gpumat zinverse n10000 --lu --repeat 1":               "leave out --repeat",
		"cat row | gpumat potrf-batched one --rhs -":           "with a right-hand side of 1×1000000000",
		"cat column | gpumat zinverse one --shifts -":          "holding the shifts",
		"cat pivots.npy | gpumat zinverse n2000 --from-lu -":   "holding the pivots",
		"gpumat bsrsv longest --block-size 1":                  "solving with this 1073741824×1073741824 matrix",
		"gpumat bsrsv longest --block-size 1024 --unit-diag":   "solving with",
		"gpumat bsrsv diagonal --block-size 1024 --unit-diag":  "a smaller --block-size",
		"cat entries | gpumat bsrsv --block-size 2":            "solving with",
		"cat array | gpumat bsrsv --block-size 2":              "solving with",
		"cat row | gpumat bsrsv one --block-size 1 --rhs -":    "1×1000000000",
		"cat vast | gpumat convert":                            "8 EiB",
		"cat entries | gpumat convert":                         "holding the entries",
		"gpumat convert n32768 --dense --stacked":              "8 GiB",
		"gpumat gen spd -n 32768":                              "a matrix of order 32768 needs about 8 GiB",
		"gpumat gen spd -n 12000 --cond 10":                    "lower -n",
		"gpumat gen bsr -n 300":                                "lower -n",
	} {
		if code, stderr := limited(t, fourGiB, command); code != 3 || !shortage.MatchString(stderr) || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %.500q; want 3 and %q", command, code, stderr, want)
		}
	}
	for limit, want := range map[string]string{fourGiB: "4 GiB that ulimit -v allows", "ulimit -d 1048576": "1 GiB that ulimit -d allows"} {
		if code, stderr := limited(t, limit, "gpumat potrf-batched n32768"); code != 3 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %.500q", limit, code, stderr)
		}
	}
}

func TestLimitsComeBeforeMemory(t *testing.T) {
	for _, command := range []string{
		"gpumat potrf-batched n32769", "cat vast | gpumat zinverse", "gpumat convert longest --dense",
		"gpumat zinverse one --shifts stack", "gpumat gen bsr -n 1000",
	} {
		if code, stderr := limited(t, fourGiB, command); code != 2 || !strings.Contains(stderr, "past the limit") {
			t.Errorf("%s: exit %d, %.500q", command, code, stderr)
		}
	}
}

func TestJobsThatFitRunUnderALimit(t *testing.T) {
	const (
		// As on a large machine, where glibc also allows more arenas.
		manyCores = " && export GOMAXPROCS=128 MALLOC_ARENA_MAX=1024"
		// Room for one chunk of two matrices of order 2000, but not for the usual four.
		tight = "ulimit -d 458752 && export GOMAXPROCS=2"
	)
	for _, c := range []struct {
		limit, command string
		code           int
		want           string
	}{
		{fourGiB, "gpumat gen spd -n 32 --count 1000 | gpumat potrf-batched --backend cpu --verify", 0, "1000 matrices, 0 failed"},
		{fourGiB + manyCores, "gpumat gen spd -n 32 --count 2000 | gpumat potrf-batched --backend cpu --verify", 0, "2000 matrices, 0 failed"},
		{fourGiB + manyCores, "gpumat gen bsr -n 20 | gpumat bsrsv --backend cpu --verify", 0, "verify ratio"},
		{tight, "gpumat potrf-batched --backend cpu n2000 one n2000 n2000 n2000 n2000 n2000 n2000 n2000", 1, "9 matrices, 8 failed"},
	} {
		if code, stderr := limited(t, c.limit, c.command); code != c.code || !strings.Contains(stderr, c.want) {
			t.Errorf("%s; %s: exit %d, %.500q", c.limit, c.command, code, stderr)
		}
	}
}
