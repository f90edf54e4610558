// Circular functions as inlined vector code. PoCL's vector builtins are slow, and wrong in small lanes
// beside a large one. NVIDIA's repeat their reduction of large angles in every lane, and compile slowly.

// Up to here, three terms of pi / 2 reduce an angle exactly enough.
//: REDUCIBLE = $pick{0x1p17, 0x1p31}

// The cosine and sine of x less a whole number of quarter turns, which lies in `quadrant`'s low bits.
//: cis_reduced
INLINE $C $self($V x, $U *quadrant) {
  const $V rounded = @fma(x, ($V)(@TWO_OVER_PI), ($V)(@ROUNDER)), n = @ROUNDER - rounded;
  const $V r = @fma(n, ($V)(@HALF_PI_3), @fma(n, ($V)(@HALF_PI_2), @fma(n, ($V)(@HALF_PI), x))), z = r * r;
  *quadrant = as_$U(rounded);
  const $V cosine = @fma(z, @fma(z, @cos_tail(z), ($V)(-0.5)), ($V)(1.0));
  return @complex.make(cosine, x == @zero ? x : @fma(r * z, @sin_tail(z), r));
}

// The sine, `quadrant` quarter turns on.
//: turned
INLINE $V $self($C unit, $U quadrant) {
  const $U sign = quadrant >> 1 << (sizeof($S) * 8 - 1);
  return as_$V(as_$U(as_$M(quadrant << (sizeof($S) * 8 - 1)) < 0 ? unit.re : unit.im) ^ sign);
}

// Large angles go to the scalar builtins, which reduce exactly. The other lanes keep their values.
//: cis_large
RARE $C $self($V x, $C quick) {
  $S angles[$W], cosines[$W], sines[$W];
  @to_array(x, angles);
  @to_array(quick.re, cosines);
  @to_array(quick.im, sines);
#pragma unroll 1
  for (int lane = 0; lane < $W; lane++) {
    if (fabs(angles[lane]) > @REDUCIBLE) {
      cosines[lane] = cos(angles[lane]);
      sines[lane] = sin(angles[lane]);
    }
  }
  return @complex.make(@from_array(cosines), @from_array(sines));
}

//: has_large = __builtin_expect(@any(@fabs($0) > @REDUCIBLE), 0)

// For an angle that is known to be reducible.
//: cis_small
INLINE $C $self($V x) {
  $U quadrant;
  const $C unit = @cis_reduced(x, &quadrant);
  return @complex.make(@turned(unit, quadrant + 1), @turned(unit, quadrant));
}

//: cis real
INLINE $C $self($V x) {
  const $C quick = @cis_small(x);
  return @has_large(x) ? @cis_large(x, quick) : quick;
}

//: sin real
INLINE $V $self($V x) {
  $U quadrant;
  const $C unit = @cis_reduced(x, &quadrant);
  const $V quick = @turned(unit, quadrant);
  return @has_large(x) ? @cis_large(x, @complex.make(quick, quick)).im : quick;
}

//: cos real
INLINE $V $self($V x) {
  $U quadrant;
  const $C unit = @cis_reduced(x, &quadrant);
  const $V quick = @turned(unit, quadrant + 1);
  return @has_large(x) ? @cis_large(x, @complex.make(quick, quick)).re : quick;
}

//: tan real
INLINE $V $self($V x) {
  const $C unit = @cis(x);
  return unit.im / unit.re;
}

// atan of a slope from 0 to 1, or if `is_steep`, of its inverse.
//: atan_octant
INLINE $V $self($V slope, $M is_steep) {
  const $V z = slope * slope, angle = @fma(slope * z, @atan_tail(z), slope);
  return is_steep ? @HALF_PI - (angle - @HALF_PI_2) : angle;
}

//: atan cpu real
INLINE $V $self($V x) {
  const $V a = @fabs(x);
  return @copysign(@atan_octant(a > 1.0 ? 1.0 / a : a, a > 1.0), x);
}

//: atan2 cpu real
INLINE $V $self($V y, $V x) {
  const $V a = @fabs(x), b = @fabs(y);
  const $M is_steep = b > a;
  // Two zeros and two infinities have no quotient, but they have an angle.
  const $V slope = a == b ? a == @zero ? @zero : ($V)(1.0) : (is_steep ? a : b) / (is_steep ? b : a);
  const $V angle = @atan_octant(slope, is_steep);
  return @copysign(@signbit(x) ? @PI - (angle - @PI_2) : angle, y);
}

// asin |x| up to 1/2. Past that, half of acos |x|.
//: asin_folded
INLINE $V $self($V a) {
  const $V z = a > 0.5 ? 0.5 - 0.5 * a : a * a, s = a > 0.5 ? @sqrt(z) : a;
  return @fma(s * z, @asin_tail(z), s);
}

//: asin real
INLINE $V $self($V x) {
  const $V a = @fabs(x), angle = @asin_folded(a);
  return @copysign(a > 0.5 ? @HALF_PI - (2.0 * angle - @HALF_PI_2) : angle, x);
}

//: acos real
INLINE $V $self($V x) {
  const $V a = @fabs(x), angle = @asin_folded(a);
  const $V steep = x < @zero ? @PI - (2.0 * angle - @PI_2) : 2.0 * angle;
  return a > 0.5 ? steep : @HALF_PI - (@copysign(angle, x) - @HALF_PI_2);
}
