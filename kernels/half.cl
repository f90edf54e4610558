// Conversions of `f16`, which kernels hold as its bits. They are written out because drivers differ
// in subnormal numbers, and some round a `double` twice. The type in scope is the `f32`.

//: from_half nvidia
INLINE $V $self(ushort$N half_bits) {
  float lanes[$W];
  $each{asm("cvt.f32.f16 %0, %1;" : "=f"(lanes[$l]) : "h"((ushort)half_bits$.));}
  return @from_array(lanes);
}

//: from_half
INLINE $V $self(ushort$N half_bits) {
  const $U bits = @to_words(half_bits), magnitude = bits & 0x7fff, rebias = ($U)((127 - 15) << 23);
  const $U normal = (magnitude << 13) + rebias, special = normal + rebias;
  // This product is a normal `f32`, so a device that flushes subnormal ones gets it right too.
  const $U subnormal = as_$U(@as_floats(as_$M(magnitude)) * 0x1p-24);
  return as_$V((magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? normal : special) | (bits & 0x8000) << 16);
}

//: to_half nvidia
INLINE ushort$N $self($V x) {
  ushort lanes[$W];
  $each{asm("cvt.rn.f16.f32 %0, %1;" : "=h"(lanes[$l]) : "f"((float)x$.));}
  return (ushort$N)($lanes{lanes[$l]});
}

// Rounds to the nearest, and ties to even.
//: to_half
INLINE ushort$N $self($V x) {
  const $U magnitude = as_$U(@fabs(x)), rebias = ($U)((127 - 15) << 23);
  const $U normal = (magnitude - rebias + 0xfff + (magnitude >> 13 & 1)) >> 13;
  // Beside 0.5 an `f32` has the spacing of subnormal `f16`s, so the addition does the rounding.
  const $U subnormal = as_$U(@fabs(x) + 0.5) - as_uint(0.5);
  const $U special = x == x ? ($U)(0x7c00) : ($U)(0x7e00);
  const $U rounded = @fabs(x) < 0x1p-14 ? subnormal : @fabs(x) < 0x1p16 ? normal : special;
  return @to_shorts(rounded | (as_$U(x) >> 16 & 0x8000));
}

// `nearest` is `exact` as an `f32`. If that lost anything, this takes the neighbour with an odd last
// bit, which cannot be a tie between two `f16`s. Rounding that is the same as rounding `exact`.
//: rounded_to_odd
INLINE $V $self(double$N exact, $V nearest) {
  const double$N back = convert_double$N(nearest);
  const $U is_beyond = as_$U(@to_bool(fabs(back) > fabs(exact))) & 1;
  return as_$V((as_$U(nearest) - is_beyond) | (as_$U(@to_bool(back != exact && back == back)) & 1));
}

//: to_words cpu = __builtin_convertvector($0, $U)
//: to_words = convert_$U($0)
//: to_shorts cpu = __builtin_convertvector($0, ushort$N)
//: to_shorts = convert_ushort$N($0)
