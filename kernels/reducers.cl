// Reducers. Each has a state `$R`, whose fields `ir::Reducer::fields` lists, and four functions:
// `start` gives the state of nothing, `add` takes in one element, `merge` joins two states, and
// `finish` gives the result.

//: product_start
INLINE $R $self(void) { const $R s = {@from_real(1)}; return s; }
// If nothing beats these, all elements equal them, and position 0 is right.
//: min_start,argmin_start
INLINE $R $self(void) { const $R s = {@highest}; return s; }
//: max_start,argmax_start
INLINE $R $self(void) { const $R s = {@lowest}; return s; }
//: start
INLINE $R $self(void) {
  $R s;
  $fields{s.$f = @zero;}
  return s;
}

//: from_real plain = ($V)($0)
//: from_real complex = @make($0, 0)

// A floating product keeps its exponent apart, so that no order of the factors overflows on the way.
// Moving a power of two there is exact, so it is left until some value strays far from 1.

//: strays = @real.any(!(@largest_part($0) > 0x1p-40 && @largest_part($0) < 0x1p40))

//: normalised
INLINE $R $self($T value, $M exponent) {
  const $M own = @real.smaller(@real.exponent_of(@largest_part(value)), ($M)(@BIAS - 1));
  const $R s = {@mul_real(value, @real.two_to(-own)), @within(exponent + own, 1 << 29)};
  return s;
}

//: within = @real.larger(@real.smaller($0, ($M)($1)), ($M)(-$1))

//: largest_part real = @fabs($0)
//: mul_real,plain_mul real = $0 * $1

//: product_merge floating
INLINE $R $self($R a, $R b) {
  const $R s = {@mul(a.value, b.value), @within(a.exponent + b.exponent, 1 << 29)};
  if (__builtin_expect(@strays(s.value), 0)) return @with.normalised(s.value, s.exponent);
  return s;
}

// For a few factors, none of which strays. The result may.
//: product_merge_few floating
INLINE $R $self($R a, $R b) {
  const $R s = {@mul(a.value, b.value), a.exponent + b.exponent};
  return s;
}
//: merge_few = @with.merge($0, $1)

// If no running product strays, nothing overflowed or underflowed on the way to them.
//: product_scan_elements floating
INLINE $R $self($T x, int count) {
  const $R all = {x, ($M)(0)}, live = @with.keep_live(all, @with.start(), count), s = @with.scan_lanes(live);
  if (__builtin_expect(!@strays(s.value), 1)) return s;
  // A subnormal number takes two steps to reach 1.
  const $R near = @with.normalised(live.value, live.exponent);
  return @with.scan_lanes(@with.normalised(near.value, near.exponent));
}

//: add_stray
RARE $R $self(const $R *pair) { return @with.merge(pair[0], @with.normalised(pair[1].value, ($M)(0))); }

//: product_add floating
INLINE $R $self($R s, $T x) {
  const $R next = {@plain_mul(s.value, x), s.exponent};
  if (__builtin_expect(!@strays(next.value), 1)) return next;
  const $R pair[2] = {s, {x}};
  return @with.add_stray(pair);
}

// The result of two states together, which a scan needs for every element.
//: finish_after = @with.finish(@with.merge_few($0, $1), 1)

//: product_finish floating
INLINE $T $self($R s, $V divisor) {
  const $M whole = @within(s.exponent, 2 * @BIAS - 2), first = whole >> 1;
  return @mul_real(@mul_real(s.value, @real.two_to(first)), @real.two_to(whole - first));
}

// The reducers whose state is one value.

//: sum_join,dot_join = @add($0, $1)
//: product_join = @mul($0, $1)
//: min_join = @minimum($0, $1)
//: max_join = @maximum($0, $1)
//: or_join = $0 | $1

//: sum_add,product_add,min_add,max_add,or_add
INLINE $R $self($R s, $T x) { s.value = @with.join(s.value, x); return s; }

//: dot_add
INLINE $R $self($R s, $T x, $T y) { s.value = @fma(x, y, s.value); return s; }

//: sum_merge,dot_merge,product_merge,min_merge,max_merge,or_merge
INLINE $R $self($R a, $R b) { a.value = @with.join(a.value, b.value); return a; }

//: sum_finish,dot_finish,product_finish,min_finish,max_finish,or_finish
INLINE $T $self($R s, $V divisor) { return s.value; }

// Moves a `run` of products into a `total`, and leaves in the run what the rounding lost (Kahan, 1965).
//: carry_over real
INLINE void $self($V *total, $V *run) {
  const $V sum = *total + *run;
  *run = @finite(sum) ? *run - (sum - *total) : @zero;
  *total = sum;
}

//: carry_over
INLINE void $self($T *total, $T *run) {
#if $complex
  @real.carry_over(&total->re, &run->re);
  @real.carry_over(&total->im, &run->im);
#else
  *total = @add(*total, *run);
  *run = @zero;
#endif
}

// The first extreme, or the first NaN. A state takes in its elements in the order of their positions,
// but states merge in any order.

//: argmin_loses = $0 >= $1
//: argmax_loses = $0 <= $1
//: argmin_beats,argmax_beats = @to_bool(!@with.loses($0, $1) && $1 == $1)

//: argmin_either,argmax_either
INLINE $R $self($B takes, $T x, $I index, $R s) {
  s.value = @if_else(takes, x, s.value);
  s.index = @index.if_else(takes, index, s.index);
  return s;
}

//: argmin_add,argmax_add
INLINE $R $self($R s, $T x, $I index) { return @with.either(@with.beats(x, s.value), x, index, s); }

//: argmin_merge,argmax_merge
INLINE $R $self($R a, $R b) {
  const $B is_earlier = @index.to_bool(b.index < a.index);
  return @with.either(@with.beats(b.value, a.value) || (is_earlier && !@with.beats(a.value, b.value)), b.value, b.index, a);
}

//: argmin_finish,argmax_finish
INLINE ulong$N $self($R s, $V divisor) { return convert_ulong$N(s.index); }

// Sums that could overflow on the way to a finite result are also kept at another scale.

//: LARGE = $pick{0x1p40, 0x1p440}
//: SHRINK = $pick{0x1p-96, 0x1p-600}
//: GROW = $pick{0x1p96, 0x1p600}

// A value at the small scale, given its size at the usual one. A CPU skips the values that would
// become subnormal, which slow it down.
//: if_large cpu = @fabs($0) <= @LARGE ? @zero : $1
//: if_large = $1
//: shrunk = @if_large($0, $0 * @SHRINK)

//: mean_add
INLINE $R $self($R s, $T x) { s.value += x; s.large += @shrunk(x); return s; }

//: mean_merge,norm_merge,var_about_merge,std_about_merge
INLINE $R $self($R a, $R b) {
  $fields{a.$f += b.$f;}
  return a;
}

//: mean_finish
INLINE $T $self($R s, $V divisor) {
  return @finite(s.value) ? s.value / divisor : s.large / divisor * @GROW;
}

// Adds `x * y` at three scales. Those that overflow or underflow are passed over at the end.
//: add_scaled
INLINE $R $self($R s, $V small_x, $V x, $V large_x, $V y, $V large_y) {
  s.small = @fma(small_x, y * @GROW, s.small);
  s.medium = @fma(x, y, s.medium);
  s.large = @fma(large_x, large_y, s.large);
  return s;
}

//: add_square = @with.add_scaled($0, $1 * @GROW, $1, $2, $1, $2)

//: add_product
INLINE $R $self($R s, $V x, $V y, $V large_x, $V large_y, $V weight) {
  return @with.add_scaled(s, x * @GROW * weight, x * weight, large_x * weight, y, large_y);
}

// The sum at the scale that holds it, and the root of that scale's unit.
//: squares
INLINE $V $self($R s, $V *unit) {
  const $M is_large = !@finite(s.medium), is_small = s.medium < $pick{0x1p-70, 0x1p-900} && @finite(s.small);
  *unit = is_large ? ($V)(@GROW) : is_small ? ($V)(@SHRINK) : ($V)(1.0);
  const $V sum = is_large ? s.large : is_small ? s.small : s.medium;
  return sum < @zero ? @zero : sum;
}

//: norm_add
INLINE $R $self($R s, $T x) { return @with.add_square(s, x, @shrunk(x)); }

//: norm_finish
INLINE $T $self($R s, $V divisor) {
  $V unit;
  const $V scaled = @with.squares(s, &unit) / divisor;
  return @sqrt(scaled) * unit;
}

// Variance. The state sums deviations (`excess`) and their squares from a `centre` near the mean,
// so a large offset cancels before anything is squared. Deviations are also summed at the small
// scale, where they cannot overflow.

//: large_difference = @if_large($0 - $1, @fma($0, ($V)(@SHRINK), -$1 * @SHRINK))

// The first element could be an outlier, and a centre that far off would cost digits. An item that
// folds its own lanes takes the median of three, and vectors move to the mean of their first four.
//: var_seed,std_seed
INLINE $R $self($R s, $T a, $T b, $T c) {
  s.centre = s.count == @zero ? @larger(@smaller(a, b), @smaller(@larger(a, b), c)) : s.centre;
  return s;
}

//: add_deviation
INLINE $R $self($R s, $T x) {
  const $V deviation = x - s.centre, large = @large_difference(x, s.centre);
  s.count += 1.0;
  s.excess += deviation;
  s.large_excess += large;
  return @with.add_square(s, deviation, large);
}

//: var_add,std_add
INLINE $R $self($R s, $T x) {
#if $seeded
#else
  s.centre = s.count == @zero ? x : s.centre;
  if (__builtin_expect(@first(s.count) == 4.0, 0)) s = @with.merge(s, @with.start());
#endif
  return @with.add_deviation(s, x);
}

// `share` is 1 / count. Working in shares of the count keeps every factor as small as the data.
//: recentre
INLINE $R $self($R s, $V centre, $V count, $V share) {
  const $V old = s.count == @zero ? centre : s.centre, part = s.count * share;
  const $V move = old - centre, large_move = @large_difference(old, centre);
  const $V before = s.excess * share, large_before = s.large_excess * share;
  s.excess = @fma(part, move, before);
  s.large_excess = @fma(part, large_move, large_before);
  return @with.add_product(s, move, before + s.excess, large_move, large_before + s.large_excess, count);
}

//: var_merge,std_merge
INLINE $R $self($R a, $R b) {
  const $V from = a.count == @zero ? b.centre : a.centre, to = b.count == @zero ? from : b.centre;
  const $V count = a.count + b.count, share = 1.0 / (count == @zero ? ($V)(1.0) : count);
  $V centre = from + @fma(b.count * share, to - from, (a.excess + b.excess) * share);
  if (@any(!@finite(centre))) {
    const $V shift = @fma(b.count * share, @large_difference(to, from), (a.large_excess + b.large_excess) * share);
    centre = @finite(centre) ? centre : @fma(from, ($V)(@SHRINK), shift) * @GROW;
  }
  a = @with.recentre(a, centre, count, share);
  b = @with.recentre(b, centre, count, share);
  $fields{a.$f += b.$f;}
  a.centre = centre;
  a.excess *= count;
  a.large_excess *= count;
  return a;
}

//: var_variance,std_variance
INLINE $V $self($R s, $V divisor, $V *unit) {
  s = @with.add_product(s, s.excess, s.excess, s.large_excess, s.large_excess, -1.0 / s.count);
  return @with.squares(s, unit) / divisor;
}

// Where the mean is known, it is every state's centre. The excess is only what its rounding lost, and
// counts for nothing if it overflows.
//: var_about_add,std_about_add
INLINE $R $self($R s, $T x, $T mean) {
  const $V deviation = x - mean;
  s.count += 1.0;
  s.excess += deviation;
  return @with.add_square(s, deviation, @large_difference(x, mean));
}

//: var_about_variance,std_about_variance
INLINE $V $self($R s, $V divisor, $V *unit) {
  const $V excess = @finite(s.excess) ? s.excess : @zero, large = @shrunk(excess);
  return @with.squares(@with.add_product(s, excess, excess, large, large, -1.0 / s.count), unit) / divisor;
}

//: var_finish,var_about_finish
INLINE $T $self($R s, $V divisor) {
  $V unit;
  const $V scaled = @with.variance(s, divisor, &unit);
  return scaled * unit * unit;
}

//: std_finish,std_about_finish
INLINE $T $self($R s, $V divisor) {
  $V unit;
  const $V scaled = @with.variance(s, divisor, &unit);
  return @sqrt(scaled) * unit;
}
