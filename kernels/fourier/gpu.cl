// Fourier transforms on a GPU. A group's items share out the butterflies of all its lines, anew for each level:
//
//     body -> butterflies -> tile -> butterflies -> ... -> body
//
// An item holds the points of its butterflies in registers, with `$ROOM` places for each butterfly.
//
// The `bins` of a real transform come in opposite pairs. An item has those of its butterflies' lower points, and
// from place `$UPPER` on their opposites. With an odd radix, two items have each middle pair. With an even one,
// butterfly 0 also has the bin that is its own opposite.

// Runs `$inner` for each of the item's butterflies. That is number `b` of its `line`, and has the points `v`.
//: each_butterfly
// Uses: item
#pragma unroll $UNROLL
for (int n = 0; n < $ROUNDS; n++) {
  const uint task = item + n * $GROUP;
  if ((n + 1) * $GROUP <= $HEIGHT * $COUNT || task < $HEIGHT * $COUNT) {
#if $abreast
    const int line = task % $HEIGHT, b = task / $HEIGHT;
#else
    const int line = $HEIGHT == 1 ? 0 : task / $COUNT, b = task - line * $COUNT;
#endif
    $X *v = $points + n * $ROOM;
    $use{$inner}
  }
}

//: lanes_before
INLINE int $self(idx distance, idx gap, int most) { return distance > 0 ? min((idx)most, (distance - 1) / gap + 1) : 0; }

// Real neighbours are the two parts of a point, and a body runs for each part in turn. It moves both at once.
//: load_pairs
INLINE void $self($T *both, __global const $E *p, idx step, int firsts, int seconds) {
  const $E2 pairs[$W] = {$lanes{seconds > $l ? *(__global const $E2 *)(p + $l * step) : ($E2)(firsts > $l ? p[$l * step] : ($E)(1))}};
  both[0] = ($V)($lanes{pairs[$l].x});
  both[1] = ($V)($lanes{pairs[$l].y});
}

//: store_pairs
INLINE void $self(const $T *both, __global $E *p, idx step, int firsts, int seconds) {
  $each{if (seconds > $l) *(__global $E2 *)(p + $l * step) = ($E2)(both[0]$., both[1]$.);}
  if (firsts > seconds) {
    $each{if (seconds == $l) p[$l * step] = both[0]$.;}
  }
}

//: load_part
// Uses: both, firsts, gap, part, seconds
// Declares: v
if (part == 0) @load_pairs(both$n, $element, gap, firsts, seconds);
const $T v$n = part == 0 ? both$n[0] : both$n[1];

//: store_part
// Uses: both, firsts, gap, part, seconds
if (part == 0) both$n[0] = $x;
both$n[1] = $x;
if (part == 1) @store_pairs(both$n, $element - 1, gap, firsts, seconds);

// The lanes of a body are points of one butterfly, from number `q` on. It runs for each part of real pairs, and
// for each side of bins. An idle line that is to be transformed repeats the first.
//: visit_butterfly
// Uses: b, n, v
// Declares: apart, i
$use{find_line}
$use{locate}
const idx i = row, apart = $PARTS * $COUNT * stride;
$neighbours
#pragma unroll $UNROLL
for (int visit = 0; visit < $VISITS; visit++) {
  const int slot = n * $VISITS + visit;
#if $bins
  const int part = 0, side = visit % 2, q = visit / 2 * $W, at = side * $UPPER + q, room = $UPPER - q;
  const idx lower = start + (b + q * $COUNT) * stride;
  const idx gap = side == 0 ? apart : -apart, column = side == 0 ? lower : $LEN * stride - lower;
  const bool has_middle = side == $RADIX % 2 ? start + b == 0 || $RADIX % 2 * $GIVES : $RADIX % 2;
  const int most = room > $W ? $W : room - 1 + has_middle;
#else
  const int part = visit % $PARTS, q = visit / $PARTS * $W, at = q, room = $RADIX - q;
  const idx gap = apart, column = $PARTS * (start + (b + q * $COUNT) * stride);
  const int most = room > $W ? $W : room;
#endif
#if $short
  const int firsts = @lanes_before(end - column, gap, most), seconds = @lanes_before(end - column - 1, gap, most);
#else
  const int firsts = most, seconds = most;
#endif
  const int count = part == 0 ? firsts : seconds;
  const idx j = firsts > 0 ? column + part : 0;
#if $takes
  const $X lanes[$W] = {$lanes{v[at + ($l < room ? $l : 0)]}};
#if $wasinverse
  const $T taken = @from_array(lanes), point = @flipped(taken);
#else
  const $T point = @from_array(lanes);
#endif
#if $pairs
  const $V collected = part == 0 ? point.re : point.im;
#else
  const $T collected = point;
#endif
#endif
#if $gives
  $body
  $use{give}
#else
  if (is_live && firsts > 0) {
    $body
  }
#endif
}

//: give gpu
// Uses: at, count, part, room, v
// Declares: given
$X given[$W];
#if $pairs
@to_array(@make($x, $x), given);
#else
@to_array($x, given);
#endif
#pragma unroll
for (int lane = 0; lane < $W; lane++) {
  if (lane < room && part == 0) v[at + lane].re = lane < count ? given[lane].re : 0.0;
#if $inverse
  if (lane < room && part == $PARTS - 1) v[at + lane].im = lane < count ? -given[lane].im : 0.0;
#else
  if (lane < room && part == $PARTS - 1) v[at + lane].im = lane < count ? given[lane].im : 0.0;
#endif
}

// A body that runs in a loop needs its points in memory. With a copy, the rest can keep them in registers.
//: visit_points gpu
// Uses: held
{
  $X visited[$ROUNDS * $ROOM] = {0};
#if $takes
#pragma unroll
  for (int n = 0; n < $ROUNDS * $ROOM; n++) visited[n] = held[n];
#endif
  $use{each_butterfly visit_butterfly}
#if $gives
#pragma unroll
  for (int n = 0; n < $ROUNDS * $ROOM; n++) held[n] = visited[n];
#endif
}

//: twiddle
INLINE $T $self(__global const $E *p) {
  const $E parts = *p;
  return @spread(parts);
}

//: run_butterfly
// Uses: b, twiddles, v
// Declares: own
__global const $E *own = twiddles + $OFFSET + (uint)b % $DONE - $DONE;
#pragma unroll
for (int q = 1; q < ($DONE > 1 ? $RADIX : 0); q++) {
#if $factored
  const int high = q / 4 * 4, low = q % 4;
  const $T turn = high > 0 && low > 0 ? @fast_mul(@twiddle(own + high * $DONE), @twiddle(own + low * $DONE)) : @twiddle(own + q * $DONE);
#else
  const $T turn = @twiddle(own + q * $DONE);
#endif
  v[q] = @fast_mul(v[q], turn);
}
$butterfly(v);

// The turns that follow from an earlier pass. Most are products of two, which is cheaper than a sine.
//: twist gpu
// Uses: b, done, v
// Declares: k
$use{find_line}
$use{find_piece}
const idx k = piece % done;
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const $T high = @root(k * (b + q / 4 * 4 * $COUNT), done * $LEN), low = @root(k * (q % 4 * $COUNT), done * $LEN);
  v[q] = @fast_mul(v[q], q % 4 == 0 ? high : @fast_mul(high, low));
}

// Point `p` of a line is at `line * $PITCH + p + p / $BLOCK * $PAD` in the tile, which may hold only one `$part`.
//: write_point
// Uses: at, im, point, re, tile
#if $planes
tile[at] = point->$part;
#else
tile[at] = ($E)(point->re, point->im);
#endif

//: read_point
// Uses: at, point, tile
// Declares: parts
#if $planes
point->$part = tile[at];
#else
const $E parts = tile[at];
*point = @spread(parts);
#endif

//: write_results
// Uses: b, line, v
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const int at = line * $PITCH + (uint)b / $DONE * ($BLOCK + $PAD) + (uint)b % $DONE + q * $DONE;
  const $X *point = v + q;
  $use{write_point}
}

// The points of a butterfly from `$FIRST` on.
//: move_points
// Uses: b, line, v
#pragma unroll
for (int q = $FIRST; q < $RADIX; q++) {
  const int at = line * $PITCH + b + (uint)b / $BLOCK * $PAD + q * ($COUNT + $COUNT / $BLOCK * $PAD);
  $X *point = v + q;
  $use{$move}
}

// The opposites of a line's points are in the line `partner`, backward from `top`. That of a row's first point is
// a spare slot.
//: find_opposites
// Uses: b, line
// Declares: is_first, partner, top
#if $paired
$use{find_line}
$use{find_piece}
const int partner = place < 2 ? line : line ^ 1, top = piece == 0 ? $LEN : $LEN - 1;
const bool is_first = piece + b == 0;
#else
const int partner = line, top = $LEN;
const bool is_first = b == 0;
#endif

// The opposites of a butterfly's lower points.
//: move_opposites
// Uses: b, n, opposite
$use{find_opposites}
#pragma unroll
for (int q = 0; q < $UPPER; q++) {
  const int at = partner * $PITCH + top - b - q * $COUNT;
  $X *point = opposite + n * $ROOM + q;
  if (2 * q < $RADIX || is_first) {
    $use{$move}
  }
}

// Turns two opposite points into bins, or the other way. Point `q` has a weight that is `turn` further round
// than that of its butterfly's first.
//: mirror_pair
INLINE void $self($T *own, $T *opposite, $T first_weight, $T turn) {
  const $T weight = @fma(@sub_real(first_weight, 0.5), turn, @make(0.5, 0.0));
  const $T mirror = @conj(*opposite), change = @fast_mul(@sub(*own, mirror), weight);
  *opposite = @make(own->re - change.re, change.im - own->im);
  *own = @add(mirror, change);
}

// What both ways need: the `weight` of the butterfly's first point, and the item's `own` opposites.
//: prepare_pairs
// Uses: b, n, opposite, piece, pieces, twiddles, v
// Declares: middle, onward, own, unit, weight
$use{find_opposites}
#if $paired
const $X unit = @root(piece + b * pieces, 2 * $LEN * pieces), weight = @make(0.5 + 0.5 * unit.im, -0.5 * unit.re);
#else
const $X weight = @twiddle(twiddles + b);
#endif
const $X onward[] = {$turns}, middle = v[$RADIX / 2];
$X *own = opposite + n * $ROOM;

//: to_bins gpu
// Uses: is_first, v
$use{prepare_pairs}
if (is_first) own[0] = v[0];
#pragma unroll
for (int q = 0; 2 * q < $RADIX; q++) {
  @mirror_pair(v + q, own + q, weight, onward[q]);
  v[$UPPER + q] = own[q];
}
if ($RADIX % 2 == 0) v[$RADIX / 2] = @flipped(middle);

//: from_bins gpu
// Uses: is_first, v
$use{prepare_pairs}
if (is_first) v[0].im = v[$UPPER].im = 0.0;
#pragma unroll
for (int q = 0; 2 * q < $RADIX; q++) {
  own[q] = v[$UPPER + q];
  @mirror_pair(v + q, own + q, weight, onward[q]);
}
if ($RADIX % 2 == 0) own[$RADIX / 2] = @conj(middle);

//: declare_states gpu
// Declares: states
$R states$n[$STATES];

//: fourier_loop gpu
// Uses: lines, turns
#if $planes
__local $S tile[$SLOTS];
#else
__local $E tile[$SLOTS];
#endif
if (lines == 0) return;
const uint item = get_local_id(0);
const idx first = (idx)$GROUPID * $HEIGHT;
$X held[$POINTS] = {0}, opposite[$POINTS] = {0};
#if $folds
$declare
#pragma unroll 1
for (idx turn = 0; turn < turns; turn++) {
  $steps
}
const idx turn = 0;
$end
#else
$steps
#endif
