package backend_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cpu"
	"github.com/gpumat/gpumat/backend/cuda"
	"github.com/gpumat/gpumat/matrix"
)

func Example() {
	be, err := cuda.Open(0)
	if err != nil {
		be = cpu.New(0)
	}

	var batch matrix.Batch[float64]
	copy(batch.Append(2).Data, []float64{4, 2, 0, 10})
	copy(batch.Append(1).Data, []float64{-1})
	result, err := be.Cholesky(context.Background(), &batch, backend.CholeskyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(batch.At(0).Data, result.Info, be.Close())
	// Output: [2 1 0 3] [0 1] <nil>
}
