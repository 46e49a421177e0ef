// A warp's strip: 16 rows of a column-major matrix in shared memory. The warp holds eight of its columns, M, in
// registers, and takes M·U from the others, eight columns at a time.
//
// Double precision takes the tensor cores, and single precision the FP32 units, for the reasons in fragment.cuh.
#pragma once

#include "fragment.cuh"

// Upper is U: eight rows of up to N columns, in planes that each have one packet of every column.
template <class T, int N>
struct Upper {
  static constexpr int kPacket = Packet<T>::kSize, kPlanes = 8 / kPacket;

  // The spare packets keep the tensor cores' lanes in different banks.
  Packet<T> at[kPlanes][N + (kPacket == 1 ? 1 : 2)];
};

// A Strip's matrix has N rows, and its columns are an odd number of packets apart. Both kinds of strip have these:
//   load(k0)                takes the columns from k0 on as M
//   clear(which)            zeroes the rows of M that have a bit
//   read(j0, upper)         returns the lane's Block of the columns from j0 on
//   setOnes(block, rowOf)   makes its column j that of the identity which has its one in row rowOf(j) of the strip
//   subtract(block)         takes M·U from it
//   write(j0, block)        puts it back
template <class T, int N, bool kTensor = sizeof(Real<T>) == 8>
struct Strip;

template <class T, int N>
constexpr int kStripLead = N + Packet<T>::kSize;

// A lane has four rows of one column. Neighbouring lanes share the column, which halves the time to read U.
template <class T, int N>
struct Strip<T, N, false> {
  static constexpr int P = Packet<T>::kSize, kPackets = 4 / P;
  struct Block {
    Packet<T> u[8 / P], c[kPackets];
  };

  T* const top;
  const int lane = threadIdx.x % 32, column = (lane & 6) | (lane >> 3 & 1), first = ((lane >> 3 & 2) | (lane & 1)) * P;
  Packet<T> m[8][kPackets];

  // row returns that of the lane's element e.
  INLINE int row(int e) const { return first + e / P * 4 * P + e % P; }
  INLINE Packet<T>& at(int packet, int j) const { return Packet<T>::at(top + j * kStripLead<T, N> + row(packet * P)); }

  INLINE void load(int k0) {
#pragma unroll
    for (int e = 0; e < 8 * kPackets; e++) m[e % 8][e / 8] = at(e / 8, k0 + e % 8);
  }

  INLINE void clear(unsigned which) {
#pragma unroll
    for (int e = 0; e < 4; e++) {
#pragma unroll
      for (int k = 0; k < 8; k++) m[k][e / P].x[e % P] = which >> row(e) & 1 ? T{} : m[k][e / P].x[e % P];
    }
  }

  INLINE Block read(int j0, const Upper<T, N>& upper) const {
    Block block;
#pragma unroll
    for (int plane = 0; plane < 8 / P; plane++) block.u[plane] = upper.at[plane][j0 + column];
#pragma unroll
    for (int packet = 0; packet < kPackets; packet++) block.c[packet] = at(packet, j0 + column);
    return block;
  }

  template <class RowOf>
  INLINE void setOnes(Block& block, RowOf rowOf) const {
#pragma unroll
    for (int e = 0; e < 4; e++) block.c[e / P].x[e % P] = fromReal<T>(row(e) == rowOf(column));
  }

  INLINE void subtract(Block& block) const {
#pragma unroll
    for (int k = 0; k < 8; k++) {
#pragma unroll
      for (int e = 0; e < 4; e++) block.c[e / P].x[e % P] = subMul(block.c[e / P].x[e % P], m[k][e / P].x[e % P], block.u[k / P].x[k % P]);
    }
  }

  INLINE void write(int j0, const Block& block) const {
#pragma unroll
    for (int packet = 0; packet < kPackets; packet++) at(packet, j0 + column) = block.c[packet];
  }
};

// Lane 4g + t has rows g and g + 8, and columns 2t and 2t + 1. A complex product is a real one of twice the depth and
// width, whose neighbouring columns are an element's two parts. So elements keep the order that they have in memory.
template <class T, int N>
struct Strip<T, N, true> {
  static constexpr bool kComplex = sizeof(T) == 16;
  struct Block {
    T u[1 + kComplex][2];  // by column and step
    T c[2][2];             // by row and column
  };

  T* const top;
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  double re[2][2], im[2][2];  // of -M, by column and row

  INLINE T& at(int r, int j) const { return top[j * kStripLead<T, N> + 8 * r + g]; }

  INLINE void load(int k0) {
#pragma unroll
    for (int e = 0; e < 4; e++) {
      const T x = at(e % 2, k0 + 2 * t + e / 2);
      re[e / 2][e % 2] = 0 - realPart(x), im[e / 2][e % 2] = 0 - imaginaryPart(x);
    }
  }

  INLINE void clear(unsigned which) {
#pragma unroll
    for (int e = 0; e < 4; e++) {
      if (which >> (8 * (e % 2) + g) & 1) re[e / 2][e % 2] = im[e / 2][e % 2] = 0;
    }
  }

  INLINE Block read(int j0, const Upper<T, N>& upper) const {
    Block block;
    if constexpr (kComplex) {
#pragma unroll
      for (int e = 0; e < 4; e++) block.u[e / 2][e % 2] = upper.at[2 * t + e % 2][j0 + (g & 6) + e / 2].x[0];
    } else {
      const Packet<T> u = upper.at[t][j0 + g];
      block.u[0][0] = u.x[0], block.u[0][1] = u.x[1];
    }
#pragma unroll
    for (int e = 0; e < 4; e++) block.c[e / 2][e % 2] = at(e / 2, j0 + 2 * t + e % 2);
    return block;
  }

  template <class RowOf>
  INLINE void setOnes(Block& block, RowOf rowOf) const {
#pragma unroll
    for (int e = 0; e < 4; e++) block.c[e / 2][e % 2] = fromReal<T>(e / 2 * 8 + g == rowOf(2 * t + e % 2));
  }

  INLINE void subtract(Block& block) const {
    if constexpr (kComplex) {
#pragma unroll
      for (int e = 0; e < 2; e++) {
        double above[2] = {block.c[0][e].re, block.c[0][e].im}, below[2] = {block.c[1][e].re, block.c[1][e].im};
#pragma unroll
        for (int k = 0; k < 2; k++) {
          const T u = block.u[e][k];
          const double minusIm = __hiloint2double(__double2hiint(u.im) ^ 1 << 31, __double2loint(u.im));  // without the FP64 units
          multiplyAdd(above, below, re[k][0], re[k][1], g % 2 ? u.im : u.re);
          multiplyAdd(above, below, im[k][0], im[k][1], g % 2 ? u.re : minusIm);
        }
        block.c[0][e] = {above[0], above[1]}, block.c[1][e] = {below[0], below[1]};
      }
    } else {
#pragma unroll
      for (int k = 0; k < 2; k++) multiplyAdd(block.c[0], block.c[1], re[k][0], re[k][1], block.u[0][k]);
    }
  }

  INLINE void write(int j0, const Block& block) const {
#pragma unroll
    for (int e = 0; e < 4; e++) at(e / 2, j0 + 2 * t + e % 2) = block.c[e / 2][e % 2];
  }
};
