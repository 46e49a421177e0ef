package gen

// System is a named matrix that the benchmarks of both backends solve with.
type System struct {
	Name string
	Sparse
}

// StandardSystems stand for the usual uses of a block triangular solve.
var StandardSystems = []System{
	{"reservoir", Sparse{Pattern: "7-point", Size: 100, BlockSize: 3}},
	{"cfd", Sparse{Pattern: "7-point", Size: 80, BlockSize: 5}},
	{"elasticity", Sparse{Pattern: "27-point", Size: 64, BlockSize: 3}},
	{"plane", Sparse{Pattern: "5-point", Size: 1000, BlockSize: 4}},
	{"scattered", Sparse{Pattern: "scattered", Size: 1_000_000, BlockSize: 4}},
	{"dg", Sparse{Pattern: "7-point", Size: 40, BlockSize: 16}},
	{"chain", Sparse{Pattern: "chain", Size: 20_000, BlockSize: 8}},
}

// UnstructuredSystems have rows of uneven lengths, or no blocks.
var UnstructuredSystems = []System{
	{"mesh-rcm", Sparse{Pattern: "mesh-rcm", Size: 80, BlockSize: 3}},
	{"mesh-coloured", Sparse{Pattern: "mesh-coloured", Size: 80, BlockSize: 3}},
	{"scalar", Sparse{Pattern: "7-point", Size: 100, BlockSize: 1}},
	{"long-rows", Sparse{Pattern: "long-rows", Size: 90, BlockSize: 3}},
}
