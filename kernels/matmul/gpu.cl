// The matrix product for a GPU.
//
// A group of `$SLAB` by `$SLAB` items computes a block of `$HEIGHT` by `$WIDTH`, and each item keeps
// `$ROWS` by `$COLS` sums in registers. Both sides are indexed by the inner dimension `i` and by a
// row or column `j` of the result. They pass through local memory in slabs `$SLAB` deep; the next slab's
// loads are in flight while the current one is multiplied.
//
//                         right_tile: $SLAB x $WIDTH
//                        +---------------+
//                        +---------------+
//   left_tile:     +--+  +---------------+
//   $HEIGHT x      |  |  |  the block:   |   an item's sums lie in runs of
//   $SLAB, kept    |  |  |  $HEIGHT x    |   up to 4 x 4, which are dealt out
//   transposed     |  |  |  $WIDTH       |   over the block like cards
//                  +--+  +---------------+

// With the inner dimension split, this adds the splits' products for the lanes at `i` and `j`.
//: add_splits
// Uses: cols, count, i, j, partials, rows, splits
// Declares: collected, rest
$T collected = @from_real(0), rest = collected;
#pragma unroll 4
for (idx n = 0; n < splits; n++) {
  rest = @add(rest, @global.load(partials + ((n * rows + i) * cols + j), 1, count));
  if (n % 16 == 15) @carry_over(&collected, &rest);
}
collected = @add(collected, rest);
$main

// Hands a finished vector of sums on.
//: emit_sums
// Uses: band, block, collected, cols, count, i, j, partials, rows, split, splits
#if $mirrors
@store(collected, partials + ((split * rows + i) * cols + j), 1, count, 0);
if (band != block) @store(collected, partials + ((split * rows + j) * cols + i), cols, count, 0);
#else
if (splits > 1) {
  @store(collected, partials + ((split * rows + i) * cols + j), 1, count, 0);
} else {
  $main
}
#endif

// Tiles that run together form a patch eight bands high, whose operands fit in the cache. With `mirrors`,
// each band begins at the diagonal.
//: find_tile
// Uses: bands, blocks, tiles
// Declares: band, block, in_patch, patch, patch_height, split, tile
const idx split = (idx)$GROUPID / tiles, tile = (idx)$GROUPID - split * tiles;
#if $mirrors
idx band = 0, block = tile;
while (block >= blocks) block -= blocks - ++band;
#else
const idx patch = tile / (8 * blocks), in_patch = tile - patch * 8 * blocks, patch_height = min(bands - 8 * patch, (idx)8);
const idx band = 8 * patch + in_patch % patch_height, block = in_patch / patch_height;
#endif

//: fetch_sides
// Uses: cols, end, left, left_count, left_depth, left_lane, left_next, next, right_count, right_depth
// Uses: right_lane, right_next, rows, top
{
  const idx gap = $SLAB, i = min(next + left_depth, end - 1), j = min(top + left_lane, rows - 1);
  const int count = left_count;
  $X *lanes = left_next;
  $left
}
{
  const idx gap = $SLAB, i = min(next + right_depth, end - 1), j = min(left + right_lane, cols - 1);
  const int count = right_count;
  $X *lanes = right_next;
  $right
}

// Nearly all slabs lie entirely inside both sides. Those test nothing, and so wait for nothing.
//: fetch
// Uses: cols, end, left, left_depth, left_lane, left_next, next, nothing, right_depth, right_lane, right_next
// Uses: rows, top, unchecked_end
if (next + $SLAB <= unchecked_end) {
  const int left_count = $ROWS, right_count = $COLS;
  $use{fetch_sides}
} else {
  const int left_count = clamp((rows - top - left_lane + $SLAB - 1) / $SLAB, (idx)0, (idx)$ROWS);
  const int right_count = clamp((cols - left - right_lane + $SLAB - 1) / $SLAB, (idx)0, (idx)$COLS);
  $use{fetch_sides}
  // Past the end of the inner dimension, both sides are zero.
#pragma unroll
  for (int m = 0; m < $ROWS; m++) left_next[m] = next + left_depth < end ? left_next[m] : nothing;
#pragma unroll
  for (int n = 0; n < $COLS; n++) right_next[n] = next + right_depth < end ? right_next[n] : nothing;
}

//: fill_tiles
// Uses: buffer, left_depth, left_lane, left_next, left_tile, right_depth, right_lane, right_next, right_tile
#pragma unroll
for (int m = 0; m < $ROWS; m++) left_tile[buffer][left_depth][left_lane + m * $SLAB] = left_next[m];
#pragma unroll
for (int n = 0; n < $COLS; n++) right_tile[buffer][right_depth][right_lane + n * $SLAB] = right_next[n];
barrier(CLK_LOCAL_MEM_FENCE);

// Where an item's m-th row and n-th column of sums lie in the block. They come in short runs, so that
// one wide read of local memory serves each run.
//: places
// Uses: x, y
// Declares: item, lane, own_x, own_y, warp, warp_left, warp_top
#if $mma
// A warp has an eighth of the block, in the instruction's own layout of 8 by 8 tiles.
const int lane = get_local_id(0) % 32, warp = get_local_id(0) / 32;
const int warp_top = warp / 4 * ($HEIGHT / 2) + lane / 4, warp_left = warp % 4 * ($WIDTH / 4);
#define ROW(m) (warp_top + (m) * 8)
#define COLUMN(n) (warp_left + (n) / 2 * 8 + lane % 4 * 2 + (n) % 2)
#else
// Each 32 neighbours form a patch of 4 by 8, whose reads share the most. So in a group of 16 by 16, bits
// 1, 2, 3 and 5 of the item's number give its column, and bits 0, 4, 6 and 7 its row.
const int item = get_local_id(0);
const int own_x = $SLAB == 16 ? (item >> 1 & 7) | (item >> 2 & 8) : x;
const int own_y = $SLAB == 16 ? (item & 1) | (item >> 3 & 2) | (item >> 4 & 12) : y;
#define ROW(m) (((m) / $RUN * $SLAB + own_y) * $RUN + (m) % $RUN)
#define COLUMN(n) (((n) / $W * $SLAB + own_x) * $W + (n) % $W)
#endif

//: multiply_by_items
// Uses: buffer, left_tile, right_tile, sums
#pragma unroll
for (int k = 0; k < $SLAB; k++) {
  $X a[$ROWS], b[$COLS];
#pragma unroll
  for (int m = 0; m < $ROWS; m++) a[m] = left_tile[buffer][k][ROW(m)];
#pragma unroll
  for (int n = 0; n < $COLS; n++) b[n] = right_tile[buffer][k][COLUMN(n)];
#pragma unroll
  for (int n = 0; n < $ROWS * $COLS; n++) {
    sums[n / $COLS][n % $COLS] = @one.fma(a[n / $COLS], b[n % $COLS], sums[n / $COLS][n % $COLS]);
  }
}

// Each instruction multiplies 16 by 4 by 8, with the roundings of `fma`.
//: multiply_by_warps
// Uses: buffer, lane, left_tile, right_tile, sums, warp_left
#pragma unroll
for (int k = 0; k < $SLAB; k += 4) {
  double a[$ROWS], b[$COLS / 2];
#pragma unroll
  for (int m = 0; m < $ROWS; m++) a[m] = left_tile[buffer][k + lane % 4][ROW(m)];
#pragma unroll
  for (int n = 0; n < $COLS / 2; n++) b[n] = right_tile[buffer][k + lane % 4][warp_left + n * 8 + lane / 4];
#pragma unroll
  for (int tile = 0; tile < $ROWS * $COLS / 4; tile++) {
    const int m = tile / ($COLS / 2) * 2, n = tile % ($COLS / 2) * 2;
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[m][n]), "+d"(sums[m][n + 1]), "+d"(sums[m + 1][n]), "+d"(sums[m + 1][n + 1])
        : "d"(a[m]), "d"(a[m + 1]), "d"(b[n / 2]));
  }
}

// Adds the products from `next` up to `stop` to the sums.
//: multiply_until_stop
// Uses: buffer, next, stop
$use{fetch}
while (next < stop) {
  $use{fill_tiles}
  next += $SLAB;
  if (next < stop) {
    $use{fetch}
  }
#if $mma
  $use{multiply_by_warps}
#else
  $use{multiply_by_items}
#endif
  if ($BUFFERS == 1) barrier(CLK_LOCAL_MEM_FENCE);
  buffer ^= $BUFFERS - 1;
}

// The rounding error of a chain of additions grows with its length, so a long product is cut into
// chains, whose sums go into totals. No operands are in flight then, which leaves registers for those.
//: multiply_in_chains
// Uses: end, next, sums
// Declares: totals
$T totals[$ROWS * $COLS / $W];
#pragma unroll
for (int v = 0; v < $ROWS * $COLS / $W; v++) totals[v] = @from_real(0);
while (true) {
  const idx stop = min(end, next + $CHAIN);
  $use{multiply_until_stop}
  if (next >= end) break;
#pragma unroll
  for (int v = 0; v < $ROWS * $COLS / $W; v++) {
    $X *lanes = &sums[v / ($COLS / $W)][v % ($COLS / $W) * $W];
    $T total = totals[v], run = @from_array(lanes);
#if $compensated
    @carry_over(&total, &run);
#else
    total = @add(total, run);
    run = @from_real(0);
#endif
    totals[v] = total;
    @to_array(run, lanes);
  }
}

//: matmul_loop gpu
// Uses: chunk, cols, inner, left_down, phase, right_down, rows
__local $X left_tile[$BUFFERS][$SLAB][$HEIGHT + 4] __attribute__((aligned(16)));
__local $X right_tile[$BUFFERS][$SLAB][$WIDTH + 4] __attribute__((aligned(16)));
if (rows == 0) return;
if (phase == 1) {
  const idx gap = 1, vectors = (cols + $W - 1) / $W;
  const idx i = (idx)$GLOBALID / vectors, j = ((idx)$GLOBALID - i * vectors) * $W;
  const int count = min(cols - j, (idx)$W);
  if (i < rows) {
    $use{add_splits}
  }
  return;
}

$use{find_tile}
#if $moves_in
// A tile at the edge moves back inside, where it loads without tests. It still stores only its own part.
const idx own_top = band * $HEIGHT, own_left = block * $WIDTH;
const idx top = rows >= $HEIGHT ? min(own_top, rows - $HEIGHT) : 0;
const idx left = cols >= $WIDTH && cols % $W == 0 ? min(own_left, cols - $WIDTH) : own_left;
#else
const idx top = band * $HEIGHT, left = block * $WIDTH;
#endif
const idx begin = split * chunk, end = min(inner, begin + chunk);

// Neighbouring items load neighbouring elements, whichever way each side lies.
const int x = get_local_id(0) % $SLAB, y = get_local_id(0) / $SLAB;
const int left_depth = left_down ? x : y, left_lane = left_down ? y : x;
const int right_depth = right_down ? x : y, right_lane = right_down ? y : x;
const idx unchecked_end = top + $HEIGHT <= rows && left + $WIDTH <= cols ? end : 0;

$use{places}
const $X nothing = @one.from_real(0);
$X sums[$ROWS][$COLS], left_next[$ROWS], right_next[$COLS];
#pragma unroll
for (int n = 0; n < $ROWS * $COLS; n++) sums[n / $COLS][n % $COLS] = nothing;
int buffer = 0;
idx next = begin;
#if $chained
$use{multiply_in_chains}
#else
const idx stop = end;
$use{multiply_until_stop}
#endif

// A long body is not unrolled, so it indexes a copy and the sums stay in registers.
$X results[$ROWS * $COLS];
#pragma unroll
for (int n = 0; n < $ROWS * $COLS; n++) results[n] = sums[n / $COLS][n % $COLS];
#if $chained
#pragma unroll
for (int v = 0; v < $ROWS * $COLS / $W; v++) @to_array(@add(totals[v], @from_array(results + v * $W)), results + v * $W);
#endif
#if $cheap
#pragma unroll
#else
#pragma unroll 1
#endif
for (int v = 0; v < $ROWS * $COLS / $W; v++) {
  const int m = v / ($COLS / $W), n = v % ($COLS / $W);
  const idx gap = 1, i = top + ROW(m), j = left + COLUMN(n * $W);
  const int count = min(cols - j, (idx)$W);
#if $moves_in
  if (i < own_top || j < own_left) continue;
#endif
  if (i < rows && count > 0) {
    const $T collected = @from_array(results + v * $W);
    $use{emit_sums}
  }
}
$use{rejoin}
