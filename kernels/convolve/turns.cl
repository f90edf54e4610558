// What both forms of a convolution share.
//
// The taps slide along one axis, the *line*. A second, the *side*, has its taps within the tile too, and a few
// `inner` lines may lie between its indices, such as colours. For each tap along any *outer* axis, and each
// `chunk` of a long kernel, the tile is filled again. That is a *turn*.
//
// A line that is resampled repeats itself: every `period` results move on by `advance` elements. The results at
// one place in the period are a *branch*, and meet only every `factor`-th tap. The elements at one place in the
// advance are a *strand*, and have a row of the tile. So every `advance`-th of a branch's taps make a *run*
// that slides along one row, as if nothing were resampled. With an advance of 2:
//
//   strand 0   x0 x2 x4 x6     run 0   h0 h2      y0 = h0 x0 + h2 x2  +  h1 x1 + h3 x3
//   strand 1   x1 x3 x5 x7     run 1   h1 h3      y1 = h0 x2 + h2 x4  +  h1 x3 + h3 x5
//
// A group makes one *block*: `length` periods of `branches` branches, for `depth` indices of the side.

// In phase 0 a block has `splits` tasks, each with some of its turns. In phase 1 one task adds up their sums.
//: find_block
// Uses: blocks, branch_blocks, branches, depth, early_bands, factor, first_lag, inner, late_bands, length, phase
// Uses: side_results, splits, step, task, turns
// Declares: block_number, early_band, end_turn, first_branch, first_delay, first_period, first_row, first_turn
// Declares: height, plane, split, top
idx plane = task;
#if $many_terms
const idx split = @index.one.digit(&plane, phase == 0 ? splits : 1), block_number = plane;
const idx first_turn = (long)turns * split / splits, end_turn = phase == 0 ? (long)turns * (split + 1) / splits : 0;
#else
const idx first_turn = 0, end_turn = turns;
#endif
const idx first_branch = @index.one.digit(&plane, branch_blocks) * branches;
const idx early_band = @index.one.digit(&plane, early_bands), first_period = @index.one.digit(&plane, blocks) * length;
const idx top = (early_band + @index.one.digit(&plane, late_bands)) * depth;
const idx height = min(depth, side_results - top) * inner, first_row = (plane * side_results + top) * inner;
const idx first_delay = (first_lag + first_branch * step + factor - 1) / factor;

// Where a branch begins: `shift` elements after the block's first branch, and with the tap `lead`.
//: find_branch
// Uses: branch, factor, first_branch, first_delay, first_lag, period, step
// Declares: delay, lag, lead, shift
const idx lag = first_lag + min(first_branch + branch, period - 1) * step, delay = (lag + factor - 1) / factor;
const idx shift = delay - first_delay, lead = delay * factor - lag;

//: outer_axis
// Uses: data_plane, data_planes, is_inside, outer_factor, outer_first, outer_len, outer_results, outer_step
// Uses: outer_taps, planes_left, tap_plane, tap_planes, turns_left
// Declares: at, tap
const idx tap$n = @digit(&turns_left, outer_taps$n);
idx at$n = outer_first$n + @digit(&planes_left, outer_results$n) * outer_step$n + tap$n;
is_inside &= at$n >= 0 && @digit(&at$n, outer_factor$n) == 0 && at$n < outer_len$n;
data_plane += is_inside ? at$n * data_planes : 0;
data_planes *= outer_len$n;
tap_plane += tap$n * tap_planes;
tap_planes *= outer_taps$n;

// A turn that meets only zeros has no side taps, and so no work.
//: find_turn
// Uses: advance, chunk, chunks, first_delay, first_period, height, inner, len, origin, plane, side_chunk
// Uses: side_chunks, side_step, side_taps, strands, turn, width
// Declares: data_plane, data_planes, first_element, first_side_tap, first_tap, is_inside, planes_left, side_count
// Declares: tap_plane, tap_planes, tile_rows, turns_left
idx turns_left = turn, planes_left = plane, data_plane = 0, data_planes = 1, tap_plane = 0, tap_planes = 1;
const idx first_tap = @index.one.digit(&turns_left, chunks) * chunk;
const idx first_side_tap = @index.one.digit(&turns_left, side_chunks) * side_chunk;
const idx first_element = origin + first_period * advance + first_delay + first_tap;
bool is_inside = first_element < len && first_element + (long)width * advance > 0;
$outer
const int side_count = is_inside ? min(side_chunk, side_taps - first_side_tap) : 0;
const int tile_rows = is_inside ? (height * side_step + (side_count - side_step) * inner) * strands : 0;

// The elements of a row of the tile lie within the data from `begin` up to `end`.
//: find_strand
// Uses: advance, data_plane, first_element, first_side_tap, inner, len, side_first, side_len, side_step, strands
// Uses: tile_row, top, width
// Declares: begin, end, has_data, i, line, start
idx line = tile_row;
const idx start = first_element + @index.one.digit(&line, strands);
line += (side_first + top * side_step + first_side_tap) * inner;
const bool has_data = line >= 0 && line < side_len * inner && start < len;
const int end = has_data ? min(width, (len - start + advance - 1) / advance) : 0;
const int begin = start < 0 ? min((idx)end, (advance - 1 - start) / advance) : 0;
const idx i = has_data ? data_plane * side_len * inner + line : 0;

//: read_tap
// Uses: chunk_taps, entry
// Declares: lanes
$feed
$E lanes[$W];
@to_elements($x, lanes);
chunk_taps[entry] = lanes[0];

// The last items take them, since they have the least data to load.
//: fill_taps
// Uses: branches, factor, first_side_tap, first_tap, item, side_count, side_taps, tap_pitch, tap_plane, taps
#pragma unroll 1
for (int entry = $GROUP - 1 - item; entry < side_count * branches * tap_pitch; entry += $GROUP) {
  idx side_tap = entry;
  const idx tap = @index.one.digit(&side_tap, tap_pitch), branch = @index.one.digit(&side_tap, branches);
  $use{find_branch}
  const idx i = tap_plane * side_taps + first_side_tap + side_tap, j = lead + (first_tap + tap) * factor, gap = 1;
  const int count = 1;
  if (j < taps) {
    $tap
  }
}

// Where the user's data serves as the taps, a NaN among them must not meet what lies outside the other operand. That
// is marked by a zero with a sign, and true zeros lose theirs.
//: mark real = ($V)(-0.0)
//: mark complex = @make(-0.0, 0.0)
//: is_marked floating = @to_bool(as_$M(@re($0)) == as_$M(@real.mark))
//: unmarked = @add($0, @from_real(0))

//: find_outside
// Declares: outside
#if $swapped
const $X outside = @one.mark;
#else
const $X outside = @one.from_real(0);
#endif

//: find_elements
// Declares: elements
$feed
#if $swapped
const $T elements = @unmarked($x);
#else
const $T elements = $x;
#endif

//: add_tap
// Uses: element, n, sums, tap
// Declares: sum
#if $real_taps
const $T sum = @fma_by_real(element, @real.spread(tap), sums[n]);
#else
const $T sum = @fma(element, @spread(tap), sums[n]);
#endif
#if $swapped
sums[n] = @if_else(@is_marked(element), sums[n], sum);
#else
sums[n] = sum;
#endif

// Adds this turn's products to a share of results, which begins at `place` of `own_line`.
//: each_run
// Uses: advance, branch, branches, chunk, factor, first_tap, inner, lead, own_line, part, parts, pitch, place
// Uses: shift, side_count, strands, tap_pitch, taps
// Declares: longer_runs, own_taps, shortest
const int own_taps = max(min((taps - lead + factor - 1) / factor - first_tap, chunk), (idx)0);
const int shortest = own_taps / advance, longer_runs = own_taps - shortest * advance;
#pragma unroll 1
for (int side_tap = 0; side_tap < side_count; side_tap++) {
#pragma unroll 1
  for (int run = part; run < min(advance, (idx)own_taps); run += parts) {
    const int wraps = shift + run >= advance, strand = shift + run - wraps * advance;
    int at = ((own_line + side_tap * inner) * strands + strand) * pitch + place + wraps;
    int entry = (side_tap * branches + branch) * tap_pitch + run, run_taps = shortest + (run < longer_runs);
    $use{slide}
  }
}

// The splits of a block meet in `partials`. Its sums are `scalars` numbers from `summed` on.
//: merge_splits
// Uses: block_number, item, partials, phase, scalars, split, splits, summed
for (int n = item; n < scalars && splits > 1; n += $GROUP) {
  __global $S *first = partials + block_number * (long)splits * scalars + n;
  if (phase == 0) {
    first[split * (long)scalars] = summed[n];
  } else {
    $S total = 0;
#pragma unroll 4
    for (idx other = 0; other < splits; other++) total = @real.one.add(total, first[other * (long)scalars]);
    summed[n] = total;
  }
}
