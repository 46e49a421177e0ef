//go:build !purego

// The kernels of lanes.go, for AVX2 with FMA. Their one body, lanes_amd64.h, is assembled for both real types.

#include "textflag.h"

#define GET(y) VMOVUPS (SI), y; ADDQ DX, SI
#define PUT(y) VMOVUPS y, (SI); ADDQ DX, SI
#define READ_BLOCK(low, high, x, y)  VMOVUPS (low)(AX*1), x; VINSERTF128 $1, (high)(AX*1), y, y
#define WRITE_BLOCK(low, high, x, y) VMOVUPS x, (low)(AX*1); VEXTRACTF128 $1, y, (high)(AX*1)
#define ADDRESS(lane, bit, r)        MOVQ (8*lane)(AX), r

// TRANSFER goes along each line, by blocks and then by elements.
//
// DI, SI  the line's first packet, and the next
// AX, BX  the next byte of each matrix, and how many are left in the line
#define TRANSFER(block, element) \
	MOVQ matrices+24(FP), AX;  \
	EACH_LANE(ADDRESS);        \
	MOVQ packets+0(FP), DI;    \
	MOVQ along+8(FP), DX;      \
	SHLQ $5, DX;               \
	SHLQ $5, apart+16(FP);     \
	SHLQ $SHIFT, length+32(FP); \
	SHLQ $SHIFT, lead+48(FP);  \
	XORQ CX, CX;               \
line:                          \
	MOVQ DI, SI;               \
	MOVQ CX, AX;               \
	MOVQ length+32(FP), BX;    \
	SUBQ $16, BX;              \
	JLT  rest;                 \
blocks:                        \
	EXPECT;                    \
	block;                     \
	ADDQ $16, AX;              \
	SUBQ $16, BX;              \
	JGE  blocks;               \
rest:                          \
	ADDQ $16, BX;              \
	JZ   next;                 \
elements:                      \
	element;                   \
	ADDQ $(1<<SHIFT), AX;      \
	SUBQ $(1<<SHIFT), BX;      \
	JNZ  elements;             \
next:                          \
	ADDQ apart+16(FP), DI;     \
	ADDQ lead+48(FP), CX;      \
	DECQ lines+40(FP);         \
	JNZ  line;                 \
	VZEROUPPER;                \
	RET

#define BLOCK_IN    BLOCK(READ_BLOCK); TURN; PUT_PACKETS
#define BLOCK_OUT   GET_PACKETS; TURN; TURNED(WRITE_BLOCK)
#define ELEMENT_IN  HALVES(READ_HALF); VINSERTF128 $1, X1, Y0, Y0; PUT(Y0)
#define ELEMENT_OUT GET(Y0); VEXTRACTF128 $1, Y0, X1; HALVES(WRITE_HALF)

#define DISTANCE(lane, bit, r) MOVL (lane<<SHIFT)(AX), r; IMULQ BX, r

// SWAP trades a lane with the other line. Whole packets are stored, so that later loads need not wait.
#define SWAP(lane, bit, r) \
	VMOVUPS (DI)(r*1), Y2; VPBLENDD $bit, Y2, Y1, Y1; VPBLENDD $bit, Y0, Y2, Y2; VMOVUPS Y2, (DI)(r*1)

// TWO_ROWS and ONE_ROW subtract from a column, whose factor is in u, the multipliers in Y4 and Y5.
#define ONE_ROW(column, u) VMOVUPS (column)(AX*1), Y6; SUB_PRODUCT u, Y4, Y6; VMOVUPS Y6, (column)(AX*1)
#define TWO_ROWS(column, u) \
	VMOVUPS (column)(AX*1), Y6; VMOVUPS 32(column)(AX*1), Y7; SUB_PRODUCT u, Y4, Y6; SUB_PRODUCT u, Y5, Y7; \
	VMOVUPS Y6, (column)(AX*1); VMOVUPS Y7, 32(column)(AX*1)
#define FOUR_COLUMNS(op) op(DI, Y0); op(R8, Y1); op(R9, Y2); op(R10, Y3)
#define ONE_COLUMN(op)   op(DI, Y0)

// DOWN goes down some columns. R11 is the bytes of their rows that come in pairs, and R12 of all.
#define DOWN(columns, pairs, odd, done) \
	XORQ    AX, AX;           \
	TESTQ   R11, R11;         \
	JZ      odd;              \
pairs:                        \
	VMOVUPS (SI)(AX*1), Y4;   \
	VMOVUPS 32(SI)(AX*1), Y5; \
	columns(TWO_ROWS);        \
	ADDQ    $64, AX;          \
	CMPQ    AX, R11;          \
	JNE     pairs;            \
odd:                          \
	CMPQ    AX, R12;          \
	JEQ     done;             \
	VMOVUPS (SI)(AX*1), Y4;   \
	columns(ONE_ROW);         \
done:

// Single precision has eight lanes, whose addresses are in R8 to R15.
#define INTERLEAVE ·interleaveS
#define SEPARATE   ·separateS
#define CHOOSE     ·chooseS
#define EXCHANGE   ·exchangeS
#define DIVIDE     ·divideS
#define SUBTRACT   ·subtractS

// EACH_LANE does op(number, bit, register).
#define EACH_LANE(op) \
	op(0, 0x01, R8); op(1, 0x02, R9); op(2, 0x04, R10); op(3, 0x08, R11); \
	op(4, 0x10, R12); op(5, 0x20, R13); op(6, 0x40, R14); op(7, 0x80, R15)
// EXPECT asks for the matrices that follow the last lane's, as fast as the lanes together use theirs.
#define EXPECT PREFETCHT0 2048(R15)(AX*8); PREFETCHT0 2112(R15)(AX*8)

#define GREATER       VCMPPS $0x1e,
#define MAXIMUM       VMAXPS
#define QUOTIENT      VDIVPS
#define FILL(bits, x, y) MOVQ bits, AX; VMOVQ AX, x; VPBROADCASTD x, y
#define EXPONENT      $0x7f800000
#define ONE           $0x3f800000
#define TOP_SCALE     $0x7f000000
#define LAST_SCALED   $0x7e800000

// A block is 16 bytes of each lane's matrix, in Y0 and up, and TURN transposes it into Y4 and up.
#define BLOCK(op)  op(R8, R12, X0, Y0); op(R9, R13, X1, Y1); op(R10, R14, X2, Y2); op(R11, R15, X3, Y3)
#define TURNED(op) op(R8, R12, X4, Y4); op(R9, R13, X5, Y5); op(R10, R14, X6, Y6); op(R11, R15, X7, Y7)
#define TURN \
	VUNPCKLPS Y1, Y0, Y8; VUNPCKHPS Y1, Y0, Y9; VUNPCKLPS Y3, Y2, Y10; VUNPCKHPS Y3, Y2, Y11; \
	VUNPCKLPD Y10, Y8, Y4; VUNPCKHPD Y10, Y8, Y5; VUNPCKLPD Y11, Y9, Y6; VUNPCKHPD Y11, Y9, Y7
#define GET_PACKETS GET(Y0); GET(Y1); GET(Y2); GET(Y3)
#define PUT_PACKETS PUT(Y4); PUT(Y5); PUT(Y6); PUT(Y7)

// These move one element of each lane, to or from X0 and X1.
#define READ_HALF(a, b, c, d, x) \
	VMOVSS (a)(AX*1), x; VINSERTPS $0x10, (b)(AX*1), x, x; VINSERTPS $0x20, (c)(AX*1), x, x; VINSERTPS $0x30, (d)(AX*1), x, x
#define WRITE_HALF(a, b, c, d, x) \
	VMOVSS x, (a)(AX*1); VEXTRACTPS $1, x, (b)(AX*1); VEXTRACTPS $2, x, (c)(AX*1); VEXTRACTPS $3, x, (d)(AX*1)
#define HALVES(op) op(R8, R9, R10, R11, X0); op(R12, R13, R14, R15, X1)

#include "type_amd64.h"
#include "lanes_amd64.h"

// Double precision has four, in R8 to R11.
#define DOUBLE
#define INTERLEAVE ·interleaveD
#define SEPARATE   ·separateD
#define CHOOSE     ·chooseD
#define EXCHANGE   ·exchangeD
#define DIVIDE     ·divideD
#define SUBTRACT   ·subtractD

#define EACH_LANE(op) op(0, 0x03, R8); op(1, 0x0c, R9); op(2, 0x30, R10); op(3, 0xc0, R11)
#define EXPECT        PREFETCHT0 2048(R11)(AX*4)
#define GREATER       VCMPPD $0x1e,
#define MAXIMUM       VMAXPD
#define QUOTIENT      VDIVPD
#define FILL(bits, x, y) MOVQ bits, AX; VMOVQ AX, x; VPBROADCASTQ x, y
#define EXPONENT      $0x7ff0000000000000
#define ONE           $0x3ff0000000000000
#define TOP_SCALE     $0x7fe0000000000000
#define LAST_SCALED   $0x7fd0000000000000

#define BLOCK(op)   op(R8, R10, X0, Y0); op(R9, R11, X1, Y1)
#define TURNED(op)  op(R8, R10, X4, Y4); op(R9, R11, X5, Y5)
#define TURN        VUNPCKLPD Y1, Y0, Y4; VUNPCKHPD Y1, Y0, Y5
#define GET_PACKETS GET(Y0); GET(Y1)
#define PUT_PACKETS PUT(Y4); PUT(Y5)

#define READ_HALF(a, b, x)  VMOVSD (a)(AX*1), x; VMOVHPD (b)(AX*1), x, x
#define WRITE_HALF(a, b, x) VMOVSD x, (a)(AX*1); VMOVHPD x, (b)(AX*1)
#define HALVES(op)          op(R8, R9, X0); op(R10, R11, X1)

#include "type_amd64.h"
#include "lanes_amd64.h"
