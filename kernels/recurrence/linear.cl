// `y = a * y + b`, with the fragments that `shares.cl` asks for.
//
// A state also has the product of its factors, its *gain*. A long memory would magnify that product's rounding, so it
// is kept in twice the precision. Its exponent is kept apart, so that it neither overflows nor underflows.

//: slot_state_linear floating
typedef struct { $T value, gain, gain_low; $M exponent; } $self;
//: slot_state_linear
typedef struct { $T value, gain; } $self;

//: at_rest_linear
INLINE @with.slot_state $self(void) {
  const @with.slot_state rest = {@from_real(0), @from_real(1)};
  return rest;
}

// A product, and in `lost` what its rounding lost.
//: split_product real
INLINE $T $self($T a, $T b, $T *lost) {
  const @twofold product = @exact_product(a, b);
  *lost = product.lo;
  return product.hi;
}

//: split_product complex
INLINE $T $self($T a, $T b, $T *lost) {
  const @real.twofold re = @real.plus(@real.exact_product(a.re, b.re), @real.exact_product(-a.im, b.im));
  const @real.twofold im = @real.plus(@real.exact_product(a.re, b.im), @real.exact_product(a.im, b.re));
  *lost = @make(re.lo, im.lo);
  return @make(re.hi, im.hi);
}

// Multiplies the gain by `factor + factor_low`, and brings it below a half, where no product with it overflows.
//: gained floating
INLINE @with.slot_state $self(@with.slot_state s, $T factor, $T factor_low) {
  $T lost;
  const $T gain = @split_product(s.gain, factor, &lost);
  const $T low = @fma(s.gain_low, factor, @fma(s.gain, factor_low, lost));
  const $M own = @real.smaller(@real.exponent_of(@largest_part(gain)) + 2, ($M)(@BIAS - 1));
  s.gain = @mul_real(gain, @real.two_to(-own));
  s.gain_low = @mul_real(low, @real.two_to(-own));
  s.exponent += own;
  return s;
}

//: gained
INLINE @with.slot_state $self(@with.slot_state s, $T factor, $T factor_low) {
  s.gain = @mul(s.gain, factor);
  return s;
}

//: followed floating
INLINE @with.slot_state $self(@with.slot_state earlier, @with.slot_state later) {
  const $T gain = @add(later.gain, later.gain_low), gain_low = @add(@sub(later.gain, gain), later.gain_low);
  // Three factors reach from the least number to the greatest.
  const $M whole = @within(later.exponent, 5 * @BIAS / 2), third = (whole >> 2) + (whole >> 4);
  $T moved = @mul_real(@plain_mul(gain, earlier.value), @real.two_to(whole - 2 * third));
  moved = @mul_real(@mul_real(moved, @real.two_to(third)), @real.two_to(third));
  @with.slot_state s = @with.gained(earlier, gain, gain_low);
  s.exponent = @within(s.exponent + later.exponent, 1 << 29);
  s.value = @add(moved, later.value);
  return s;
}

//: followed
INLINE @with.slot_state $self(@with.slot_state earlier, @with.slot_state later) {
  const @with.slot_state s = {@fma(later.gain, earlier.value, later.value), @mul(later.gain, earlier.gain)};
  return s;
}

//: linear_follow
// Uses: earlier, state
state = @with.followed(earlier, state);

// A steady factor gives each share of a row the same gain. The factor itself is kept as that state's value.
//: linear_declare
// Declares: gains
#if $steady
@on_chip gains[@with.PARTS * $TALLEST];
#endif

//: linear_prepare
// Uses: element, gains, height, item, rows, top
#if $steady
for (int row = item; row < height; row += $GROUP) {
  const idx i = min(top + row, rows - 1), j = 0;
  $second
  @one.with.slot_state gain = @one.with.gained(@one.with.at_rest(), element, @one.from_real(0));
#pragma unroll 1
  for (int len = 1; len < $SHARE; len *= 2) gain = @one.with.followed(gain, gain);
  gain.value = element;
  @one.with.store_state(gain, gains + row, $TALLEST);
}
#endif

//: linear_begin
// Uses: gains
// Declares: factor, steady
#if $steady
const @with.slot_state steady = @with.of_rows(gains, $TALLEST);
const $T factor = steady.value;
#endif

//: linear_step
// Uses: factors, n, slot, state, tile
// Declares: factor, y
#if !$steady
const $T factor = @from_share(factors, slot, n);
#endif
const $T y = state.value = @fma(factor, state.value, @from_share(tile, slot, n));

//: linear_total
// Uses: steady, steps
// Declares: state
#if $steady
@with.slot_state state = steady;
state.value = @from_real(0);
#else
@with.slot_state state = @with.at_rest();
#endif
#pragma unroll $UNROLLED
for (int n = 0; n < steps; n++) {
  $use{linear_step}
#if !$steady
  state = @with.gained(state, factor, @from_real(0));
#endif
}
