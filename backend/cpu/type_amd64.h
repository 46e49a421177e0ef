// The instructions for the number type that DOUBLE and COMPLEX select.

#ifdef SHIFT
#undef SHIFT
#undef BROADCAST
#undef FIRST_PARTS
#undef SECOND_PARTS
#undef SWAP_PARTS
#undef REAL_SIGNS
#undef IMAGINARY_SIGNS
#undef MASKED
#undef ADD_PRODUCT
#undef SUB_PRODUCT
#undef PART
#undef MINUS
#undef MINUS_PLUS
#undef TIMES
#undef OVER
#undef SPREAD
#undef NARROW
#undef MOVE_PART
#undef ADD_PRODUCT_OF_ONE
#endif

// Operations on real lanes, of PART bytes. NARROW converts a float64, and SPREAD copies one lane to all.
#ifdef DOUBLE
#define SECOND_PARTS    VPERMILPD $15,
#define SWAP_PARTS      VPERMILPD $5,
#define REAL_SIGNS      signs64<>+0(SB)
#define IMAGINARY_SIGNS signs64<>+8(SB)
#define MASKED          VMASKMOVPD
#define ADD_PRODUCT     VFMADD231PD
#define SUB_PRODUCT     VFNMADD231PD
#define PART            8
#define MINUS           VSUBPD
#define MINUS_PLUS      VADDSUBPD
#define TIMES           VMULPD
#define OVER            VDIVSD
#define SPREAD          VBROADCASTSD
#define NARROW(x)
#define MOVE_PART          VMOVSD
#define ADD_PRODUCT_OF_ONE VFMADD231SD
#else
#define SECOND_PARTS    VMOVSHDUP
#define SWAP_PARTS      VPERMILPS $0xb1,
#define REAL_SIGNS      signs32<>+0(SB)
#define IMAGINARY_SIGNS signs32<>+4(SB)
#define ADD_PRODUCT     VFMADD231PS
#define SUB_PRODUCT     VFNMADD231PS
#define PART            4
#define MINUS           VSUBPS
#define MINUS_PLUS      VADDSUBPS
#define TIMES           VMULPS
#define OVER            VDIVSS
#define SPREAD          VBROADCASTSS
#define NARROW(x)       VCVTSD2SS x, x, x
#define MOVE_PART          VMOVSS
#define ADD_PRODUCT_OF_ONE VFMADD231SS
#endif

// Operations on elements, of 1<<SHIFT bytes. FIRST_PARTS and SECOND_PARTS copy one part of each
// element over both. AMD's masked stores cost by the lane, so MASKED takes the widest that fit.
#ifdef COMPLEX
#ifdef DOUBLE
#define SHIFT       4
#define BROADCAST   VBROADCASTF128
#define FIRST_PARTS VMOVDDUP
#else
#define SHIFT       3
#define BROADCAST   VBROADCASTSD
#define FIRST_PARTS VMOVSLDUP
#define MASKED      VMASKMOVPD
#endif
#else
#define BROADCAST   SPREAD
#define FIRST_PARTS VMOVUPS
#ifdef DOUBLE
#define SHIFT       3
#else
#define SHIFT       2
#define MASKED      VMASKMOVPS
#endif
#endif
