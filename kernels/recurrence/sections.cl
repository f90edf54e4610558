// Second-order sections, with the fragments that `shares.cl` asks for.
//
// The poles are `centre ± sqrt(discriminant)`. SciPy's state `(z0, z1)` nearly cancels where they lie close together, so
// this one is `u = z0` and `v = z1 + centre * z0`. A step is then
//
//   y = b0 x + u        u' = centre u + v + first x        v' = discriminant u + centre v + second x
//
// and any number of steps without input make `u' = p u + q v` and `v' = discriminant q u + p v`. A section's table has
// those numbers for the 1, 2, 4, … slots of a scan. They are found in twice the precision and rounded once, so their
// error does not grow with the filter's memory.

//: slot_state_sections
typedef struct { $T u, v; } $self;

// The places in a table. Each level has `p`, `q`, `discriminant * q`, and a scale that multiplies them twice.
//: CENTRE = 0
//: DISCRIMINANT = 2
//: B0 = 4
//: POWERS = 7

//: long_product
INLINE @twofold $self(@twofold a, @twofold b) {
  const @twofold product = @times(a, b.hi);
  return @ordered_sum(product.hi, @fma(a.hi, b.lo, product.lo));
}

//: fill_table
INLINE void $self(@on_chip *table, int unit_bits, int levels) {
  const @twofold discriminant = @pair(table[@DISCRIMINANT], table[@DISCRIMINANT + 1]);
  @twofold p = @pair(table[@CENTRE], table[@CENTRE + 1]), q = @pair(1.0, 0.0);
  $M exponent = 0;
  for (int level = 1 - unit_bits; level < levels; level++) {
    const @twofold twice = @long_product(p, @pair(2.0 * q.hi, 2.0 * q.lo));
    p = @plus(@long_product(p, p), @long_product(@long_product(discriminant, q), q));
    const $M own = @smaller(@exponent_of(@larger(@fabs(p.hi), @fabs(twice.hi))) + 2, ($M)(@BIAS - 1));
    p = @times(p, @two_to(-own));
    q = @times(twice, @two_to(-own));
    exponent = @within(2 * exponent + own, 1 << 20);
    if (level < 0) continue;
    @on_chip *powers = table + @POWERS + 4 * level;
    const $S odd = exponent & 1 ? 2.0 : 1.0;
    powers[0] = odd * p.hi;
    powers[1] = odd * q.hi;
    powers[2] = odd * @long_product(discriminant, q).hi;
    powers[3] = exponent < 2 - 2 * @BIAS ? 0.0 : @two_to(@smaller(exponent >> 1, ($M)(@BIAS)));
  }
}

//: sections_declare
// Uses: chunk_span_bits, item, phase, span_bits, unit_bits
// Declares: tables
@on_chip tables[$SECTIONS * $TABLE];
if (item == 0) {
  $second
}
$use{meet}
for (int section = item; section < $SECTIONS; section += $GROUP) {
  @real.one.fill_table(tables + section * $TABLE, unit_bits, max((int)(phase == 1 ? chunk_span_bits : span_bits), 1));
}

//: sections_prepare
;

//: sections_follow
// Uses: earlier, level, section, state, tables
// Declares: p, powers, q, scale, scaled_q
const @on_chip *powers = tables + section * $TABLE + @POWERS + 4 * level;
const $V p = powers[0], q = powers[1], scaled_q = powers[2], scale = powers[3];
state.u = @fma_by_real(@mul_real(@fma_by_real(earlier.u, p, @mul_real(earlier.v, q)), scale), scale, state.u);
state.v = @fma_by_real(@mul_real(@fma_by_real(earlier.v, p, @mul_real(earlier.u, scaled_q)), scale), scale, state.v);

//: coefficients
typedef struct { $S centre, discriminant, discriminant_low, b0, first, second; } $self;

//: coefficients_of
INLINE @real.one.coefficients $self(const @on_chip *table) {
  const @real.one.coefficients c = {table[@CENTRE], table[@DISCRIMINANT], table[@DISCRIMINANT + 1], table[@B0], table[@B0 + 1], table[@B0 + 2]};
  return c;
}

// The discriminant's low part keeps the poles where they are, however long the steps go on.
//: filtered
INLINE $T $self(@with.slot_state *s, @real.one.coefficients c, $T x) {
  const $T u = s->u, v = s->v, small = @fma_by_real(u, ($V)(c.discriminant_low), @mul_real(x, ($V)(c.second)));
  s->u = @fma_by_real(u, ($V)(c.centre), @fma_by_real(x, ($V)(c.first), v));
  s->v = @fma_by_real(v, ($V)(c.centre), @fma_by_real(u, ($V)(c.discriminant), small));
  return @fma_by_real(x, ($V)(c.b0), u);
}

//: sections_begin
// Uses: section, tables
// Declares: coefficients
const @real.one.coefficients coefficients = @one.coefficients_of(tables + section * $TABLE);

//: sections_step
// Uses: coefficients, n, slot, state, tile
// Declares: y
const $T y = @with.filtered(&state, coefficients, @from_share(tile, slot, n));

//: sections_total
// Uses: steps
// Declares: state
@with.slot_state state = @with.at_rest();
#pragma unroll $UNROLLED
for (int n = 0; n < steps; n++) {
  $use{sections_step}
}

// Adds to a chunk's total what the states of the earlier sections at its start lead to. A probe may overflow where
// a filter is unstable, but a state of 0 still leads to nothing.
//: add_earlier_sections
// Uses: i, own, section, splits, state
#pragma unroll 1
for (int probe = 0; probe < 2 * section && own > 0; probe++) {
  const @one.with.slot_state before = @one.with.fetch_state(@with.entry(probe / 2, i, own - 1), 1);
  const @one.with.slot_state response = @one.with.fetch_state(@with.entry(section, i, splits - 1 + probe), 1);
  const $X size = probe % 2 ? before.v : before.u;
  if (@one.is_zero(size)) continue;
  state.u = @one.fma_by_real(size, @one.re(response.u), state.u);
  state.v = @one.fma_by_real(size, @one.re(response.v), state.v);
}

// A user's state has two columns for each section.
//: take_state
// Uses: element, section, state, tables
for (idx j = 2 * section; j < 2 * section + 2; j++) {
  $given
  state.u = state.v;
  state.v = element;
}
state.v = @one.fma_by_real(state.u, tables[section * $TABLE + @CENTRE], state.v);

// The row may end within a share, so that one is run again up to there.
//: give_state
// Uses: carries, cols, height, item, left, pitch, rows, scanned, section, share, stride, tile, top
for (int row = item; row < min(rows - top, (idx)height); row += $GROUP) {
  const int last = cols - 1 - left, slot = @slot_of(row, last / $SHARE);
  $use{sections_begin}
  @one.with.slot_state state = @one.with.load_state(carries + row, $TALLEST);
  if (last >= share) state = @one.with.load_state(scanned + slot - stride, pitch);
  for (int n = 0; n <= last % $SHARE; n++) @one.with.filtered(&state, coefficients, @one.from_share(tile, slot, n));
  for (idx i = top + row, j = 2 * section; j < 2 * section + 2; j++) {
    const $X element = j == 2 * section ? state.u : @one.fma_by_real(state.u, -coefficients.centre, state.v);
    $drain
  }
}
