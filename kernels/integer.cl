// Integer arithmetic. It wraps, and never reaches what OpenCL C leaves undefined.

// A narrow scalar becomes an `int` in any operation, where a product could overflow.
//: add signed narrow scalar = ($V)($0 + $1)
//: sub signed narrow scalar = ($V)($0 - $1)
//: mul narrow scalar = ($V)((uint)$0 * (uint)$1)
//: add signed = as_$V(as_$U($0) + as_$U($1))
//: sub signed = as_$V(as_$U($0) - as_$U($1))
//: mul signed = as_$V(as_$U($0) * as_$U($1))
//: add integer = ($V)($0 + $1)
//: sub integer = ($V)($0 - $1)
//: mul integer = ($V)($0 * $1)
//: neg integer = @sub(@zero, $0)
//: not integer = ($V)(~$0)
//: mul_add,fma integer = @add(@mul($0, $1), $2)
//: abs signed = $0 < @zero ? @neg($0) : $0
//: abs integer = $0
//: sgn signed = $0 < @zero ? ($V)(-1) : $0 > @zero ? ($V)(1) : @zero
//: sgn integer = $0 > @zero ? ($V)(1) : @zero
//: minimum integer = $0 < $1 ? $0 : $1
//: maximum integer = $0 > $1 ? $0 : $1
//: lowest signed narrow = ($V)(-(1 << (sizeof($S) * 8 - 1)))
//: lowest signed = as_$V(($U)(1) << (sizeof($S) * 8 - 1))
//: lowest integer = @zero
//: highest integer = ($V)(~@lowest)

// OpenCL takes a shift's count modulo the width. Here one that is too large, or negative, shifts all out.
//: is_within_width = as_$U($0) < ($U)(8 * sizeof($S))
//: shl
INLINE $V $self($V x, $V count) { return @is_within_width(count) ? as_$V(($U)(as_$U(x) << as_$U(count))) : @zero; }

//: shr
INLINE $V $self($V x, $V count) {
#if $signed
  return x >> (@is_within_width(count) ? count : ($V)(8 * sizeof($S) - 1));
#else
  return @is_within_width(count) ? ($V)(x >> count) : @zero;
#endif
}

// Hardware has no vector division of integers, but a floating type that holds them gives the same.
// Only `f64` division must be correctly rounded, so a half keeps a narrow quotient off the whole numbers.
//: divided narrow signed = @truncated(@single.div(@as_floats($0) + @single.copysign((float$N)(1) / 2, @as_floats($0)), @as_floats($1)))
//: divided narrow = @truncated(@single.div(@as_floats($0) + (float)1 / 2, @as_floats($1)))
//: as_floats cpu = __builtin_convertvector($0, float$N)
//: as_floats = convert_float$N($0)
//: divided cpu
INLINE $V $self($V a, $V b) {
#if $long
  return a / b;
#else
#ifdef cl_khr_fp64
  return @truncated(__builtin_convertvector(a, double$N) / __builtin_convertvector(b, double$N));
#else
  return a / b;
#endif
#endif
}
//: divided = $0 / $1

//: div integer
INLINE $V $self($V a, $V b) {
#if $signed
  const $V quotient = @divided(a, b == @zero || b == ($V)(-1) ? ($V)(1) : b);
  return b == @zero ? @zero : b == ($V)(-1) ? @neg(a) : quotient;
#else
  const $V quotient = @divided(a, b == @zero ? ($V)(1) : b);
  return b == @zero ? @zero : quotient;
#endif
}

//: rem integer
INLINE $V $self($V a, $V b) { return b == @zero ? @zero : @sub(a, @mul(@div(a, b), b)); }

//: rem_euclid signed
INLINE $V $self($V a, $V b) {
  const $V rest = @rem(a, b);
  return rest < @zero ? @add(rest, @abs(b)) : rest;
}
//: rem_euclid integer = @rem($0, $1)

//: pow integer
INLINE $V $self($V base, $V exponent) {
  $V power = ($V)(1);
#if $signed
  // A negative power is a fraction, which rounds to 0 unless the base is 1 or -1.
  power = exponent < @zero && @abs(base) != ($V)(1) ? @zero : power;
  exponent = exponent < @zero ? exponent & ($V)(1) : exponent;
#endif
  for (; @any(exponent != @zero); exponent >>= 1) {
    power = (exponent & ($V)(1)) != @zero ? @mul(power, base) : power;
    base = @mul(base, base);
  }
  return power;
}

// Divides a non-negative index by a number that the host has prepared; see `ir::reciprocal`.
//: quotient long = $0 / $1
//: quotient
INLINE $V $self($V index, $V factor, $V shift) {
  return as_$V(@narrow(@widen(as_$U(index)) * (uint)@first(factor) >> @first(shift)));
}

//: widen scalar = (ulong)$0
//: widen cpu = __builtin_convertvector($0, ulong$N)
//: widen = convert_ulong$N($0)
//: narrow scalar = (uint)$0
//: narrow cpu = __builtin_convertvector($0, uint$N)
//: narrow = convert_uint$N($0)

//: first scalar = $0
//: first = $0.s0

// Takes the lowest digit off a number.
//: digit
INLINE $S $self($S *number, $S base) {
  if (base == 1) return 0;
  const $S all = *number;
  *number = (u$S)all / (u$S)base;
  return all - *number * base;
}
