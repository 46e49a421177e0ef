package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpumat/gpumat/internal/choose"
	"github.com/gpumat/gpumat/internal/console"
	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/internal/pipeline"
	"github.com/gpumat/gpumat/matrix"
)

// Upper bounds that only a slip of the keyboard would pass.
const (
	mostDevices = 1 << 10
	mostThreads = 1 << 12
	mostRepeats = 1_000_000
)

var precisions = []string{pipeline.Single, pipeline.Double}

// asSolver gives a command the flags that all the solvers share, and has it call solve.
func asSolver(cmd *cobra.Command, stderr *console.Console, solve func(context.Context, pipeline.Config) error) *cobra.Command {
	cfg := pipeline.Config{Command: cmd.Name(), Output: "-", Backend: choose.Auto, Precision: pipeline.Double, Console: stderr}
	cmd.Flags().SortFlags = false
	fileFlag(cmd, &cfg.Output, "output", "o", "write the results here; - is stdout")
	fileFlag(cmd, &cfg.Info, "info", "", "write the info array here")
	fileFlag(cmd, &cfg.Report, "report", "", "write a JSON report here")
	cmd.Flags().BoolVar(&cfg.Verify, "verify", false, "check every result against the input, on the CPU")
	nameFlag(cmd, &cfg.Backend, "backend", []string{choose.Auto, choose.CPU, choose.CUDA}, "where to compute; auto starts the GPU only when it pays")
	nameFlag(cmd, &cfg.Precision, "precision", precisions, "working precision")
	intFlag(cmd, &cfg.Device, "device", "", 0, mostDevices, "which GPU, as 'gpumat devices' numbers them")
	intFlag(cmd, &cfg.Threads, "threads", "", 0, mostThreads, "CPU threads (default: all available cores)")
	intFlag(cmd, &cfg.Repeat, "repeat", "", 0, mostRepeats, "time the compute step this often, after a warm-up")
	cmd.Flags().BoolVarP(&stderr.Quiet, "quiet", "q", false, "no summary or notes; warnings and errors remain")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cfg.Inputs = args; len(args) == 0 {
			if term.IsTerminal(int(os.Stdin.Fd())) {
				cmd.PrintErrln(cmd.UsageString())
				return fault.Usage("no input").WithHint("name a Matrix Market file, or pipe one in")
			}
			cfg.Inputs = []string{"-"}
		}
		return solve(cmd.Context(), cfg)
	}
	return cmd
}

// batchFlags defines the flags that the batched commands share.
func batchFlags(cmd *cobra.Command, b *pipeline.Batch) {
	fileFlag(cmd, &b.RHS, "rhs", "", "solve A·X = B instead: one n×r B for all the matrices, or one for each")
	cmd.Flags().BoolVar(&b.Stacked, "stacked", false, "each document is a (k·n)×n or n×(k·n) stack of k matrices")
	intFlag(cmd, &b.BlockSize, "block-size", "", 1, matrix.MaxOrder, "the batch is the diagonal blocks of one matrix")
}

// checkBatch refuses batch flags that contradict each other.
func checkBatch(b pipeline.Batch) error {
	if b.Stacked && b.BlockSize > 0 {
		return contradiction("--stacked", "--block-size", "a stack has its matrices side by side or one above the other; blocks lie along the diagonal")
	}
	return nil
}

func contradiction(flag, other, hint string) error {
	return fault.Usage("%s and %s cannot be used together", flag, other).WithHint("%s", hint)
}
