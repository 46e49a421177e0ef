// The body of a rowProduct, for whole blocks whose columns fit two vectors.
//
// R8 is the position, and BX its block. SI walks the blocks, which follow each other from row to row. R11 has the
// bytes of a column, and Y13 masks its last vector. Y0 and Y1 sum a row. A complex type sums there the products with
// the real parts of x, and in Y2 and Y3 those with the imaginary parts.

	MOVQ    m_size+0(FP), R11
	SHLQ    $SHIFT, R11
	LEAQ    -1(R11), DX
	ANDQ    $31, DX
	INCQ    DX
	EDGE
	MOVQ    m_rows_base+8(FP), R13
	MOVQ    m_start_base+32(FP), R9
	MOVQ    m_columns_base+56(FP), R10
	MOVQ    from+104(FP), R8
	MOVQ    x_base+168(FP), R12
	MOVLQSX (R9)(R8*4), BX
	MOVQ    BX, SI
	IMULQ   m_size+0(FP), SI
	IMULQ   R11, SI
	ADDQ    m_blocks_base+80(FP), SI
#ifndef COMPLEX
	CMPQ    R11, $PART
	JNE     nextRow

	// Real blocks of one element have a loop of their own, since the rest of a row would take longer than its sum.
	MOVQ    y_base+120(FP), R11
	MOVQ    b_base+144(FP), DX
	JMP     nextScalarRow

scalarRow:
	VXORPS     X0, X0, X0
	MOVLQSX    4(R9)(R8*4), CX
	PREFETCHT0 AHEAD(SI)
	PREFETCHT0 AHEAD(R10)(BX*4)
	CMPQ       BX, CX
	JEQ        scalarSummed

scalar:
	MOVLQSX            (R10)(BX*4), DI
	MOVE_PART          (SI), X4
	ADD_PRODUCT_OF_ONE (R12)(DI*PART), X4, X0
	END_BLOCK(1)
	JNE                scalar

scalarSummed:
	MOVQ      R8, AX
	TESTQ     R13, R13
	JEQ       2(PC)
	MOVLQSX   (R13)(R8*4), AX
	TESTQ     DX, DX
	JEQ       3(PC)
	MOVE_PART (DX)(AX*PART), X4
	MINUS     X0, X4, X0
	MOVE_PART X0, (R11)(AX*PART)
	INCQ      R8

nextScalarRow:
	CMPQ R8, to+112(FP)
	JLT  scalarRow
#endif
	JMP  nextRow

row:
	VXORPS  Y0, Y0, Y0
	VXORPS  Y1, Y1, Y1
	VXORPS  Y2, Y2, Y2
	VXORPS  Y3, Y3, Y3
	MOVLQSX 4(R9)(R8*4), CX
	CMPQ    BX, CX
	JEQ     summed
	CMPQ    R11, $32
	JGT     tallBlock
#ifndef COMPLEX
	CMPQ    R11, $(3<<SHIFT)
	JEQ     blockOf3
	CMPQ    R11, $(4<<SHIFT)
	JEQ     blockOf4
#endif

shortBlock:
	MOVLQSX (R10)(BX*4), DI
	IMULQ   R11, DI
	ADDQ    R12, DI
	LEAQ    (DI)(R11*1), DX

shortColumn:
	PREFETCHT0  AHEAD(SI)
	VMASKMOVPS  (SI), Y13, Y4
	SPREAD      (DI), Y6
	ADD_PRODUCT Y4, Y6, Y0
#ifdef COMPLEX
	SPREAD      PART(DI), Y7
	ADD_PRODUCT Y4, Y7, Y2
#endif
	ADDQ        R11, SI
	ADDQ        $(1<<SHIFT), DI
	CMPQ        DI, DX
	JNE         shortColumn
	INCQ        BX
	CMPQ        BX, CX
	JNE         shortBlock
	JMP         summed

#ifndef COMPLEX
blockOf3:
	BEGIN_BLOCK
	ADD_COLUMN(0, 3)
	ADD_COLUMN(1, 3)
	ADD_COLUMN(2, 3)
	END_BLOCK(3)
	JNE blockOf3
	JMP summed

blockOf4:
	BEGIN_BLOCK
	ADD_COLUMN(0, 4)
	ADD_COLUMN(1, 4)
	ADD_COLUMN(2, 4)
	ADD_COLUMN(3, 4)
	END_BLOCK(4)
	JNE blockOf4
	JMP summed
#endif

tallBlock:
	MOVLQSX (R10)(BX*4), DI
	IMULQ   R11, DI
	ADDQ    R12, DI
	LEAQ    (DI)(R11*1), DX

tallColumn:
	PREFETCHT0  AHEAD(SI)
	VMOVUPS     (SI), Y4
	VMASKMOVPS  32(SI), Y13, Y5
	SPREAD      (DI), Y6
	ADD_PRODUCT Y4, Y6, Y0
	ADD_PRODUCT Y5, Y6, Y1
#ifdef COMPLEX
	SPREAD      PART(DI), Y7
	ADD_PRODUCT Y4, Y7, Y2
	ADD_PRODUCT Y5, Y7, Y3
#endif
	ADDQ        R11, SI
	ADDQ        $(1<<SHIFT), DI
	CMPQ        DI, DX
	JNE         tallColumn
	INCQ        BX
	CMPQ        BX, CX
	JNE         tallBlock

summed:
#ifdef COMPLEX
	SWAP_PARTS Y2, Y2
	SWAP_PARTS Y3, Y3
	MINUS_PLUS Y2, Y0, Y0
	MINUS_PLUS Y3, Y1, Y1
#endif

	// AX becomes the row's offset in b and y.
	MOVQ    R8, AX
	TESTQ   R13, R13
	JEQ     2(PC)
	MOVLQSX (R13)(R8*4), AX
	IMULQ   R11, AX
	MOVQ    y_base+120(FP), DI
	MOVQ    b_base+144(FP), DX
	CMPQ    R11, $32
	JLE     lastVector
	TESTQ   DX, DX
	JEQ     3(PC)
	VMOVUPS (DX)(AX*1), Y4
	MINUS   Y0, Y4, Y0
	VMOVUPS Y0, (DI)(AX*1)
	VMOVAPS Y1, Y0
	ADDQ    $32, AX

lastVector:
	TESTQ      DX, DX
	JEQ        3(PC)
	VMASKMOVPS (DX)(AX*1), Y13, Y4
	MINUS      Y0, Y4, Y0

	// The next row may load this at once, and a masked store would keep it waiting.
	ADDQ    AX, DI
	TESTQ   $31, R11
	JNE     3(PC)
	VMOVUPS Y0, (DI)
	JMP     stored

	TESTQ        $16, R11
	JEQ          4(PC)
	VMOVUPS      X0, (DI)
	VEXTRACTF128 $1, Y0, X0
	ADDQ         $16, DI

	TESTQ     $8, R11
	JEQ       4(PC)
	VMOVSD    X0, (DI)
	VUNPCKHPD X0, X0, X0
	ADDQ      $8, DI

	TESTQ  $4, R11
	JEQ    stored
	VMOVSS X0, (DI)

stored:
	INCQ R8

nextRow:
	CMPQ R8, to+112(FP)
	JLT  row
	VZEROUPPER
	RET
