// Exponentials, logarithms and powers as inlined vector code, mostly for a CPU, where the drivers' own
// vector builtins are calls, often made one lane at a time.

//: fabs cpu real = as_$V(as_$U($0) << 1 >> 1)
// Not a merge of bits by a constant mask: under a further choice, LLVM 16 miscompiles that for AVX-512.
//: copysign cpu real = @signbit($1) ? -@fabs($0) : @fabs($0)
//: rsqrt cpu real = 1.0 / @sqrt($0)

// e^r - 1, for |r| up to ln 2 / 2.
//: exp_near_zero = @fma($0 * $0, @exp_tail($0), $0)

// x * 2^n, where `rounded` is n plus ROUNDER. Two steps reach subnormals and infinity correctly.
//: times_power
INLINE $V $self($V x, $V rounded) {
  const $M n = as_$M(rounded) - as_$M(($V)(@ROUNDER));
  const $M first = as_$M(@fma(rounded - @ROUNDER, ($V)(0.5), ($V)(@ROUNDER))) - as_$M(($V)(@ROUNDER));
  return x * @two_to(first) * @two_to(n - first);
}

// Writes x + lo as n ln 2 + r, and gives e^r - 1.
//: exp_reduced
INLINE $V $self($V x, $V lo, $V *rounded) {
  *rounded = @fma(x, ($V)(@LOG2_E), ($V)(@ROUNDER));
  const $V n = *rounded - @ROUNDER;
  const $V r = @fma(n, ($V)(-@LN_2), x) + @fma(n, ($V)(-@LN_2_2), lo);
  return @exp_near_zero(r);
}

//: EXP_LIMIT = $pick{110.0, 760.0}

// e^(x + lo) * 2^more.
//: long_exp cpu
INLINE $V $self($V x, $V lo, $S more) {
  $V rounded;
  const $V small = @exp_reduced(@bounded(x, -@EXP_LIMIT, @EXP_LIMIT), lo, &rounded);
  return @times_power(1.0 + small, rounded + more);
}

//: long_exp
INLINE $V $self($V x, $V lo, $S more) { return @exp(x) * (1.0 + lo) * exp2(more); }

// The low part of a product, unless the product is so large that only its sign matters.
//: low_part = @fabs($0.hi) < @EXP_LIMIT * 2.0 ? $0.lo : @zero

//: exp cpu real = @long_exp($0, ($V)(-0.0), 0.0)

//: exp2 cpu real
INLINE $V $self($V x) {
  const $V a = @bounded(x, -1.5 * @EXP_LIMIT, 1.5 * @EXP_LIMIT), rounded = a + @ROUNDER;
  const $V r = (a - (rounded - @ROUNDER)) * @LN_2;
  return @times_power(1.0 + @exp_near_zero(r), rounded);
}

//: exp10 cpu real
INLINE $V $self($V x) {
  const @twofold power = @times(@pair(($V)(@LN_10), ($V)(@LN_10_2)), x);
  return @long_exp(power.hi, @low_part(power), 0.0);
}

//: exp_m1 cpu real
INLINE $V $self($V x) {
  $V rounded;
  const $V small = @exp_reduced(@bounded(x, -2.0 * @FLAT, $pick{89.0, 710.0}), ($V)(-0.0), &rounded);
  // Half the power, since the whole may overflow where the result does not.
  const $V power = @two_to(as_$M(rounded) - as_$M(($V)(@ROUNDER + 1.0)));
  return rounded == @ROUNDER ? @copysign(small, x) : 2.0 * @fma(power, small, power - 0.5);
}

//: sinh cpu real
INLINE $V $self($V x) {
  $V rounded;
  const $V a = @fabs(x), small = @exp_reduced(@bounded(a, 0.0, @EXP_LIMIT), ($V)(-0.0), &rounded);
  const $V half_e = @times_power(1.0 + small, rounded - 1.0);
  const $V power = @two_to(as_$M(rounded) - as_$M(($V)(@ROUNDER))), grown = @fma(power, small, power - 1.0);
  return @copysign(a < @FLAT ? 0.5 * (grown + grown / (grown + 1.0)) : half_e, x);
}

//: cosh cpu real
INLINE $V $self($V x) {
  const $V half_e = @long_exp(@fabs(x), ($V)(-0.0), -1.0);
  return half_e + 0.25 / half_e;
}

//: tanh cpu real
INLINE $V $self($V x) {
  const $V a = @fabs(x), grown = @exp_m1(2.0 * (a > @FLAT ? ($V)(@FLAT) : a));
  return @copysign(grown / (grown + 2.0), x);
}

// Writes ln x as exponent * ln 2 + hi + lo, where hi is exact.
//: ln_parts
INLINE @twofold $self($V x, $V *exponent) {
  const $V f = @near_one(x, exponent) - 1.0, s = f / (2.0 + f), z = s * s, half_square = 0.5 * f * f;
  return @pair(f, @fma(s, @fma(z, @ln_tail(z), half_square), -half_square));
}

// `value` where x is positive and finite, and what a logarithm must give elsewhere.
//: ln_or_special = $0 > @zero && $0 < @highest ? $1 : $0 == @zero ? @lowest : $0 < @zero ? @nan : $0

//: ln_plus
INLINE $V $self($V x, $V lo) {
  $V exponent;
  const @twofold part = @ln_parts(x, &exponent);
  const $V value = @fma(exponent, ($V)(@LN_2), part.hi + @fma(exponent, ($V)(@LN_2_2), part.lo + lo));
  return @ln_or_special(x, value);
}

//: ln cpu real = @ln_plus($0, ($V)(-0.0))

//: ln_1p cpu real
INLINE $V $self($V x) {
  const $V sum = 1.0 + x, value = @ln_plus(sum, (x - (sum - 1.0)) / sum);
  return sum == 1.0 ? x : value;
}

//: log2 real
INLINE $V $self($V x) {
  $V exponent;
  const @twofold part = @ln_parts(x, &exponent);
  const $V value = exponent + @fma(part.hi, ($V)(@LOG2_E), @fma(part.hi, ($V)(@LOG2_E_2), part.lo * @LOG2_E));
  return @ln_or_special(x, value);
}

// The last step rounds once, so powers of ten give whole numbers.
//: log10 real
INLINE $V $self($V x) {
  $V exponent;
  const @twofold part = @ln_parts(x, &exponent);
  const $V lo = @fma(exponent, ($V)(@LOG10_2_2), @fma(part.hi, ($V)(@LOG10_E_2), part.lo * @LOG10_E));
  const $V value = @fma(exponent, ($V)(@LOG10_2), @fma(part.hi, ($V)(@LOG10_E), lo));
  return @ln_or_special(x, value);
}

// Past 1 / epsilon these are ln 2x, and the square would overflow.
//: asinh cpu real
INLINE $V $self($V x) {
  const $V a = @fabs(x), square = a * a;
  const $M is_large = a > 1.0 / @EPSILON;
  const $V value = @ln_1p(is_large ? a : a + square / (1.0 + @sqrt(1.0 + square)));
  return @copysign(is_large ? value + @LN_2 : value, x);
}

//: acosh cpu real
INLINE $V $self($V x) {
  const $V excess = x - 1.0;
  const $M is_large = x > 1.0 / @EPSILON;
  const $V value = @ln_1p(is_large ? excess : excess + @sqrt(@fma(excess, excess, 2.0 * excess)));
  return x < 1.0 ? @nan : is_large ? value + @LN_2 : value;
}

//: atanh cpu real = @copysign(0.5 * @ln_1p(2.0 * @fabs($0) / (1.0 - @fabs($0))), $0)

//: pow cpu real
INLINE $V $self($V x, $V y) {
  const $V a = @fabs(x);
  const @twofold logarithm = @long_ln(a, @zero);
  const @twofold power = @times(@pair(@ln_or_special(a, logarithm.hi), logarithm.lo), y);
  const $V magnitude = @long_exp(power.hi, @low_part(power), 0.0);
  const $M is_whole = @trunc(y) == y, is_odd = is_whole && @trunc(0.5 * y) != 0.5 * y;
  const $V value = y == @zero || (a == 1.0 && (y == y || x == 1.0)) ? ($V)(1.0) : magnitude;
  return x < @zero && x > @lowest && !is_whole ? @nan : is_odd ? @copysign(value, x) : value;
}

// A first guess from the logarithm, then one step of Newton's method.
//: cbrt real
INLINE $V $self($V x) {
  const $V a = @fabs(x), guess = @exp2(@log2(a) * @THIRD);
  const $V root = @fma(a / (guess * guess) - guess, ($V)(@THIRD), guess);
  return a == @zero || !@finite(a) ? x : @copysign(root, x);
}
