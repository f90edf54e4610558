// Filling and draining a CPU's tile of shares, as `shares_gpu.cl` describes them. The tile has the first elements
// of all shares, then the second ones, and so on. So rows that lie along memory are turned, eight shares at a time.

// The spare slots are cleared, so that idle lanes find no subnormal numbers on the stack.
//: share_tile cpu
// Uses: pitch, slots
$S $tile[$PITCH * $SHARE * (sizeof($E) / sizeof($S))] __attribute__((aligned(64)));
for (int n = 0; n < sizeof($tile) / sizeof($S); n += pitch) {
  for (int spare = 0; spare < 16; spare++) $tile[n + slots + spare] = 0;
}

//: from_share cpu = @from_planes($0 + $2 * pitch + $1, share * pitch)
//: to_share cpu = @to_planes($3, $0 + $2 * pitch + $1, share * pitch)

// Copies a square of eight, turned. The rows of each array lie so many elements apart.
//: turn_square
INLINE void $self(const $S *from, int from_apart, $S *to, int to_apart) {
  $V x[8];
#pragma unroll
  for (int n = 0; n < 8; n++) x[n] = *(const @unaligned *)(from + n * from_apart);
  @with.transpose(x);
#pragma unroll
  for (int n = 0; n < 8; n++) *(@unaligned *)(to + n * to_apart) = x[n];
}

// Runs the section `$inner` on each vector of a share whose first `live` elements count.
//: each_vector
// Uses: live
// Declares: n
int n = 0;
#if $cheap
for (const int count = $W; n <= live - $W; n += $W) {
  $use{$inner}
}
#endif
for (; n < live; n += $W) {
  const int count = min(live - n, $W);
  $use{$inner}
}

// What follows the end of a row. With zeros, a filter would fade through the subnormal numbers, which are slow.
//: filler = @from_real(($V)($lanes{$l + 1}))

//: fill_vector
// Uses: apart, column, elements, n, top
// Declares: j
#if $down
const idx j = top + n;
#else
const idx j = column + n;
#endif
$prefetch
$feed
@to_planes($x, elements + n, apart);

//: find_column
// Uses: left, place, share, skipped, span
// Declares: column
#if $skips
const idx column = left + place + (place < span / 2 * share ? 0 : skipped);
#else
const idx column = left + place;
#endif

//: fill_shares cpu
// Uses: cols, height, pitch, rows, share, slots, span, top
#if $down
for (int place = 0; place < span * share; place++) {
  $use{find_column}
  const idx i = column, gap = 1;
  const int live = column < cols ? min(rows - top, (idx)height) : 0, apart = share * pitch;
  $S *elements = $tile + place % $SHARE * pitch + place / $SHARE * height;
  $use{each_vector fill_vector}
  for (; n < height; n += $W) @to_planes(@filler, elements + n, apart);
}
#else
for (int first = 0; first < slots; first += 8) {
  $S eight[8 * $SHARE * (sizeof($E) / sizeof($S))] __attribute__((aligned(64)));
  const int apart = 8 * share, longest = min(cols, (idx)share);
  for (int own = 0; own < 8; own++) {
    const int place = @member_of(first + own) * share;
    $use{find_column}
    const idx i = top + @row_of(first + own), gap = 1;
    const int live = i < rows ? max(min(cols - column, (idx)share), (idx)0) : 0;
    $S *elements = eight + own * share;
    $use{each_vector fill_vector}
    for (; n < longest; n += $W) @to_planes(@filler, elements + n, apart);
  }
  for (int plane = 0; plane < sizeof($E) / sizeof($S); plane++) {
    for (int n = 0; n < longest; n += 8) {
      @real.with.turn_square(eight + plane * apart + n, share, $tile + (plane * share + n) * pitch + first, pitch);
    }
  }
}
#endif

//: drain_vector
// Uses: apart, elements, n, start
// Declares: collected, j
const idx j = start + n;
const $T collected = @from_planes(elements + n, apart);
$main

//: drain_shares cpu
// Uses: height, left, length, pitch, results, rows, share, slots, tile, top
{
#if !$hops
  const idx hop = 1;
#endif
  const idx gap = 1, begin = (left + hop - 1) / hop, end = min(results, (left + length + hop - 1) / hop);
#if $down
  for (idx i = begin; i < end; i++) {
    const idx start = top;
    const int place = i * hop - left, live = min(rows - top, (idx)height), apart = share * pitch;
    const $S *elements = tile + place % $SHARE * pitch + place / $SHARE * height;
    $use{each_vector drain_vector}
  }
#else
#if $hops
  for (idx i = top; i < min(rows, top + height); i++) {
    for (idx start = begin; start < end; start += $W) {
      const int live = min(end - start, (idx)$W), apart = $W;
      $S elements[$W * (sizeof($E) / sizeof($S))];
      for (int lane = 0; lane < $W; lane++) {
        const int place = (start + min(lane, live - 1)) * hop - left;
        @one.to_planes(@one.from_share(tile, @slot_of(i - top, place / $SHARE), place % $SHARE), elements + lane, apart);
      }
      $use{each_vector drain_vector}
    }
  }
#else
  for (int first = 0; first < slots; first += 8) {
    if (left + @member_of(first) * share >= end) continue;
    $S eight[8 * $SHARE * (sizeof($E) / sizeof($S))] __attribute__((aligned(64)));
    const int apart = 8 * share;
    for (int plane = 0; plane < sizeof($E) / sizeof($S); plane++) {
      for (int n = 0; n < min(results, (idx)share); n += 8) {
        @real.with.turn_square(tile + (plane * share + n) * pitch + first, pitch, eight + plane * apart + n, share);
      }
    }
    for (int own = 0; own < 8; own++) {
      const idx i = top + @row_of(first + own), start = left + @member_of(first + own) * share;
      const int live = i < rows ? max(min(end - start, (idx)share), (idx)0) : 0;
      const $S *elements = eight + own * share;
      $use{each_vector drain_vector}
    }
  }
#endif
#endif
}
