// Fourier transforms on a CPU. Each task has two buffers in `work`, and each level goes from one to the other.
// A buffer is a plane of real parts and, `$PLANE` further on, one of imaginary parts.
//
// With one line, the lanes are neighbouring butterflies. Otherwise the lines are `interleaved`, with point `p`
// of each at `p * $HEIGHT + line`, and the lanes are lines.

//: from_work plain = *(__global const @unaligned *)($0)
//: from_work
INLINE $T $self(__global const $S *p, int apart) { return @make(@real.from_work(p), @real.from_work(p + apart)); }

//: to_work plain = (void)(*(__global @unaligned *)($1) = $0)
//: to_work
INLINE void $self($T x, __global $S *p, int apart) {
  @real.to_work(x.re, p);
  @real.to_work(x.im, p + apart);
}

//: swap_buffers
// Uses: now, other
{
  __global $S *written = other;
  other = now;
  now = written;
}

// Where the neighbours do not fill a last vector, it overlaps the one before. If they do not fill even one, its
// spare lanes are stored where later ones will be.
//: level
// Uses: now, other, twiddles
#pragma unroll 1
for (int block = 0; block < $COUNT * $HEIGHT; block += $DONE * $HEIGHT) {
#pragma unroll 1
  for (int start = 0; start < $DONE * $HEIGHT; start += $W) {
    const int last = $DONE * $HEIGHT - $W, k = last % $W == 0 || last < 0 || start < last ? start : last;
    __global const $S *from = now + block + k, *turns = twiddles + $OFFSET + (uint)k / $HEIGHT;
    __global $S *to = other + block * $RADIX + k;
    $T v[$RADIX];
#pragma unroll
    for (int q = 0; q < $RADIX; q++) {
      v[q] = @from_work(from + q * $COUNT * $HEIGHT, $PLANE);
#if $interleaved
      if ($DONE > 1 && q > 0) v[q] = @fast_mul(v[q], @make(turns[(q - 1) * $DONE], turns[(q - 1) * $DONE + $ENTRIES]));
#else
      if (q > 0) v[q] = @fast_mul(v[q], @from_work(turns + (q - 1) * $DONE, $ENTRIES));
#endif
    }
    $butterfly(v);
#pragma unroll
    for (int q = 0; q < $RADIX; q++) @to_work(v[q], to + q * $DONE * $HEIGHT, $PLANE);
  }
}

// In the first level of one line, a butterfly's results are neighbours. So its lanes are turned into vectors.
//: first_level
// Uses: now, other
#pragma unroll 1
for (int start = 0; start < $COUNT; start += $W) {
  const int last = $COUNT - $W, b = last % $W == 0 || last < 0 || start < last ? start : last;
  $T v[$RADIX];
#pragma unroll
  for (int q = 0; q < $RADIX; q++) v[q] = @from_work(now + b + q * $COUNT, $PLANE);
  $butterfly(v);
#pragma unroll
  for (int part = 0; part < 2; part++) {
    $V turned[$RADIX + $W];
#pragma unroll
    for (int q = 0; q < $RADIX + $W; q++) turned[q] = part == 0 ? v[q % $RADIX].re : v[q % $RADIX].im;
#pragma unroll
    for (int q = 0; q < $RADIX; q += $W) @real.with.transpose(turned + q);
#pragma unroll
    for (int lane = 0; lane < $W; lane++) {
#pragma unroll
      for (int q = 0; q < $RADIX; q += $W) @real.to_work(turned[q + lane], other + part * $PLANE + (b + lane) * $RADIX + q);
    }
  }
}

//: call_transform
// Uses: now, other, twiddles
transform(now, other, twiddles);

// The turns that follow from an earlier pass. Each is a product of two, which is cheaper than a sine.
//: twist cpu
// Uses: done, first, inner, live, now, pieces
for (int line = 0; line < live; line += $W) {
#if $down
  const $I k = ($I)(first / inner % pieces % done);
#else
  const $I k = first % pieces % done + line + ($I)($lanes{$l});
#endif
  $T low[16];
#pragma unroll 1
  for (int q = 0; q < 16; q++) low[q] = @root(k * (idx)q, done * $LEN);
#pragma unroll 1
  for (int p = 0; p < $LEN; p += 16) {
    const $T high = @root(k * (idx)p, done * $LEN);
#pragma unroll 1
    for (int q = 0; q < min(16, $LEN - p); q++) {
      __global $S *at = now + (p + q) * $HEIGHT + line;
      @to_work(@fast_mul(@from_work(at, $PLANE), @fast_mul(high, low[q])), at, $PLANE);
    }
  }
}

// Turns points into bins, or the other way. `src/ir/fourier/real.rs` has the formula.
//: mirror
// Uses: now, other, twiddles
#pragma unroll 1
for (int at = 0; at < ($LEN + 1) * $HEIGHT; at += $W) {
#if $interleaved
  const int p = (uint)at / $HEIGHT;
  const $T opposite = @from_work(now + at + ($LEN - 2 * p) * $HEIGHT, $PLANE), weight = @make(twiddles[p], twiddles[p + $ENTRIES]);
#else
  const $T backward = @from_work(now + $LEN - at - ($W - 1), $PLANE);
  const $T opposite = @reversed(backward), weight = @from_work(twiddles + at, $ENTRIES);
#endif
  const $T own = @from_work(now + at, $PLANE);
  @to_work(@fma(weight, @sub(own, @conj(opposite)), @conj(opposite)), other + at, $PLANE);
}
$use{swap_buffers}

// The bins at both ends are real.
//: clear_ends
// Uses: now
for (int line = 0; line < $HEIGHT; line++) now[$PLANE + line] = now[$PLANE + $LEN * $HEIGHT + line] = 0.0;

//: from_bins cpu
$use{clear_ends}
$use{mirror}

// The points repeat after `$LEN`.
//: to_bins cpu
// Uses: now
for (int line = 0; line < $HEIGHT; line++) {
  now[$LEN * $HEIGHT + line] = now[line];
  now[$PLANE + $LEN * $HEIGHT + line] = now[$PLANE + line];
}
$use{mirror}
$use{clear_ends}

// Runs a body at element `p` of a run. Pairs are neighbouring lanes, unless the lanes run down.
//: visit_vector
// Uses: at, count, first_slot, left, p, part
// Declares: collected, given, im, is_inside, j, point, re, result, slot, taken
const idx j = left + p;
const int slot = first_slot + p / $W;
#if $takes
#if $pairs
#if $down
const $V taken = @real.from_work(at + p);
const $T point = @make(taken, taken);
#else
const $S4 re = *(__global $S4 *)(at + p / 2), im = *(__global $S4 *)(at + p / 2 + $PLANE);
const $T point = @make(($V)(re, re), ($V)(im, im));
#endif
#else
const $T point = @from_work(at + p, $PLANE);
#endif
#if $wasinverse
const $T result = @flipped(point);
#else
const $T result = point;
#endif
#if $pairs
#if $down
const $V collected = part == 0 ? result.re : result.im;
#else
const $V collected = ($V)(result.re.s0, result.im.s0, result.re.s1, result.im.s1, result.re.s2, result.im.s2, result.re.s3, result.im.s3);
#endif
#else
const $T collected = result;
#endif
#endif
$body
#if $gives
const $M is_inside = ($M)($lanes{$l}) < count;
#if $pairs
const $T given = @choose(is_inside, @make($x, $x), @make(0.0, 0.0));
#else
const $T given = @choose(is_inside, $x, @make(0.0, 0.0));
#endif
$use{give}
#endif

//: give cpu
// Uses: at, given, p, part
// Declares: oriented
#if $inverse
const $T oriented = @conj(given);
#else
const $T oriented = given;
#endif
#if $pairs
#if $down
@real.to_work(part == 0 ? oriented.re : oriented.im, at + p);
#else
*(__global $S4 *)(at + p / 2) = oriented.re.even;
*(__global $S4 *)(at + p / 2 + $PLANE) = oriented.im.odd;
#endif
#else
@to_work(oriented, at + p, $PLANE);
#endif

// Runs a body over `inside` columns of row `i`, from `left` on. Zeros follow those, up to the `length`.
//: visit_run
// Uses: inside, length
// Declares: p
int p = 0;
#if $cheap
#pragma unroll 1
for (const int count = $W; p <= inside - $W; p += $W) {
  $use{$inner}
  $use{visit_vector}
}
#endif
#pragma unroll 1
for (; p < inside; p += $W) {
  const int count = min(inside - p, $W);
  $use{visit_vector}
}
#if $gives
#pragma unroll 1
for (; p < length; p += $W) {
  const $T given = @make(0.0, 0.0);
  $use{give}
}
#endif

//: prefetch_along
// Uses: left, p
{
  const idx j = left + p, cols = $cols;
  $prefetch
}

// A core cannot foresee the run of a later point.
//: prefetch_later
// Uses: column, end, left, outer, p, point, stride
if (point + 8 < $LEN && column + 8 * $PARTS * stride < end) {
#if $down
  const idx i = outer * $cols + column + 8 * $PARTS * stride, j = left + p;
#else
  const idx j = left + p + 8 * $PARTS * stride;
#endif
  $prefetch
}

// Between interleaved lines, and lines in order in the other buffer. Either may be the one to read `from`.
//: turn_lines
// Uses: now, other, to_order
#pragma unroll 1
for (int block = 0; block < 2 * ($HEIGHT / $W) * (($LEN + $EXTRA + $W - 1) / $W); block++) {
  const int part = (uint)block % 2, line = (uint)block / 2 % ($HEIGHT / $W) * $W, p = (uint)block / 2 / ($HEIGHT / $W) * $W;
  __global $S *mixed = now + part * $PLANE + p * $HEIGHT + line, *ordered = other + part * $PLANE + line * $LINE + p;
  $V turned[$W];
  $each{turned[$l] = @real.from_work(to_order ? mixed + $l * $HEIGHT : ordered + $l * $LINE);}
  @real.with.transpose(turned);
  $each{@real.to_work(turned[$l], to_order ? ordered + $l * $LINE : mixed + $l * $HEIGHT);}
}

// A body whose lanes run along each line.
//: visit_lines
// Uses: live, now, other
#if $interleaved
#if $takes
{
  const bool to_order = true;
  $use{turn_lines}
}
#endif
#endif
#pragma unroll 1
for (int line = 0; line < $HEIGHT; line++) {
  $use{find_line}
  $use{locate}
  const idx i = row, left = $PARTS * start;
  const int length = $PARTS * $LEN + $EXTRA, first_slot = line * ($PARTS * $LINE / $W);
#if $short
  const int inside = is_live && line < live ? max((idx)0, min(end - left, (idx)length)) : 0;
#else
  const int inside = is_live && line < live ? length : 0;
#endif
#if $interleaved
  __global $S *at = other + line * $LINE;
#else
  __global $S *at = now;
#endif
  $use{visit_run prefetch_along}
}
#if $interleaved
#if $gives
{
  const bool to_order = false;
  $use{turn_lines}
}
#endif
#endif

// A body whose lanes are lines that lie side by side.
//: visit_points cpu
// Uses: first, live, now
{
  const idx number = first;
  const int first_slot = 0;
  $use{locate}
#pragma unroll 1
#if $down
  for (int visit = 0; visit < $PARTS * $LEN + $EXTRA; visit++) {
    const int point = visit / $PARTS, part = visit % $PARTS, length = $HEIGHT;
    const idx column = $PARTS * (start + point * stride) + part, i = outer * $cols + column, left = within;
    const int inside = column < end ? live : 0;
    __global $S *at = now + point * $HEIGHT + part * $PLANE;
#else
  for (int point = 0; point < $LEN; point++) {
    const idx column = $PARTS * (start + point * stride), i = row, left = column;
    const int length = $PARTS * $HEIGHT, inside = max((idx)0, min(end - left, (idx)($PARTS * live)));
    __global $S *at = now + point * $HEIGHT;
#endif
    $use{visit_run prefetch_later}
  }
}

//: declare_states cpu
// Uses: spare
// Declares: states
__global $R *states$n = (__global $R *)spare;
spare += $STATES * sizeof($R);

// A tile is up to `$HEIGHT` of the lines that lie `abreast`. Each task has a `share` of the tiles.
//: fourier_loop cpu
// Uses: abreast, lines, room, share, tiles, turns, work
if (lines == 0) return;
__global $S *buffers = work + (size_t)$GROUPID * room + $SPARE;
#if $folds
__global char *spare = (__global char *)(buffers + 4 * $PLANE);
$declare
#endif
const idx gap = 1, in_a_row = (abreast + $HEIGHT - 1) / $HEIGHT, last_tile = min(tiles, ((idx)$GROUPID + 1) * share);
for (idx tile = (idx)$GROUPID * share; tile < last_tile; tile++) {
  const idx skipped = tile % in_a_row * $HEIGHT, first = tile / in_a_row * abreast + skipped;
  const int live = min(abreast - skipped, (idx)$HEIGHT);
  __global $S *now = buffers, *other = buffers + 2 * $PLANE;
#if $folds
  $begin
  for (idx turn = 0; turn < turns; turn++) {
    $steps
  }
  const idx turn = 0;
  $end
#else
  $steps
#endif
}
$use{drain}
