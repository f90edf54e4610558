// Convolutions for a CPU. `turns.cl` explains the words.
//
// A task takes several blocks, one after another. The sums of `$SHARE` neighbouring results stay in registers
// while a turn's taps go by. Lines that are too short for that are joined, halos and all. The parts of complex
// numbers lie in separate planes.

// The zeros go on to the next row, so that idle lanes find no subnormal numbers on the stack.
//: fill_strand cpu
// Uses: advance, begin, end, pitch, plane_len, row
// Declares: gap, place
const idx gap = advance;
$use{find_outside}
int place = 0;
for (; place < begin; place++) @one.to_planes(outside, row + place, plane_len);
#if $cheap
for (const int count = $W; place <= end - $W; place += $W) {
  $use{strand_vector}
}
#endif
for (; place < end; place += $W) {
  const int count = min(end - place, $W);
  $use{strand_vector}
}
for (place = end; place < pitch; place += $W) @to_planes(@splat(outside), row + place, plane_len);

//: strand_vector
// Uses: advance, place, plane_len, row, start
// Declares: j
const idx j = start + place * advance;
$prefetch
$use{find_elements}
@to_planes(elements, row + place, plane_len);

// Taps that lie a vector apart meet the same vectors of data, so `$inner` of them share each load.
//: slide_together
// Uses: advance, at, chunk_taps, entry, plane_len, run_taps, tile
for (; run_taps >= $inner * $W; run_taps -= $inner * $W, at += $inner * $W, entry += $inner * $W * advance) {
#pragma unroll 1
  for (int lane = 0; lane < $W; lane++) {
#pragma unroll
    for (int vector = 0; vector < $SHARE / $W + $inner - 1; vector++) {
      const $T element = @from_planes(tile + at + lane + vector * $W, plane_len);
#pragma unroll
      for (int later = 0; later < $inner; later++) {
        const int n = vector - later;
        if (n < 0 || n >= $SHARE / $W) continue;
        const $H tap = chunk_taps[entry + (lane + later * $W) * advance];
        $use{add_tap}
      }
    }
  }
}

//: slide cpu
// Uses: advance, at, chunk_taps, entry, plane_len, run_taps, tile
$use{slide_together 4}
$use{slide_together 2}
#pragma unroll 1
for (; run_taps > 0; run_taps--, at++, entry += advance) {
  const $H tap = chunk_taps[entry];
#pragma unroll
  for (int n = 0; n < $SHARE / $W; n++) {
    const $T element = @from_planes(tile + at + n * $W, plane_len);
    $use{add_tap}
  }
}

//: collect cpu
// Uses: j, left, place, row, sums_len
// Declares: collected
#if $branches
const $T collected = @from_planes(row + place, sums_len);
#else
const $T collected = @from_planes(row + (j - left), sums_len);
#endif

//: drain_row cpu
// Uses: branch, first_branch, first_period, first_row, line, period, periods
// Declares: gap, i, left, right
const idx i = first_row + line;
#if $branches
for (int place = 0; place < periods; place += $W) {
  const idx j = (first_period + place) * period + first_branch + branch, gap = period;
  const int count = min(periods - place, $W);
  $main
}
#else
const idx left = first_period, right = left + periods, gap = 1;
$use{along_row}
#endif

//: convolve_loop cpu
// Uses: all_blocks, branches, cols, depth, inner, joins_lines, length, period, phase, pitch, side_step, splits
if (cols == 0) return;
const int item = 0, part = 0, planes = sizeof($E) / sizeof($S);
const int plane_len = $TILE + 2 * $SHARE, sums_len = depth * inner * branches * pitch + $SHARE;
$S tile[($TILE + 2 * $SHARE) * (sizeof($E) / sizeof($S))] __attribute__((aligned(64)));
$S summed[($TILE + $SHARE) * (sizeof($E) / sizeof($S))] __attribute__((aligned(64)));
$H chunk_taps[$TAPS];
idx known_turn = -1, known_branch = -1;
const long tasks = (long)all_blocks * (phase == 0 ? splits : 1);
for (idx task = tasks * $GROUPID / $GROUPS; task < tasks * ($GROUPID + 1) / $GROUPS; task++) {
  $use{find_block}
  for (idx turn = first_turn; turn < end_turn; turn++) {
    $use{find_turn}
    if (!is_inside && turn > first_turn) continue;
    for (int tile_row = 0; tile_row < tile_rows; tile_row++) {
      $use{find_strand}
      $S *row = tile + tile_row * pitch;
      $fill
    }
    for (int place = 0; place < $SHARE; place += $W) @to_planes(@from_real(0), tile + tile_rows * pitch + place, plane_len);
    if (is_inside && (turn != known_turn || first_branch != known_branch)) {
      $use{fill_taps}
      known_turn = turn;
      known_branch = first_branch;
    }
    const int places = joins_lines ? (height - 1) * pitch + length : min(length, (cols + period - 1) / period - first_period);
    for (int own_row = 0; own_row < (joins_lines ? 1 : height * branches); own_row++) {
      idx line = own_row;
      const int branch = @index.one.digit(&line, branches);
      const int own_line = side_step == 1 ? line : line + line / inner * inner * (side_step - 1);
      $use{find_branch}
      for (int place = 0; place < places; place += $SHARE) {
        $T sums[$SHARE / $W];
#pragma unroll
        for (int n = 0; n < $SHARE / $W; n++) sums[n] = @from_real(0);
        $use{each_run}
        $S *share = summed + own_row * pitch + place;
#pragma unroll
        for (int n = 0; n < $SHARE / $W; n++) {
          if (turn > first_turn) sums[n] = @add(sums[n], @from_planes(share + n * $W, sums_len));
          @to_planes(sums[n], share + n * $W, sums_len);
        }
      }
    }
  }
#if $many_terms
  const int scalars = sums_len * planes;
  $use{merge_splits}
  if (phase == 0 && splits > 1) continue;
#endif
  for (int own_row = 0; own_row < height * branches; own_row++) {
    idx line = own_row;
    const int branch = @index.one.digit(&line, branches);
    if (first_branch + branch >= period) continue;
    const int periods = min(length, (cols - first_branch - branch + period - 1) / period - first_period);
    const $S *row = summed + own_row * pitch;
    $drain
  }
}
$use{drain}
