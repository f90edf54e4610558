// Real functions that are the same on every device. A name with no section is an OpenCL builtin.

//: EPSILON = $pick{0x1p-23, 0x1p-52}
//: TINIEST_NORMAL = $pick{0x1p-126, 0x1p-1022}
//: MANTISSA_BITS = $pick{23, 52}
//: BIAS = $pick{127, 1023}
//: highest real = ($V)(INFINITY)
//: lowest real = ($V)(-INFINITY)
//: nan real = ($V)(NAN)

//: add real = $0 + $1
//: sub real = $0 - $1
//: mul real = $0 * $1
//: div inexact real single = @fabs($1) > 0x1p-126 && @fabs($1) < 0x1p126 ? $0 * (1.0 / $1) : $0 / $1
//: div real = $0 / $1
//: neg real = -$0
//: recip real = 1.0 / $0
//: abs real = @fabs($0)
// Mesa's `fma` gives a zero product's sign even where adding 0 changes it.
//: fma mesa real single
INLINE $V $self($V a, $V b, $V c) { return a == @zero || b == @zero ? a * b + c : fma(a, b, c); }

//: mul_add real = @fma($0, $1, $2)
//: fract real = $0 - @trunc($0)
//: round real = @trunc($0 + @copysign(($V)(0.5 - @EPSILON / 4), $0))
//: round_ties_even real = @rint($0)
//: sgn real = $0 > @zero ? ($V)(1.0) : $0 < @zero ? ($V)(-1.0) : @fabs($0)
//: arg real = $0 != $0 ? $0 : @signbit($0) ? ($V)(@PI) : @zero
//: complex real = @complex.make($0, $1)

// These give the comparison's own mask; `is_nan` and `is_finite` give a `bool`.
//: signbit real = as_$M($0) < 0
//: finite real = @fabs($0) < @highest
//: infinite real = @fabs($0) == @highest
//: is_zero real = $0 == @zero
//: is_nan real = @to_bool($0 != $0)
//: is_finite real = @to_bool(@finite($0))

// NaN wins, and -0 is below +0, so the order of the operands never shows.
//: minimum ampere real single = @min.keeping_nan($0, $1)
//: maximum ampere real single = @max.keeping_nan($0, $1)
//: minimum real = $0 == $1 ? as_$V(as_$M($0) | as_$M($1)) : $0 < $1 || $0 != $0 ? $0 : $1
//: maximum real = $0 == $1 ? as_$V(as_$M($0) & as_$M($1)) : $0 > $1 || $0 != $0 ? $0 : $1

//: keeping_nan
INLINE $V $self($V x, $V y) {
  $S values[$W];
  $each{asm("$A.NaN.f32 %0, %1, %2;" : "=f"(values[$l]) : "f"(x$.), "f"(y$.));}
  return @from_array(values);
}

// For magnitudes, where NaN is dealt with apart.
//: smaller = $0 < $1 ? $0 : $1
//: larger = $0 > $1 ? $0 : $1

// `x` within its bounds, or NaN.
//: bounded = $0 < ($V)($1) ? ($V)($1) : $0 > ($V)($2) ? ($V)($2) : $0

// 2^n, for the exponent of a normal number.
//: two_to = as_$V(($0 + @BIAS) << @MANTISSA_BITS)

// The exponent that a magnitude's bits hold; subnormals give one less than the least normal.
//: exponent_of = (as_$M($0) >> @MANTISSA_BITS) - @BIAS

// x * 2^n, for up to three times the range of exponents.
//: scaled real
INLINE $V $self($V x, $M n) {
  const $M third = n / 3;
  return x * @two_to(n - 2 * third) * @two_to(third) * @two_to(third);
}

// A power of two that brings a magnitude to where its square is safe, and that power's inverse.
//: safe_scale = $0 > $pick{0x1p50, 0x1p500} ? ($V)($pick{0x1p-80, 0x1p-600}) : $0 < $pick{0x1p-40, 0x1p-400} ? ($V)($pick{0x1p100, 0x1p700}) : ($V)(1.0)
//: inverse_of_power = as_$V((($M)(2 * @BIAS) << @MANTISSA_BITS) - as_$M($0))

//: hypot real
INLINE $V $self($V x, $V y) {
  const $V top = @larger(@fabs(x), @fabs(y)), scale = @safe_scale(top), a = x * scale, b = y * scale;
  const $V root = @sqrt(@fma(a, a, b * b)) * @inverse_of_power(scale);
  return @infinite(x) || @infinite(y) ? @highest : root;
}

// The remainder is exact, so a short quotient needs one `fma`. The builtin takes the rest. A division
// that is a few ulps off can miss the quotient by one either way, which the first `fma` shows.
//: rem real
INLINE $V $self($V x, $V y) {
  const $V a = @fabs(x), b = @fabs(y), guess = @trunc(@div(a, b)), rest = @fma(-guess, b, a);
  const $V corrected = rest < @zero ? rest + b : rest >= b ? @fma(-guess - 1.0, b, a) : rest;
  const $V quick = @copysign(corrected, x);
  const $M is_long = !(guess < 0.25 / @EPSILON && @finite(b));
  return @any(is_long) ? is_long ? @long_remainder(x, y) : quick : quick;
}

//: rem_euclid real
INLINE $V $self($V x, $V y) {
  const $V rest = @rem(x, y);
  return rest < @zero ? rest + @fabs(y) : rest;
}

//: long_remainder
RARE $V $self($V x, $V y) { return ($V)($lanes{fmod(x$., y$.)}); }

// NVIDIA's builtin is a root and a division here, since those are asked to be correctly rounded.
//: rsqrt nvidia real single
INLINE $V $self($V x) {
  $S values[$W];
  $each{asm("rsqrt.approx.f32 %0, %1;" : "=f"(values[$l]) : "f"(x$.));}
  return @from_array(values);
}

// A GPU calls its builtins one lane at a time, as its hardware does anyway. A value then never
// depends on the width of the loop or on its neighbours.
//: exp,exp2,exp10,expm1,log1p,rsqrt,erf,erfc,asin,acos,atan,sinh,cosh,tanh,asinh,acosh,atanh gpu real
INLINE $V $self($V x) { return ($V)($lanes{$name(x$.)}); }

//: pow,atan2 gpu real
INLINE $V $self($V x, $V y) { return ($V)($lanes{$name(x$., y$.)}); }

//: ln gpu real
INLINE $V $self($V x) { return ($V)($lanes{log(x$.)}); }

//: ln_1p gpu real = @log1p($0)
//: exp_m1 gpu real = @expm1($0)

//: from_polar real
INLINE $C $self($V r, $V theta) {
  const $C unit = @cis(theta);
  return @complex.make(r * unit.re, theta == @zero && !@finite(r) ? theta : r * unit.im);
}

//: log real = @log2($0) / @log2($1)
//: cot real = 1.0 / @tan($0)
//: sec real = 1.0 / @cos($0)
//: csc real = 1.0 / @sin($0)
//: coth real = 1.0 / @tanh($0)
//: acot real = @atan(1.0 / $0)

// Past this, cosh and sinh are both e^|x| / 2.
//: FLAT = $pick{10.0, 20.0}

// The exponential is taken in halves, since its inverse overflows before the result vanishes.
//: sech real
INLINE $V $self($V x) {
  const $V root = @exp(-0.5 * @fabs(x)), e = root * root;
  return 2.0 * root * root / @fma(e, e, ($V)(1.0));
}

//: csch real
INLINE $V $self($V x) {
  const $V a = @fabs(x), root = @exp(-0.5 * a);
  return @copysign(2.0 * root * root / @exp_m1(-2.0 * a), x);
}

// These are ill-conditioned in 1 / x near 1, so they work from x itself.
//: leg = @sqrt(@fabs($0) - 1.0) * @sqrt(@fabs($0) + 1.0)
//: asec real = @atan2(@leg($0), @copysign(($V)(1.0), $0))
//: acsc real = @atan2(@copysign(($V)(1.0), $0), @leg($0))
//: acoth real = @fabs($0) < 1.0 ? @nan : @copysign(0.5 * @ln_1p(2.0 / (@fabs($0) - 1.0)), $0)

// Below epsilon, halving x adds ln 2 to these. Shifting the argument there keeps 1 / x finite.
//: SHIFT = $pick{0x1p40, 0x1p80}
//: SHIFT_BITS = $pick{40.0, 80.0}

//: asech real
INLINE $V $self($V x) {
  const $M is_tiny = x < @EPSILON / @SHIFT;
  const $V a = is_tiny ? x * @SHIFT : x;
  const $V value = @ln_1p(((1.0 - a) + @sqrt((1.0 - a) * (1.0 + a))) / a);
  return x < @zero ? @nan : is_tiny ? value + @SHIFT_BITS * @LN_2 : value;
}

//: acsch real
INLINE $V $self($V x) {
  const $M is_tiny = @fabs(x) < @EPSILON / @SHIFT;
  const $V value = @asinh(1.0 / (is_tiny ? x * @SHIFT : x));
  return is_tiny ? value + @copysign(($V)(@SHIFT_BITS * @LN_2), x) : value;
}
