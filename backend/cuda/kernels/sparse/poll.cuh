// Memory accesses for values that other thread blocks are waiting for, and for values read only once.
#pragma once

#include "common/scalar.cuh"

// peek reads x as it is now, and publish writes it at once. Each piece of 8 bytes moves whole.
template <class X>
INLINE X peek(const X* p) {
  X x;
  if constexpr (sizeof(X) == 4) {
    unsigned bits;
    asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(bits) : "l"(p));
    memcpy(&x, &bits, sizeof(X));
  } else {
    unsigned long long bits[sizeof(X) / 8];
    if constexpr (sizeof(X) == 8) asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(bits[0]) : "l"(p));
#pragma unroll
    for (int i = 1; i < sizeof(X) / 8; i += 2) {
      asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];" : "=l"(bits[i - 1]), "=l"(bits[i]) : "l"((const int4*)p + i / 2));
    }
    memcpy(&x, bits, sizeof(X));
  }
  return x;
}

template <class X>
INLINE void publish(X* p, X x) {
  if constexpr (sizeof(X) == 4) {
    unsigned bits;
    memcpy(&bits, &x, sizeof(X));
    asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" : : "l"(p), "r"(bits));
  } else {
    unsigned long long bits[sizeof(X) / 8];
    memcpy(bits, &x, sizeof(X));
    if constexpr (sizeof(X) == 8) asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" : : "l"(p), "l"(bits[0]));
#pragma unroll
    for (int i = 1; i < sizeof(X) / 8; i += 2) {
      asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" : : "l"((int4*)p + i / 2), "l"(bits[i - 1]), "l"(bits[i]));
    }
  }
}

// Memory for results starts as all one bits, a NaN that no finished result is allowed to be.
INLINE bool pending(float x) { return __float_as_int(x) == -1; }
INLINE bool pending(double x) { return __double2hiint(x) == -1; }
template <class F>
INLINE bool pending(Complex<F> x) { return pending(x.re) | pending(x.im); }

template <class F>
INLINE F finished(F x) { return pending(x) ? notANumber<F>() : x; }
template <class F>
INLINE Complex<F> finished(Complex<F> x) { return {finished(x.re), finished(x.im)}; }

// held makes the compiler work out a value now, and not when time is short.
INLINE unsigned held(unsigned x) {
  asm volatile("" : "+r"(x));
  return x;
}

// readOnce tells the caches to drop x first.
template <class F>
INLINE F readOnce(const F* x) { return __ldcs(x); }
INLINE Complex<float> readOnce(const Complex<float>* x) {
  const float2 parts = __ldcs(reinterpret_cast<const float2*>(x));
  return {parts.x, parts.y};
}
INLINE Complex<double> readOnce(const Complex<double>* x) {
  const double2 parts = __ldcs(reinterpret_cast<const double2*>(x));
  return {parts.x, parts.y};
}

// awaitAll reads each pending x[k] again from where(k), until the warp has none left.
template <class T, int K, class Where>
INLINE void awaitAll(T (&x)[K], Where where) {
  for (;;) {
    bool waiting[K], any = false;
#pragma unroll
    for (int k = 0; k < K; k++) any |= waiting[k] = pending(x[k]);
    if (!__any_sync(kWholeWarp, any)) return;
#pragma unroll
    for (int k = 0; k < K; k++) {
      if (waiting[k]) x[k] = peek(where(k));
    }
  }
}
