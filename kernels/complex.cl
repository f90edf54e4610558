// Complex arithmetic. Special values follow Annex G of the C standard.
//
// Each operation takes the plain formula first. Only if some lane overflowed, or holds a special
// value, is a careful version called, and only those lanes take its result. Its operands go in an
// array, or compilers would store them for the call on the common path too.

//: make = ($T){($V)($0), ($V)($1)}

//: choose complex
INLINE $T $self($M mask, $T a, $T b) { return @make(mask ? a.re : b.re, mask ? a.im : b.im); }

//: if_else complex = @choose(@real.from_bool($0), $1, $2)
//: re complex = $0.re
//: im complex = $0.im
//: conj complex = @make($0.re, -$0.im)
//: neg complex = @make(-$0.re, -$0.im)
//: swapped = @make($0.im, $0.re)
//: times_i = @make(-$0.im, $0.re)
//: over_i = @make($0.im, -$0.re)
//: norm_sqr complex = $0.re * $0.re + $0.im * $0.im
//: abs complex = @real.hypot($0.re, $0.im)
//: arg complex = @real.atan2($0.im, $0.re)
//: largest_part complex = @real.larger(@real.fabs($0.re), @real.fabs($0.im))

//: finite complex = @real.finite($0.re) && @real.finite($0.im)
//: infinite complex = @real.infinite($0.re) || @real.infinite($0.im)
//: is_zero = $0.re == 0.0 && $0.im == 0.0
//: all_nan = $0.re != $0.re && $0.im != $0.im
//: is_nan complex = @to_bool($0.re != $0.re || $0.im != $0.im)
//: is_finite complex = @to_bool(@finite($0))
//: eq_elem complex = @to_bool($0.re == $1.re && $0.im == $1.im)
//: ne_elem complex = @to_bool($0.re != $1.re || $0.im != $1.im)

//: add complex = @make($0.re + $1.re, $0.im + $1.im)
//: sub complex = @make($0.re - $1.re, $0.im - $1.im)
//: add_real = @make($0.re + $1, $0.im)
//: sub_real = @make($0.re - $1, $0.im)
//: mul_real complex = @make($0.re * $1, $0.im * $1)
//: div_real = @make($0.re / $1, $0.im / $1)
//: real_add = @make($0 + $1.re, $1.im)
//: real_sub = @make($0 - $1.re, -$1.im)
//: real_mul = @make($0 * $1.re, $0 * $1.im)
//: real_div = @div(@make($0, 0), $1)
//: sqr complex = @mul($0, $0)
//: mul_add complex = @add(@mul($0, $1), $2)

// For sums of products, where speed counts and special values do not.
//: fma complex
INLINE $T $self($T a, $T b, $T c) {
  return @make(@real.fma(a.re, b.re, @real.fma(-a.im, b.im, c.re)), @real.fma(a.re, b.im, @real.fma(a.im, b.re, c.im)));
}

//: fast_mul
INLINE $T $self($T a, $T b) {
  return @make(@real.fma(a.re, b.re, -a.im * b.im), @real.fma(a.re, b.im, a.im * b.re));
}

// As `fma`, where the second factor is real.
//: fma_by_real complex = @make(@real.fma($0.re, $1, $2.re), @real.fma($0.im, $1, $2.im))
//: fma_by_real = @fma($0, $1, $2)

//: plain_mul complex
INLINE $T $self($T a, $T b) { return @make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }

// The direction of an infinity: 1 for each infinite part and 0 for the other, with their signs.
//: direction
INLINE $T $self($T z) {
  return @make(@real.copysign(@real.infinite(z.re) ? ($V)(1.0) : ($V)(0.0), z.re),
               @real.copysign(@real.infinite(z.im) ? ($V)(1.0) : ($V)(0.0), z.im));
}

//: without_nan = @make($0.re != $0.re ? ($V)(0.0) : $0.re, $0.im != $0.im ? ($V)(0.0) : $0.im)

//: mul_careful
RARE $T $self(const $T *operands) {
  const $T a = operands[0], b = operands[1], plain = @plain_mul(a, b);
  const $V shrink = ($V)($pick{0x1p-65, 0x1p-513}), grow = ($V)($pick{0x1p65, 0x1p513});
  const $T small = @plain_mul(@mul_real(a, shrink), @mul_real(b, shrink));
  const $M is_finite = @finite(a) && @finite(b);
  const $T redone = @make(is_finite && !@real.finite(plain.re) ? small.re * grow * grow : plain.re,
                          is_finite && !@real.finite(plain.im) ? small.im * grow * grow : plain.im);
  // An infinity times anything but zero or NaN is an infinity.
  const $T boxed = @plain_mul(@choose(@infinite(a), @direction(a), @without_nan(a)),
                              @choose(@infinite(b), @direction(b), @without_nan(b)));
  return @choose(@all_nan(plain) && (@infinite(a) || @infinite(b)), @mul_real(boxed, @real.highest), redone);
}

//: mul complex
INLINE $T $self($T a, $T b) {
  const $T plain = @plain_mul(a, b);
  if (__builtin_expect(!@real.any(!@real.finite(plain.re + plain.im)), 1)) return plain;
  const $T operands[2] = {a, b};
  return @mul_careful(operands);
}

//: plain_div
INLINE $T $self($T a, $T b) {
  const $V norm = @norm_sqr(b);
  return @make((a.re * b.re + a.im * b.im) / norm, (a.im * b.re - a.re * b.im) / norm);
}

// The exponent of the larger part, or 0 if that is not a finite number.
//: scale_of = @finite($0) ? @real.exponent_of(@largest_part($0)) : ($M)(0)
//: scaled complex = @make(@real.scaled($0.re, $1), @real.scaled($0.im, $1))

//: div_careful
RARE $T $self(const $T *operands, $M is_odd) {
  const $T a = operands[0], b = operands[1];
  const $M above = @scale_of(a), below = @scale_of(b);
  const $T unit = @scaled(b, -below), quotient = @plain_div(@scaled(a, -above), unit);
  const $T value = @scaled(quotient, above - below);
  const $T by_zero = @mul_real(a, @real.copysign(@real.highest, b.re));
  const $T of_infinity = @plain_mul(@direction(a), @conj(unit));
  const $T by_infinity = @plain_mul(@scaled(a, -above), @conj(@direction(b)));
  $T special = @choose(@infinite(b) && @finite(a), @mul_real(by_infinity, 0.0), value);
  special = @choose(@infinite(a) && @finite(b), @mul_real(of_infinity, @real.highest), special);
  special = @choose(@all_nan(value), @choose(@is_zero(b), by_zero, special), value);
  return @choose(is_odd, special, @plain_div(a, b));
}

//: div complex
INLINE $T $self($T a, $T b) {
  const $U low = as_$U(($V)($pick{0x1p-50, 0x1p-480})), high = as_$U(($V)($pick{0x1p60, 0x1p500}));
  const $V above = @real.fabs(a.re) + @real.fabs(a.im), below = @real.fabs(b.re) + @real.fabs(b.im);
  // Magnitudes are ordered as their bits are. Taking 1 off lets a zero numerator pass.
  const $U numerator = as_$U(above) - 1, least = numerator < as_$U(below) ? numerator : as_$U(below);
  const $M is_odd = as_$M((least - low) | (high - as_$U(@real.fabs(above + below)))) < 0;
  if (__builtin_expect(!@real.any(is_odd), 1)) return @plain_div(a, b);
  const $T operands[2] = {a, b};
  return @div_careful(operands, is_odd);
}

// Its zeros have the signs of conj z, so functions of 1 / z stay on their side of a cut.
//: recip complex
INLINE $T $self($T z) {
  const $T value = @div(@make(1.0, 0.0), z);
  return @make(@real.copysign(value.re, z.re), @real.copysign(@is_zero(z) ? ($V)(0.0) : value.im, -z.im));
}

// z, by a power of two that makes its square safe.
//: safely_scaled
INLINE $T $self($T z, $V *scale) {
  const $V top = @largest_part(z);
  *scale = @real.safe_scale(top);
  return @mul_real(z, *scale);
}

//: length = @real.sqrt(@real.fma($0.re, $0.re, $0.im * $0.im))

//: sgn complex
INLINE $T $self($T z) {
  $V scale;
  const $T safe = @safely_scaled(@choose(@infinite(z) && z.re == z.re && z.im == z.im, @direction(z), z), &scale);
  const $V size = @length(safe);
  return @choose(size == 0.0, @make(0.0, 0.0), @div_real(safe, size));
}

//: sqrt complex
INLINE $T $self($T z) {
  $V scale;
  const $T safe = @safely_scaled(z, &scale);
  // The scales are even powers of two, so halving the exponent gives their roots.
  const $V unscale = @real.two_to(-@real.exponent_of(scale) >> 1);
  const $V root = @real.sqrt(0.5 * (@real.fabs(safe.re) + @length(safe))) * unscale;
  const $V larger = @infinite(z) ? @real.highest : root;
  const $V smaller = @real.infinite(z.im) ? larger : larger == 0.0 ? larger : @real.fabs(z.im) / (2.0 * larger);
  return @make(z.re < 0.0 ? smaller : larger, @real.copysign(z.re < 0.0 ? larger : smaller, z.im));
}

//: rsqrt complex = @recip(@sqrt($0))
