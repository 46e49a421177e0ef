package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gpumat/gpumat/internal/console"
	"github.com/gpumat/gpumat/internal/pipeline"
)

func newZinverse(stderr *console.Console) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "zinverse [FILE...]",
		SuggestFor: []string{"inv", "invert"},
		Short:      "Complex inverses of a batch of matrices",
		Long: `Invert each matrix by elimination with partial row pivoting. Real input gives complex output.

The batch is every document in the files, or in stdin; orders may differ. Info k > 0 means
that pivot k was zero or not finite. That result is all NaN.`,
		Example: `  gpumat zinverse jacobians/*.mtx --info info.mtx -o inverses.mtx
  gpumat gen hessenberg -n 64 --count 10 | gpumat zinverse --hessenberg --verify > X.mtx`,
	}
	hessenberg := cmd.Flags().Bool("hessenberg", false, "the matrices are upper Hessenberg")
	stacked := stackedFlag(cmd)
	return asSolver(cmd, stderr, func(ctx context.Context, cfg pipeline.Config) error {
		return pipeline.Invert(ctx, cfg, *stacked, *hessenberg)
	})
}
