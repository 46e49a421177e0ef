// The bodies of vectorKernels, for a real type. AX is the next byte of each vector, and CX their end.

TEXT COMBINE(SB), NOSPLIT, $0-120
	MOVQ   y_base+0(FP), DI
	MOVQ   y_len+8(FP), CX
	MOVQ   u_base+24(FP), R8
	MOVQ   v_base+48(FP), R9
	MOVQ   w_base+72(FP), R10
	MOVQ   factors_base+96(FP), BX
	MOVQ   factors_len+104(FP), DX
	SHLQ   $SHIFT, CX
	SPREAD (BX), Y13
	SPREAD PART(BX), Y14
	SPREAD -PART(BX)(DX*PART), Y15
	XORQ   AX, AX
	JMP    next

sum:
	PREFETCHT0 AHEAD(R8)(AX*1)
	PREFETCHT0 AHEAD(R9)(AX*1)
	TIMES      (R8)(AX*1), Y13, Y0
	TIMES      (R9)(AX*1), Y14, Y1
	PLUS       Y1, Y0, Y0
	CMPQ       DX, $2
	JEQ        4(PC)
	PREFETCHT0 AHEAD(R10)(AX*1)
	TIMES      (R10)(AX*1), Y15, Y1
	PLUS       Y1, Y0, Y0
	VMOVUPS    Y0, (DI)(AX*1)
	ADDQ       $32, AX

next:
	CMPQ AX, CX
	JLT  sum
	VZEROUPPER
	RET

TEXT DOT(SB), NOSPLIT, $0-56
	MOVQ   x_base+0(FP), R8
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), R9
	SHLQ   $SHIFT, CX
	VXORPD Y0, Y0, Y0
	XORQ   AX, AX
	JMP    next

sum:
	PREFETCHT0 AHEAD(R8)(AX*1)
	PREFETCHT0 AHEAD(R9)(AX*1)
	WIDEN      (R8)(AX*1), Y1
	WIDEN      (R9)(AX*1), Y2
	VMULPD     Y1, Y2, Y1
	VADDPD     Y1, Y0, Y0
	ADDQ       $(4*PART), AX

next:
	CMPQ    AX, CX
	JLT     sum
	MOVQ    sums+48(FP), DI
	VMOVUPD Y0, (DI)
	VZEROUPPER
	RET

#undef COMBINE
#undef DOT
#undef PLUS
#undef WIDEN
