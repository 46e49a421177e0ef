// The body of laneKernels. Distances arrive in packets, and become bytes.

TEXT INTERLEAVE(SB), NOSPLIT, $0-56
	TRANSFER(BLOCK_IN, ELEMENT_IN)

TEXT SEPARATE(SB), NOSPLIT, $0-56
	TRANSFER(BLOCK_OUT, ELEMENT_OUT)

// Y0 is the greatest key so far, Y1 its distance, and Y2 that of the current row.
TEXT CHOOSE(SB), NOSPLIT, $0-40
	MOVQ   column+8(FP), SI
	MOVQ   tags+16(FP), BX
	MOVQ   count+24(FP), CX
	FILL(mask+32(FP), X14, Y14)
	FILL($1, X15, Y15)
	VANDPS (SI), Y14, Y0
	VORPS  (BX), Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	JMP    next

row:
	ADDQ    $32, SI
	ADDQ    $32, BX
	VPADDD  Y15, Y2, Y2
	VANDPS  (SI), Y14, Y3
	VORPS   (BX), Y3, Y3
	GREATER Y0, Y3, Y4
	MAXIMUM Y0, Y3, Y0
	VANDPS  Y4, Y2, Y4
	VPMAXSD Y4, Y1, Y1

next:
	DECQ    CX
	JNZ     row
	MOVQ    distances+0(FP), DI
	VMOVUPS Y1, (DI)
	VZEROUPPER
	RET

TEXT EXCHANGE(SB), NOSPLIT, $0-40
	MOVQ line+0(FP), DI
	MOVQ along+8(FP), DX
	MOVQ apart+16(FP), BX
	MOVQ count+24(FP), CX
	MOVQ distances+32(FP), AX
	SHLQ $5, DX
	SHLQ $5, BX
	EACH_LANE(DISTANCE)

element:
	VMOVUPS (DI), Y0
	VMOVAPS Y0, Y1
	EACH_LANE(SWAP)
	VMOVUPS Y1, (DI)
	ADDQ    DX, DI
	DECQ    CX
	JNZ     element
	VZEROUPPER
	RET

// Y14 and Y15 are the s and u of arith.over.
TEXT DIVIDE(SB), NOSPLIT, $0-41
	MOVQ    to+0(FP), DI
	MOVQ    from+8(FP), SI
	MOVQ    along+16(FP), DX
	MOVQ    count+24(FP), CX
	MOVQ    pivot+32(FP), BX
	SHLQ    $5, DX
	FILL(ONE, X13, Y13)
	VMOVAPS Y13, Y14
	CMPB    scales+40(FP), $0
	JEQ     invert
	FILL(EXPONENT, X0, Y0)
	FILL(LAST_SCALED, X1, Y1)
	FILL(TOP_SCALE, X2, Y2)
	VANDPS  (BX), Y0, Y0
	VPMINSD Y1, Y0, Y0
	VPSUBD  Y0, Y2, Y14

invert:
	TIMES    (BX), Y14, Y0
	QUOTIENT Y0, Y13, Y15

element:
	TIMES       (SI), Y14, Y0
	VXORPS      Y1, Y1, Y1
	ADD_PRODUCT Y15, Y0, Y1
	VMOVUPS     Y1, (DI)
	ADDQ        DX, SI
	ADDQ        DX, DI
	DECQ        CX
	JNZ         element
	VZEROUPPER
	RET

// DI and R8 to R10 are columns of C, SI the multipliers, and BX the next element of the row.
TEXT SUBTRACT(SB), NOSPLIT, $0-48
	MOVQ c+0(FP), DI
	MOVQ column+8(FP), SI
	MOVQ row+16(FP), BX
	MOVQ m+24(FP), R12
	MOVQ n+32(FP), CX
	MOVQ lead+40(FP), DX
	SHLQ $5, DX
	SHLQ $5, R12
	MOVQ R12, R11
	ANDQ $-64, R11

four:
	CMPQ    CX, $4
	JLT     one
	LEAQ    (DI)(DX*1), R8
	LEAQ    (DI)(DX*2), R9
	LEAQ    (R8)(DX*2), R10
	VMOVUPS (BX), Y0
	VMOVUPS (BX)(DX*1), Y1
	LEAQ    (BX)(DX*2), BX
	VMOVUPS (BX), Y2
	VMOVUPS (BX)(DX*1), Y3
	LEAQ    (BX)(DX*2), BX
	DOWN(FOUR_COLUMNS, pairs4, odd4, done4)
	LEAQ    (DI)(DX*4), DI
	SUBQ    $4, CX
	JMP     four

one:
	DECQ    CX
	JLT     done
	VMOVUPS (BX), Y0
	DOWN(ONE_COLUMN, pairs1, odd1, done1)
	ADDQ    DX, BX
	ADDQ    DX, DI
	JMP     one

done:
	VZEROUPPER
	RET

#undef INTERLEAVE
#undef SEPARATE
#undef CHOOSE
#undef EXCHANGE
#undef DIVIDE
#undef SUBTRACT
#undef EACH_LANE
#undef EXPECT
#undef GREATER
#undef MAXIMUM
#undef QUOTIENT
#undef FILL
#undef EXPONENT
#undef ONE
#undef TOP_SCALE
#undef LAST_SCALED
#undef BLOCK
#undef TURNED
#undef TURN
#undef GET_PACKETS
#undef PUT_PACKETS
#undef READ_HALF
#undef WRITE_HALF
#undef HALVES
