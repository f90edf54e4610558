// Arithmetic in twice the working precision, for exponents and angles that are later magnified.

// The number `hi + lo`.
//: twofold
typedef struct { $V hi, lo; } $self;

//: pair
INLINE @twofold $self($V hi, $V lo) { const @twofold x = {hi, lo}; return x; }

//: exact_sum
INLINE @twofold $self($V a, $V b) {
  const $V hi = a + b, from_b = hi - a;
  return @pair(hi, (a - (hi - from_b)) + (b - from_b));
}

// As `exact_sum`, where `a` is the larger or zero.
//: ordered_sum
INLINE @twofold $self($V a, $V b) { return @pair(a + b, b - ((a + b) - a)); }

//: exact_product
INLINE @twofold $self($V a, $V b) { return @pair(a * b, @fma(a, b, -(a * b))); }

//: plus
INLINE @twofold $self(@twofold a, @twofold b) {
  const @twofold sum = @exact_sum(a.hi, b.hi);
  return @ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

//: times
INLINE @twofold $self(@twofold a, $V b) {
  const @twofold product = @exact_product(a.hi, b);
  return @pair(product.hi, @fma(a.lo, b, product.lo));
}

//: over
INLINE @twofold $self(@twofold a, @twofold b) {
  const $V inverse = 1.0 / b.hi, hi = a.hi * inverse;
  return @pair(hi, (@fma(-hi, b.hi, a.hi) + @fma(-hi, b.lo, a.lo)) * inverse);
}

// atanh s if `sign` is 1 and atan s if it is -1, for |s| up to 0.2.
//: odd_series
INLINE @twofold $self(@twofold s, $S sign) {
  const @twofold square = @exact_product(s.hi, s.hi), cube = @times(square, s.hi);
  const $V u = sign * square.hi;
  const @twofold third = @times(cube, ($V)(sign * @THIRD));
  const $V rest = sign * cube.hi * @fma(u, @odd_tail(u), ($V)(@THIRD_2));
  const @twofold sum = @ordered_sum(s.hi, third.hi);
  return @ordered_sum(sum.hi, sum.lo + (third.lo + rest + @fma(s.lo, @fma(u, u, u), s.lo)));
}

// Splits a positive finite number into 2^exponent times a result within a factor of sqrt 2 of 1.
//: near_one
INLINE $V $self($V x, $V *exponent) {
  const $M is_subnormal = x < @TINIEST_NORMAL, origin = as_$M(($V)(@SQRT_HALF));
  const $U moved = as_$U(is_subnormal ? x * 0x1p60 : x) - as_$U(origin);
  const $M count = as_$M(moved) >> @MANTISSA_BITS;
  *exponent = as_$V(as_$M(($V)(@ROUNDER)) + count) - (is_subnormal ? ($V)(@ROUNDER + 60.0) : ($V)(@ROUNDER));
  return as_$V((moved & ((($U)(1) << @MANTISSA_BITS) - 1)) + as_$U(origin));
}

// Adding this rounds a small number to an integer, which then lies in the low bits.
//: ROUNDER = $pick{0x1.8p23, 0x1.8p52}

// ln(x * 2^more), for positive finite x.
//: long_ln
INLINE @twofold $self($V x, $V more) {
  $V exponent;
  const $V m = @near_one(x, &exponent);
  const @twofold half_ln = @odd_series(@over(@pair(m - 1.0, @zero), @exact_sum(m, ($V)(1.0))), 1.0);
  const @twofold whole = @times(@pair(($V)(@LN_2), ($V)(@LN_2_2)), exponent + more);
  return @plus(whole, @pair(2.0 * half_ln.hi, 2.0 * half_ln.lo));
}

// The angle of a point whose coordinates are finite, not both zero, and safe to multiply.
//: long_angle
INLINE @twofold $self($V y, $V x) {
  const $M is_steep = @fabs(y) > @fabs(x);
  const $V a = is_steep ? @fabs(y) : @fabs(x), b = is_steep ? @fabs(x) : @fabs(y);
  // Turns the point back by 0, about 22.5 or 45 degrees.
  const $M is_low = b < 0.198 * a, is_high = b > 0.668 * a;
  const $V slope = is_low ? @zero : is_high ? ($V)(1.0) : ($V)(@TAN_EIGHTH);
  const @twofold turn = @pair(is_low ? @zero : is_high ? ($V)(@PI / 4) : ($V)(@EIGHTH),
                              is_low ? @zero : is_high ? ($V)(@PI_2 / 4) : ($V)(@EIGHTH_2));
  const @twofold rise = @plus(@pair(b, @zero), @exact_product(-slope, a));
  const @twofold run = @plus(@pair(a, @zero), @exact_product(slope, b));
  const @twofold octant = @plus(turn, @odd_series(@over(rise, run), -1.0));
  const $V quarters = is_steep ? ($V)(1.0) : @signbit(x) ? ($V)(2.0) : @zero;
  const $V sense = is_steep != @signbit(x) ? ($V)(-1.0) : ($V)(1.0), side = @copysign(($V)(1.0), y);
  const @twofold angle = @plus(@pair(quarters * @HALF_PI, quarters * @HALF_PI_2), @pair(sense * octant.hi, sense * octant.lo));
  return @pair(side * angle.hi, side * angle.lo);
}
