// Complex transcendental functions. Branch cuts, signed zeros and special values follow Annex G of the
// C standard; the inverse functions use the formulas of Kahan's "Branch cuts for complex elementary
// functions".

// Past this, e^x overflows, or nearly.
//: HUGE = $pick{88.0, 709.0}

// e^x * (unit.re + i unit.im), where `unit` is the cis of `y`. A large exponential goes in halves,
// since the product may be finite.
//: grown
INLINE $T $self($V x, $V y, $T unit) {
  const $M is_huge = x > @HUGE;
  const $V first = @real.exp(is_huge ? 0.5 * x : x), second = is_huge ? first : ($V)(1.0);
  const $T value = @make(first * unit.re * second, y == 0.0 ? y : first * unit.im * second);
  const $T limit = @make(first, x < 0.0 ? ($V)(0.0) : @real.nan);
  return @choose(@real.infinite(x) && !@real.finite(y), limit, value);
}

//: exp complex = @grown($0.re, $0.im, @real.cis($0.im))

// e^(x + iy), both in twice the precision.
//: long_exp_parts
INLINE $T $self(@real.twofold x, @real.twofold y) {
  const $T unit = @real.cis(y.hi), nudge = @real.cis(@real.finite(y.lo) ? y.lo : ($V)(0.0));
  const $V factor = 1.0 + @real.low_part(x);
  const $T turned = @plain_mul(unit, nudge);
  return @grown(x.hi, y.hi, @mul_real(turned, factor));
}

//: power_of
INLINE $T $self($T z, $S hi, $S lo) {
  const @real.twofold logarithm = @real.pair(($V)(hi), ($V)(lo));
  return @long_exp_parts(@real.times(logarithm, z.re), @real.times(logarithm, z.im));
}

//: exp2 complex = @power_of($0, @LN_2, @LN_2_2)
//: exp10 complex = @power_of($0, @LN_10, @LN_10_2)

//: exp_m1 complex
INLINE $T $self($T z) {
  const $T unit = @real.cis(z.im), whole = @grown(z.re, z.im, unit);
  const $V fall = unit.re > 0.0 ? unit.im * unit.im / (1.0 + unit.re) : 1.0 - unit.re;
  const $V near = @real.fma(@real.exp_m1(z.re), unit.re, -fall);
  return @make(@real.fabs(z.re) < 1.0 ? near : whole.re - 1.0, whole.im);
}

// |z|^2 in twice the precision, for a z that is safe to square.
//: long_norm = @real.plus(@real.exact_product($0.re, $0.re), @real.exact_product($0.im, $0.im))

// The power of two that `safe_scale` gave.
//: bits_of = $0 < 1.0 ? ($V)($pick{-80.0, -600.0}) : $0 > 1.0 ? ($V)($pick{100.0, 700.0}) : ($V)(0.0)

// ln |z|. The low part of the norm keeps it accurate on the unit circle.
//: ln_abs
INLINE $V $self($T z) {
  $V scale;
  const $T safe = @safely_scaled(z, &scale);
  const @real.twofold norm = @long_norm(safe);
  const $V value = @real.fma(@bits_of(scale), ($V)(-@LN_2), 0.5 * (@real.ln(norm.hi) + norm.lo / norm.hi));
  return @infinite(z) ? @real.highest : @is_zero(z) ? @real.lowest : value;
}

//: ln complex = @make(@ln_abs($0), @arg($0))
//: log complex = @div(@ln($0), @ln($1))

//: log2 complex
INLINE $T $self($T z) { const $T value = @ln(z); return @mul_real(value, @LOG2_E); }

//: log10 complex
INLINE $T $self($T z) { const $T value = @ln(z); return @mul_real(value, @LOG10_E); }

//: ln_1p complex
INLINE $T $self($T z) {
  const $T value = @ln(@add_real(z, 1.0));
  const $V near = 0.5 * @real.ln_1p(@real.fma(z.re, 2.0 + z.re, z.im * z.im));
  return @make(@real.fabs(z.re) < 0.4 && @real.fabs(z.im) < 0.4 ? near : value.re, value.im);
}

//: cbrt complex
INLINE $T $self($T z) {
  const $V top = @largest_part(z), root = top > 0x1p100 ? ($V)(0.5) : top < 0x1p-100 ? ($V)(0x1p20) : ($V)(1.0);
  const $T safe = @mul_real(z, root * root * root);
  return @real.from_polar(@real.cbrt(@abs(safe)) / root, @arg(z) / 3.0);
}

// e^(w ln z). The logarithm is in twice the precision, since the exponential magnifies its error.
//: pow complex
INLINE $T $self($T z, $T w) {
  $V scale;
  const $T safe = @safely_scaled(z, &scale);
  const @real.twofold norm = @long_norm(safe), angle = @real.long_angle(safe.im, safe.re);
  const @real.twofold twice = @real.long_ln(norm.hi, -2.0 * @bits_of(scale));
  const @real.twofold size = @real.exact_sum(0.5 * twice.hi, 0.5 * (twice.lo + norm.lo / norm.hi));
  const @real.twofold x = @real.plus(@real.times(size, w.re), @real.times(angle, -w.im));
  const @real.twofold y = @real.plus(@real.times(size, w.im), @real.times(angle, w.re));
  const $T value = @long_exp_parts(x, y);
  const $M is_odd = !(@finite(z) && @real.finite(x.hi + y.hi)) || @is_zero(z);
  return @real.any(is_odd) ? @choose(is_odd, @pow_special(z, w), value) : value;
}

//: pow_special
RARE $T $self($T z, $T w) {
  const $T logarithm = @ln(z);
  const $T power = @choose(w.im == 0.0, @mul_real(logarithm, w.re), @mul(logarithm, w));
  return @choose(@is_zero(w), @make(1.0, 0.0), @choose(@is_zero(z) && w.re > 0.0, @make(0.0, 0.0), @exp(power)));
}

// sinh x and cosh x, as the result's two parts times `*rest`, which takes what would overflow.
//: hyperbolic
INLINE $T $self($V x, $V *rest) {
  const $V a = @real.fabs(x);
  const $M is_huge = a > @HUGE;
  const $V less_one = @real.exp_m1(is_huge ? 0.5 * a : a), e = less_one + 1.0;
  *rest = is_huge ? e : ($V)(1.0);
  const $V sine = is_huge ? 0.5 * e : 0.5 * (less_one + less_one / e);
  return @make(@real.copysign(sine, x), is_huge ? sine : 0.5 * e + 0.5 / e);
}

//: sinh complex
INLINE $T $self($T z) {
  $V rest;
  const $T h = @hyperbolic(z.re, &rest), unit = @real.cis(z.im);
  const $M keeps_x = !@real.finite(z.im) && (z.re == 0.0 || @real.infinite(z.re));
  return @make(keeps_x ? z.re : h.re * unit.re * rest, z.im == 0.0 ? z.im : h.im * unit.im * rest);
}

//: cosh complex
INLINE $T $self($T z) {
  $V rest;
  const $T h = @hyperbolic(z.re, &rest), unit = @real.cis(z.im);
  const $M is_lost = !@real.finite(z.im);
  const $V im = z.im == 0.0 ? @real.copysign(($V)(1.0), z.re) * z.im : h.re * unit.im * rest;
  return @make(is_lost && @real.infinite(z.re) ? @real.highest : h.im * unit.re * rest, is_lost && z.re == 0.0 ? z.re : im);
}

//: tanh complex
INLINE $T $self($T z) {
  $V rest;
  const $T h = @hyperbolic(@real.bounded(z.re, -@FLAT, @FLAT), &rest), unit = @real.cis(z.im);
  const $V norm = @real.fma(h.re, h.re, unit.re * unit.re), beyond = @real.fabs(z.re) - @FLAT;
  const $V im = unit.im * unit.re / norm * @real.exp(beyond > 0.0 ? -2.0 * beyond : ($V)(0.0));
  const $M is_lost = !@real.finite(z.im), is_infinite = @real.infinite(z.re);
  const $M is_one = beyond >= 0.0 && (is_infinite || !is_lost);
  return @make(z.re == 0.0 ? z.re : is_one ? @real.copysign(($V)(1.0), z.re) : h.re * h.im / norm,
               z.im == 0.0 ? z.im : is_lost && is_infinite ? ($V)(0.0) : im);
}

// 1 / value, where `value` was taken with the real part held within FLAT. The rest of the
// exponential comes after the division, so nothing overflows.
//: held = @make(@real.bounded($0.re, -@FLAT, @FLAT), $0.im)
//: decayed
INLINE $T $self($T value, $V x) {
  const $V beyond = @real.fabs(x) - @FLAT;
  const $T inverse = @recip(value), shrunk = @mul_real(inverse, @real.exp(beyond > 0.0 ? -beyond : ($V)(0.0)));
  return @choose(@real.infinite(x), @without_nan(shrunk), shrunk);
}

//: sech complex = @decayed(@cosh(@held($0)), $0.re)
//: csch complex = @decayed(@sinh(@held($0)), $0.re)
//: coth complex = @recip(@tanh($0))

// The circular functions are the hyperbolic ones, turned by a right angle.
//: turned_back
INLINE $T $self($T z) { return @over_i(z); }
//: turned_on
INLINE $T $self($T z) { return @times_i(z); }
//: sin complex = @turned_back(@sinh(@times_i($0)))
//: cos complex = @cosh(@times_i($0))
//: tan complex = @turned_back(@tanh(@times_i($0)))
//: cot complex = @turned_on(@coth(@times_i($0)))
//: sec complex = @sech(@times_i($0))
//: csc complex = @turned_on(@csch(@times_i($0)))
//: asinh complex = @turned_back(@asin(@times_i($0)))
//: acsch complex = @turned_on(@acsc(@times_i($0)))
//: atan complex = @turned_back(@atanh(@times_i($0)))
//: acot complex = @turned_on(@acoth(@times_i($0)))

// asin or acos of w, or of 1 / z with w = z. Near ±1 the inverse's rounding would be magnified, so
// 1 - w and 1 + w come from z itself. A tiny z is shifted so that its inverse is finite.
//: arc
INLINE $T $self($T z, bool is_cosine, bool inverts) {
  const $V top = @largest_part(z);
  const $M is_tiny = inverts ? top < @EPSILON / @SHIFT : ($M)(0);
  $T w = z;
  $V below = 1.0 - z.re, above = 1.0 + z.re;
  if (inverts) {
    w = @recip(@mul_real(z, is_tiny ? ($V)(@SHIFT) : ($V)(1.0)));
    const $M is_near = top > 0.5 && top < 2.0;
    const $V inverse = 1.0 / @norm_sqr(z);
    below = is_near ? @real.fma(z.re - 1.0, z.re, z.im * z.im) * inverse : 1.0 - w.re;
    above = is_near ? @real.fma(z.re + 1.0, z.re, z.im * z.im) * inverse : 1.0 + w.re;
  }
  const $T p = @sqrt(@make(below, -w.im)), q = @sqrt(@make(above, w.im));
  $V angle = is_cosine ? 2.0 * @real.atan2(p.re, q.re) : @real.atan2(w.re, p.re * q.re - p.im * q.im);
  $V height = @real.asinh(p.re * q.im - p.im * q.re);
  const $M is_large = is_tiny || @real.fabs(w.re) > 1.0 / @EPSILON || @real.fabs(w.im) > 1.0 / @EPSILON;
  if (@real.any(is_large)) {
    const $T far = @arc_large(is_cosine ? @make(w.re, @real.fabs(w.im)) : @make(@real.fabs(w.im), w.re));
    angle = is_large ? far.im : angle;
    height = is_large ? far.re + (is_tiny ? ($V)((@SHIFT_BITS + 1.0) * @LN_2) : ($V)(@LN_2)) : height;
  }
  angle = w.re == 0.0 ? is_cosine ? ($V)(@HALF_PI) : w.re : angle;
  return @make(angle, @real.copysign(height, is_cosine ? -w.im : w.im));
}

//: arc_large
RARE $T $self($T z) { return @ln(z); }

// acosh from acos.
//: upright
INLINE $T $self($T z) { return @make(@real.fabs(z.im), @real.copysign(z.re, -z.im)); }

//: asin complex = @arc($0, false, false)
//: acos complex = @arc($0, true, false)
//: acsc complex = @arc($0, false, true)
//: asec complex = @arc($0, true, true)
//: acosh complex = @upright(@acos($0))
//: asech complex = @upright(@asec($0))

// atanh of z or of 1 / z. Both have the same real part.
//: area
INLINE $T $self($T z, bool inverts) {
  const $V x = @real.fabs(z.re), y = @real.fabs(z.im), gap = 1.0 - x;
  // On the pole's own line, y^2 could underflow.
  const $M is_tiny = gap == 0.0 && y < @EPSILON;
  const $V root = @real.ln_1p(is_tiny ? 1.0 / @real.sqrt(y) - 1.0 : 4.0 * x / @real.fma(gap, gap, y * y));
  const $V inside = @real.fma(gap, 1.0 + x, -y * y);
  $V re = is_tiny ? root + 0.5 * @LN_2 : 0.25 * root;
  $V im = gap == 0.0 && y == 0.0 ? y : 0.5 * @real.atan2(2.0 * y, inverts ? -inside : inside);
  const $M is_large = x > 1.0 / @EPSILON || y > 1.0 / @EPSILON;
  if (@real.any(is_large)) {
    const $T inverse = @choose(@infinite(z), @make(0.0, 0.0), @recip(z));
    re = is_large ? inverse.re : re;
    im = is_large ? inverts ? inverse.im : y == y ? ($V)(@HALF_PI) : y : im;
  }
  return @make(@real.copysign(x == 0.0 ? x : re, z.re), @real.copysign(im, inverts ? -z.im : z.im));
}

//: atanh complex = @area($0, false)
//: acoth complex = @area($0, true)
