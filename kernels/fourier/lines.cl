// What both loops share. A group transforms `$HEIGHT` lines of `$LEN` complex points at a time.
//
// A transform is a level of butterflies for each radix, in Stockham's order, which `src/ir/fourier/passes.rs`
// gives for whole passes. All are forward: an inverse conjugates its points before and after.
//
// The bodies visit the lines: the first *gives* them their points, the last *takes* them, and any between
// two transforms does both.

// Where pieces are paired, their order is 0, the middle one, and then each `c` with `pieces - c`.
//: find_piece
// Uses: inner, number, pieces
// Declares: outer, piece, place
const idx outer = number / inner / pieces, place = number / inner - outer * pieces;
#if $paired
const idx piece = place % 2 == 0 ? place / 2 : place == 1 ? pieces / 2 : pieces - place / 2;
#else
const idx piece = place;
#endif

// Lines are numbered by their `outer` row, then by their `piece` of it, and then `within` the `inner` rows that
// lie side by side. Point `p` is at `start + p * stride` of `row`, in units of `$PARTS` columns, unless that
// is past the `end`.
//: locate
// Uses: inner, number, pieces, run
// Declares: end, outer, row, start, stride, within
const idx within = number % inner;
#if $whole
const idx outer = number / inner, row = number, start = 0, stride = 1, end = $cols;
#else
$use{find_piece}
const idx row = outer * inner + within;
#if $blocks
const idx start = piece * (run / $PARTS), stride = 1, end = min($cols, (piece + 1) * run);
#else
#if $runs
const idx start = piece / run * run * $LEN + piece % run, stride = run, end = $cols;
#else
const idx start = piece, stride = pieces, end = $cols;
#endif
#endif
#endif

// The line that a group's `line` has in this turn, if it is live. Where lines are folded, each of the group's
// is a part, which takes in `turns` rows.
//: find_line
// Uses: first, line, lines, rows, turn, turns
// Declares: is_live, number, wanted
#if $folds
const idx wanted = (first + line) * turns + turn;
const bool is_live = first + line < lines && wanted < rows;
#else
const idx wanted = first + line;
const bool is_live = wanted < lines;
#endif
const idx number = is_live ? wanted : 0;

// Conjugates the results of an inverse. A difference leaves no negative zeros, as a negation would.
//: flipped = @make($0.re, 0.0 - $0.im)

// exp(-2 pi i k / n). Whole quarter turns are taken off as integers, so that the angle loses no digits.
//: root
INLINE $T $self($I k, idx n) {
  const $S quarter = 1.0 / ($S)n;
  const $I quarters = convert_$I(convert_$V(k) * (4.0 * quarter) + 0.5);
  const $I rest = as_$I(as_u$I(quarters) * as_u$I(($I)(n)) - 4 * as_u$I(k));
  $U quadrant;
  const $T unit = @real.cis_reduced(convert_$V(rest) * (@real.HALF_PI * quarter), &quadrant);
  quadrant -= as_$U(convert_$M(quarters));
  return @make(@real.turned(unit, quadrant + 1), @real.turned(unit, quadrant));
}

// A part has so few terms that one sum, at a slightly smaller scale, keeps a mean from overflowing.
//: mean_add_to_part
INLINE $R $self($R s, $T x) { s.value = @fma(x, ($V)(1.0 / 32), s.value); return s; }
//: mean_finish_part = $0.value / $1 * 32.0
//: dot_add_to_part = @with.add($0, $1, $2)
//: add_to_part = @with.add($0, $1)
//: finish_part = @with.finish($0, $1)

// A fold of the main body has a state for each of its vectors, which `slot` picks.
//: begin_states
// Uses: states
#if $gpu
#pragma unroll
#endif
for (int slot = 0; slot < $STATES; slot++) states$n[slot] = @with.start();

//: add_to_state
// Uses: slot, states
states$n[slot] = @with.add_to_part(states$n[slot], $operands);

//: store_state
// Uses: count, first, gap, line, slot, states
{
  const idx i = first + line;
  @store(@with.finish_part(states$n[slot], ($V)($divisor)), $element, gap, count, 0);
}
