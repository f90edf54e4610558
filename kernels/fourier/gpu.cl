// Fourier transforms on a GPU. A group's items share out the butterflies of all its lines, anew for each level:
//
//     body -> butterflies -> tile -> butterflies -> ... -> body
//
// An item holds the points of its butterflies in registers, `$RADIX + 1` apart. The last place is for the bin
// at half the length, which a real transform's butterfly 0 has.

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
    $X *v = $points + n * ($RADIX + 1);
    $use{$inner}
  }
}

// The lanes of a body are points of one butterfly. An idle line that is to be transformed repeats the first.
//: visit_butterfly
// Uses: b, n, v
// Declares: gap, i
$use{find_line}
$use{locate}
const idx i = row, gap = $PARTS * $COUNT * stride;
#pragma unroll $UNROLL
for (int visit = 0; visit < $PARTS * $CHUNKS; visit++) {
  const int part = visit % $PARTS, q = visit / $PARTS * $W, slot = n * $PARTS * $CHUNKS + visit;
  const idx column = $PARTS * (start + (b + q * $COUNT) * stride) + part;
  const int most = $RADIX - q >= $W ? $W : $RADIX - q + ($EXTRA && b == 0);
#if $short
  const int count = column < end ? min((idx)most, (end - column - 1) / gap + 1) : 0;
#else
  const int count = most;
#endif
  const idx j = count > 0 ? column : 0;
#if $takes
  const $X lanes[$W] = {$lanes{v[q + $l < $RADIX + $EXTRA ? q + $l : q]}};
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
  if (is_live && count > 0) {
    $body
  }
#endif
}

//: give gpu
// Uses: count, part, q, v
// Declares: given
$X given[$W];
#if $pairs
@to_array(@make($x, $x), given);
#else
@to_array($x, given);
#endif
#pragma unroll
for (int lane = 0; lane < $W; lane++) {
  if (q + lane < $RADIX + $EXTRA) {
    if (part == 0) v[q + lane].re = lane < count ? given[lane].re : 0.0;
#if $inverse
    if (part == $PARTS - 1) v[q + lane].im = lane < count ? -given[lane].im : 0.0;
#else
    if (part == $PARTS - 1) v[q + lane].im = lane < count ? given[lane].im : 0.0;
#endif
  }
}

// A body that runs in a loop needs its points in memory. With a copy, the rest can keep them in registers.
//: visit_points gpu
// Uses: held
{
  $X visited[$ROUNDS * ($RADIX + 1)] = {0};
#if $takes
#pragma unroll
  for (int n = 0; n < $ROUNDS * ($RADIX + 1); n++) visited[n] = held[n];
#endif
  $use{each_butterfly visit_butterfly}
#if $gives
#pragma unroll
  for (int n = 0; n < $ROUNDS * ($RADIX + 1); n++) held[n] = visited[n];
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
// Uses: b, done, inner, pieces, v
// Declares: k
$use{find_line}
const idx k = number / inner % pieces % done;
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const $T high = @root(k * (b + q / 4 * 4 * $COUNT), done * $LEN), low = @root(k * (q % 4 * $COUNT), done * $LEN);
  v[q] = @fast_mul(v[q], q % 4 == 0 ? high : @fast_mul(high, low));
}

// Point `p` of a line is at `line * $PITCH + p + p / $BLOCK * $PAD` in the tile, which may hold only one `$part`.
//: write_point
// Uses: at, q, tile, v
#if $planes
tile[at] = v[q].$part;
#else
tile[at] = ($E)(v[q].re, v[q].im);
#endif

//: read_point
// Uses: at, into, q, tile
// Declares: parts
#if $planes
into[q].$part = tile[at];
#else
const $E parts = tile[at];
into[q] = @spread(parts);
#endif

//: write_bins
// Uses: b, line
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const int at = line * $PITCH + (uint)b / $DONE * ($BLOCK + $PAD) + (uint)b % $DONE + q * $DONE;
  $use{write_point}
}

//: read_points
// Uses: b, line, v
// Declares: into
$X *into = v;
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const int at = line * $PITCH + b + (uint)b / $BLOCK * $PAD + q * ($COUNT + $COUNT / $BLOCK * $PAD);
  $use{read_point}
}

//: write_in_order
// Uses: b, line
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const int at = line * $PITCH + b + q * $COUNT;
  $use{write_point}
}

// Point 0 has no opposite. What it reads is not used.
//: read_opposite
// Uses: b, line, n, opposite
// Declares: into
$X *into = opposite + n * ($RADIX + 1);
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  const int at = line * $PITCH + $LEN - b - q * $COUNT;
  $use{read_point}
}

//: mirror gpu
// Uses: b, n, opposite, twiddles, v
// Declares: last, zero
const $T zero = v[0], last = v[$RADIX];
#pragma unroll
for (int q = 0; q < $RADIX; q++) {
  v[q] = @mirrored(v[q], opposite[n * ($RADIX + 1) + q], @twiddle(twiddles + b + q * $COUNT));
}
#if $tobins
v[$RADIX] = @make(zero.re - zero.im, 0.0);
if (b == 0) v[0] = @make(zero.re + zero.im, 0.0);
#else
if (b == 0) v[0] = @make(0.5 * zero.re + 0.5 * last.re, 0.5 * last.re - 0.5 * zero.re);
#endif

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
