// A tile of 32 rows in one warp's registers, and its products on the tensor cores.
//
// Those work in double precision, which some GPUs do far more slowly than single. So a kernel with
// tiles in single precision has a twin, named with the suffix _fp32, whose sums are floats. Its lanes
// hand the operands round and use the ordinary multipliers. planner.tileKernel chooses between them.
#pragma once

#include <type_traits>

#include "common/ptx.cuh"

// TensorSum is the type in which products are summed, except in the twins.
template <class T>
using TensorSum = Wide<Real<T>>;

// A Tile has C groups of 8 columns. Lane 4g + t holds rows g, g + 8, g + 16 and g + 24, and
// columns 2t and 2t + 1 of each group.
template <class T, int C, class W = TensorSum<T>>
struct Tile {
  static constexpr bool kComplex = !std::is_same_v<T, Real<T>>, kFloats = std::is_same_v<W, float>;

  W re[C][4][2], im[C][4][2];

  static INLINE int g() { return threadIdx.x % 32 / 4; }
  static INLINE int t() { return threadIdx.x % 4; }
  static INLINE int row(int r) { return 8 * r + g(); }
  static INLINE int column(int c, int e) { return 8 * c + 2 * t() + e; }

  // forEach calls visit(c, r, e) for each of the lane's elements.
  template <class Visit>
  static INLINE void forEach(Visit visit) {
#pragma unroll
    for (int slot = 0; slot < C * 8; slot++) visit(slot / 8, slot % 4, slot / 4 % 2);
  }

  // The tensor cores want like parts in neighbouring registers, and memory wants a complex number's
  // two parts there. Without this addition between them, the compiler keeps to memory's order and
  // moves every register there and back around each product.
  static INLINE W apart(W x) { return sizeof(T) == 16 ? x + 0 : x; }

  INLINE T get(int c, int r, int e) const { return Traits<T>::make(apart(re[c][r][e]), apart(im[c][r][e])); }
  INLINE void set(int c, int r, int e, T x) { re[c][r][e] = apart(realPart(x)), im[c][r][e] = apart(imaginaryPart(x)); }
  // from returns x less an element, rounded once.
  INLINE T from(T x, int c, int r, int e) const { return Traits<T>::make(realPart(x) - re[c][r][e], imaginaryPart(x) - im[c][r][e]); }

  struct TensorLeft {
    W re[4], im[4];
    INLINE TensorLeft(const T (&a)[4]) {
#pragma unroll
      for (int r = 0; r < 4; r++) re[r] = apart(realPart(a[r])), im[r] = apart(imaginaryPart(a[r]));
    }
  };
  struct FloatLeft {
    T negated[4][4];  // all four columns of the lane's rows
    INLINE FloatLeft(const T (&a)[4]) {
#pragma unroll
      for (int e = 0; e < 16; e++) negated[e / 4][e % 4] = negate(fromLane(a[e % 4], e / 4, 4));
    }
  };
  // Left is four columns of A: the lane gives A(row(r), t) for each r. The whole warp must make it.
  using Left = std::conditional_t<kFloats, FloatLeft, TensorLeft>;

  // add adds their product with four rows of B to column group c. b is B(t, 8c + g), in T's precision or W's.
  template <class Right>
  INLINE void add(int c, const Left& a, Right b) { addGroup(c, a, b); }

  INLINE void addGroup(int c, const FloatLeft& a, T b) {
#pragma unroll
    for (int slot = 0; slot < 8; slot++) {
      const int k = slot / 2, e = slot % 2;
      const T right = fromLane(b, 4 * column(0, e) + k);
#pragma unroll
      for (int r = 0; r < 4; r++) set(c, r, e, subMul(get(c, r, e), a.negated[k][r], right));
    }
  }

  template <class Right>
  INLINE void addGroup(int c, const TensorLeft& a, Right b) {
    const W bRe = realPart(b), bIm = imaginaryPart(b);
    auto into = [&](W(&sum)[4][2], const W(&left)[4], W factor) {
      multiplyAdd(sum[0], sum[1], left[0], left[1], factor);
      multiplyAdd(sum[2], sum[3], left[2], left[3], factor);
    };
    into(re[c], a.re, bRe);
    if constexpr (kComplex) into(im[c], a.re, bIm), into(re[c], a.im, -bIm), into(im[c], a.im, bRe);
  }

  // A lane takes its share of a product's depth in packets of 16 bytes, and so many steps at once.
  static constexpr int kPacket = 16 / sizeof(T), kSteps = kPacket < 2 ? 2 : kPacket;

  // An Operand is 32 rows of A, or columns of B, in global memory. Those past the last repeat it.
  struct Operand {
    const T* first;
    int last;
    unsigned sideways, deeper;

    INLINE bool inPackets() const { return kPacket > 1 && deeper == 1 && (size_t(first) | sideways * sizeof(T)) % 16 == 0; }

    template <bool kInPackets, int R>
    INLINE void read(T (&into)[kSteps][R], int k) const {
#pragma unroll
      for (int e = 0; e < kSteps * R; e++) {
        const int s = e / R, r = e % R, start = k + s / kPacket * 4 * kPacket + t() * kPacket;
        const unsigned across = min(row(r), last) * sideways;
        if constexpr (kInPackets) {
          const int4 packet = *reinterpret_cast<const int4*>(inGlobal(first) + (across + start));
          memcpy(&into[s][r], reinterpret_cast<const T*>(&packet) + s % kPacket, sizeof(T));
        } else {
          into[s][r] = inGlobal(first)[across + (start + s % kPacket) * deeper];
        }
      }
    }
  };

  // addProduct adds A·B, or A times B's conjugate, to a depth that is a multiple of 4·kSteps, as 16 is. The operands
  // must be laid out alike. It calls passing(k) as it reaches each multiple of 32.
  template <bool kConjugate, class Passing>
  INLINE void addProduct(Operand a, Operand b, int depth, Passing passing) {
    if (C == 4 && a.inPackets()) return addSteps<kConjugate, true>(a, b, depth, passing);
    addSteps<kConjugate, false>(a, b, depth, passing);
  }

  // addShortProduct is addProduct for any depth, and slower.
  template <bool kConjugate>
  INLINE void addShortProduct(Operand a, Operand b, int depth) {
#pragma unroll 1
    for (int k = t(); k - t() < depth; k += 4) {
      auto read = [&](Operand from, int r) { return k < depth ? inGlobal(from.first)[min(row(r), from.last) * from.sideways + k * from.deeper] : T{}; };
      T left[4], right[C];
#pragma unroll
      for (int r = 0; r < 4; r++) left[r] = read(a, r);
#pragma unroll
      for (int c = 0; c < C; c++) right[c] = read(b, c);
      const Left now(left);
#pragma unroll
      for (int c = 0; c < C; c++) add(c, now, kConjugate ? conjugate(right[c]) : right[c]);
    }
  }

  // addStaged is addProduct for operands in shared memory, with A(i, k) at a[k·kLead + i] and B(k, j) at b[k·kLead + j].
  template <bool kConjugate, int kDepth, int kLead>
  INLINE void addStaged(const T* a, const T* b) {
    const int first = t() * kPacket * kLead + g();
#pragma unroll
    for (int s = 0; s < kDepth / 4; s++) {
      const int at = first + (s / kPacket * 4 * kPacket + s % kPacket) * kLead;
      const Left now({a[at], a[at + 8], a[at + 16], a[at + 24]});
#pragma unroll
      for (int c = 0; c < C; c++) add(c, now, kConjugate ? conjugate(b[at + 8 * c]) : b[at + 8 * c]);
    }
  }

  template <bool kConjugate, bool kInPackets, class Passing>
  INLINE void addSteps(Operand a, Operand b, int depth, Passing passing) {
#pragma unroll 1
    for (int k = 0; k < depth; k += 4 * kSteps) {
      T left[kSteps][4], right[kSteps][C];
      a.template read<kInPackets>(left, k), b.template read<kInPackets>(right, k);
      if (k % 32 == 0) passing(k);
#pragma unroll
      for (int s = 0; s < kSteps; s++) {
        const Left now(left[s]);
#pragma unroll
        for (int c = 0; c < C; c++) add(c, now, kConjugate ? conjugate(right[s][c]) : right[s][c]);
      }
    }
  }
};
