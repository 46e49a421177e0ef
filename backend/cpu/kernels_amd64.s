//go:build !purego

// The kernels for AVX2 with FMA. Each has one body, in a header, which is assembled for every number
// type. kernels.go says what they compute, and gives the same bits.

#include "go_asm.h"
#include "textflag.h"

// The 32 bytes that start r bytes before the middle select the first r bytes of a vector.
DATA edge<>+0(SB)/8, $-1
DATA edge<>+8(SB)/8, $-1
DATA edge<>+16(SB)/8, $-1
DATA edge<>+24(SB)/8, $-1
GLOBL edge<>(SB), RODATA|NOPTR, $64

// Sign bits in every other lane. They fall on the real parts, or from one lane further on, on the
// imaginary parts.
DATA signs32<>+0(SB)/8, $0x80000000
DATA signs32<>+8(SB)/8, $0x80000000
DATA signs32<>+16(SB)/8, $0x80000000
DATA signs32<>+24(SB)/8, $0x80000000
DATA signs32<>+32(SB)/8, $0x80000000
GLOBL signs32<>(SB), RODATA|NOPTR, $64

DATA signs64<>+0(SB)/8, $0x8000000000000000
DATA signs64<>+16(SB)/8, $0x8000000000000000
DATA signs64<>+32(SB)/8, $0x8000000000000000
GLOBL signs64<>(SB), RODATA|NOPTR, $64

DATA one<>+0(SB)/8, $1.0
GLOBL one<>(SB), RODATA|NOPTR, $8

// EDGE sets Y13 to the mask of DX bytes. It overwrites AX.
#define EDGE \
	LEAQ    edge<>+32(SB), AX; \
	SUBQ    DX, AX;            \
	VMOVUPS (AX), Y13

// AHEAD is how many bytes early a sparse product asks for its blocks.
#define AHEAD 2048

// These unroll the commonest blocks of rows_amd64.h, which says what the registers hold.
#define BEGIN_BLOCK \
	MOVLQSX    (R10)(BX*4), DI; \
	IMULQ      R11, DI;         \
	PREFETCHT0 AHEAD(SI);       \
	PREFETCHT0 (AHEAD+64)(SI)

#define ADD_COLUMN(column, size) \
	VMASKMOVPS  (column*size*PART)(SI), Y13, Y4; \
	SPREAD      (column*PART)(R12)(DI*1), Y6;    \
	ADD_PRODUCT Y4, Y6, Y0

#define END_BLOCK(size) \
	ADDQ $(size*size*PART), SI; \
	INCQ BX;                    \
	CMPQ BX, CX

#include "tile_amd64.h"

#include "type_amd64.h"

TEXT ·subProductS(SB), NOSPLIT, $0-128
#define STEP REAL_STEP
#include "product_amd64.h"

TEXT ·multiplyS(SB), NOSPLIT, $0-112
#include "multiply_amd64.h"

TEXT ·shrinkS(SB), NOSPLIT, $0-32
#include "shrink_amd64.h"

TEXT ·rowsS(SB), NOSPLIT, $0-192
#include "rows_amd64.h"

#define COMBINE ·combineS
#define DOT     ·dotS
#define PLUS    VADDPS
#define WIDEN   VCVTPS2PD
#include "vectors_amd64.h"

#define DOUBLE
#include "type_amd64.h"

TEXT ·subProductD(SB), NOSPLIT, $0-128
#define STEP REAL_STEP
#include "product_amd64.h"

TEXT ·multiplyD(SB), NOSPLIT, $0-112
#include "multiply_amd64.h"

TEXT ·shrinkD(SB), NOSPLIT, $0-32
#include "shrink_amd64.h"

TEXT ·rowsD(SB), NOSPLIT, $0-192
#include "rows_amd64.h"

#define COMBINE ·combineD
#define DOT     ·dotD
#define PLUS    VADDPD
#define WIDEN   VMOVUPD
#include "vectors_amd64.h"

#define COMPLEX
#include "type_amd64.h"

TEXT subAdjointZ<>(SB), NOSPLIT, $0-128
#define STEP CONJUGATE_STEP
#include "product_amd64.h"

TEXT ·subProductZ(SB), NOSPLIT, $0-128
	CMPQ form+120(FP), $const_adjoint
	JNE  2(PC)
	JMP  subAdjointZ<>(SB)
#define STEP COMPLEX_STEP
#include "product_amd64.h"

TEXT ·multiplyZ(SB), NOSPLIT, $0-112
#include "multiply_amd64.h"

TEXT ·shrinkZ(SB), NOSPLIT, $0-32
#include "shrink_amd64.h"

TEXT ·rowsZ(SB), NOSPLIT, $0-192
#include "rows_amd64.h"

#undef DOUBLE
#include "type_amd64.h"

TEXT subAdjointC<>(SB), NOSPLIT, $0-128
#define STEP CONJUGATE_STEP
#include "product_amd64.h"

TEXT ·subProductC(SB), NOSPLIT, $0-128
	CMPQ form+120(FP), $const_adjoint
	JNE  2(PC)
	JMP  subAdjointC<>(SB)
#define STEP COMPLEX_STEP
#include "product_amd64.h"

TEXT ·multiplyC(SB), NOSPLIT, $0-112
#include "multiply_amd64.h"

TEXT ·shrinkC(SB), NOSPLIT, $0-32
#include "shrink_amd64.h"

TEXT ·rowsC(SB), NOSPLIT, $0-192
#include "rows_amd64.h"
