// The error and gamma functions.

// erfc of a magnitude. The square's rounding error is carried into the exponential.
//: erfc_tail
INLINE $V $self($V magnitude) {
  const $V a = @bounded(magnitude, 0.0, $pick{10.1, 27.3}), sum = a + @ERFC_PIVOT, odd = @fma(a, ($V)(2.0), ($V)(1.0));
  const $V inverse = 1.0 / (sum * odd);
  const @twofold square = @exact_product(a, a);
  const $V t = @fma(2.0 * a, odd * inverse, ($V)(-1.0));
  return @erfc_scaled(t) * (sum * inverse) * @long_exp(-square.hi, -square.lo, 0.0);
}

// Mesa's builtin is off by more than 16 ulps.
//: erfc mesa real = @erfc_by_tail($0)
//: erfc cpu real = @erfc_by_tail($0)

//: erfc_by_tail
INLINE $V $self($V x) {
  const $V tail = @erfc_tail(@fabs(x));
  return x == @zero ? ($V)(1.0) : x < @zero ? 2.0 - tail : tail;
}

//: erf cpu real
INLINE $V $self($V x) {
  // Past 6 the tail is lost in rounding, and further out it would be a slow subnormal.
  const $V a = @fabs(x), far = 1.0 - @erfc_tail(a > 6.0 ? ($V)(6.0) : a);
  return a < 1.0 ? x * @erf_ratio(x * x) : @copysign(far, x);
}

// sin(pi x), with the whole half turns taken off exactly.
//: sin_pi
INLINE $V $self($V x) {
  const $V whole = @rint(x), sine = @sin((x - whole) * @PI);
  return @trunc(0.5 * whole) == 0.5 * whole ? sine : -sine;
}

// What Stirling's formula adds to (x - 1/2) ln x - x.
//: stirling_rest = @fma(@stirling_tail(1.0 / ($0 * $0)), 1.0 / $0, ($V)(@LN_SQRT_TAU_2))

// Negative arguments are reflected. Small ones step down to the polynomial around 1, which makes
// factorials exact. Large ones take Stirling's formula, whose exponential is split into halves so
// that the reflection can pass where gamma itself overflows.
//: gamma real
INLINE $V $self($V x) {
  const $M is_reflected = x < -0.5, is_large = @fabs(x) >= @STIRLING_START;
  const $V a = is_reflected ? -x : x, whole = @rint(a), t = a - whole;
  $V above = ($V)(1.0), below = @fma(t, @gamma_tail(t), ($V)(1.0)), root = ($V)(1.0);
  below *= whole == @zero ? a : ($V)(1.0);
#pragma unroll
  for (int k = 1; k < 10; k++) above *= whole > ($S)k ? t + ($S)k : ($V)(1.0);
  if (@any(is_large)) {
    const $V z = @bounded(a, @STIRLING_START, $pick{45.0, 200.0});
    @twofold power = @plus(@times(@long_ln(z, @zero), z - 0.5), @exact_sum(-z, ($V)(@LN_SQRT_TAU)));
    power = @plus(power, @pair(@stirling_rest(z), @zero));
    const $V scale = is_reflected ? ($V)(-0.5) : ($V)(0.5);
    root = is_large ? @long_exp(scale * power.hi, scale * power.lo, 0.0) : root;
    above = is_large ? ($V)(1.0) : above;
    below = is_large ? ($V)(1.0) : below;
  }
  if (@any(is_reflected)) {
    const $V mirrored = above * a * @sin_pi(x);
    above = is_reflected ? t == @zero ? @nan : @PI * below : above;
    below = is_reflected ? mirrored : below;
  }
  return above / below * root * root;
}

//: ln_gamma real
INLINE $V $self($V x) {
  const $V a = @fabs(x);
  const $M is_tiny = a < @EPSILON * @EPSILON, is_near = !(a >= 24.0);
  $V inside = a;
  if (@any(is_near)) inside = is_near && !is_tiny ? @fabs(@gamma(is_near ? x : ($V)(1.0))) : a;
  const $V logarithm = @ln(inside);
  $V value = is_tiny ? -logarithm : logarithm;
  if (@any(!is_near)) {
    $V far = @fma(a - 0.5, logarithm - 1.0, @stirling_rest(a) + (@LN_SQRT_TAU - 0.5));
    if (@any(x < @zero)) far = x < @zero ? @ln(@PI / @fabs(a * @sin_pi(x))) - far : far;
    value = is_near ? value : far;
  }
  return x <= @zero && x == @trunc(x) ? @highest : value;
}
