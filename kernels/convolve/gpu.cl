// Convolutions for a GPU. `turns.cl` explains the words.
//
// An item has `$SHARE` neighbouring results of one branch, and keeps a window of as many elements in registers.
// Each tap then takes one new element for a whole share of products. Where a result has several strands, `parts`
// items may each take some of them. The sums leave through the tile, where those parts are added up.

// This item's row of the tile, and its number in the team that has that row.
//: seat
INLINE int $self($S near, $S span, int *member) {
  $S far = get_local_id(0);
  const int within = @digit(&far, near);
  *member = @digit(&far, span);
  return far * near + within;
}

//: fill_strand gpu
for (int place = begin + filler; place < end; place += $W * fill_span) {
  const idx j = start + place * advance, gap = (ulong)fill_span * advance;
  const int count = min((uint)(end - place + fill_span - 1) / (uint)fill_span, (uint)$W);
  $feed
  $E lanes[$W];
  @to_elements($use{inside}, lanes);
  $each{if (count > $l) row[place + $l * fill_span] = lanes[$l];}
}
$E outside[1];
@one.to_elements($use{outside}, outside);
for (int place = filler; place < begin; place += fill_span) row[place] = outside[0];
for (int place = end + filler; place < width; place += fill_span) row[place] = outside[0];

// The window is a ring, whose places are constants once the loops are unrolled.
//: take_tap
window[(turned + $SHARE - 1) % $SHARE] = @spread(tile[at + turned + $SHARE - 1]);
const $H tap = chunk_taps[entry + turned * advance];
#pragma unroll
for (int n = 0; n < $SHARE; n++) {
  const $T element = window[(turned + n) % $SHARE];
  $use{add_tap}
}

//: slide gpu
$T window[$SHARE];
#pragma unroll
for (int n = 0; n < $SHARE - 1; n++) window[n] = @spread(tile[at + n]);
#pragma unroll 1
for (; run_taps >= $SHARE; run_taps -= $SHARE, at += $SHARE, entry += $SHARE * advance) {
#pragma unroll
  for (int turned = 0; turned < $SHARE; turned++) {
    $use{take_tap}
  }
}
#pragma unroll
for (int turned = 0; turned < $SHARE - 1; turned++) {
  if (turned >= run_taps) break;
  $use{take_tap}
}

//: collect gpu
$T collected = @local.load(row + place, drainers, count);
for (int other = 1; other < parts; other++) collected = @add(collected, @local.load(row + other * pitch + place, drainers, count));

//: drain_row gpu
for (int place = member * parts + part; place < periods; place += $W * drainers) {
  const idx i = first_row + line, j = (first_period + place) * period + first_branch + branch, gap = (ulong)drainers * period;
  const int count = min((uint)(periods - place + drainers - 1) / (uint)drainers, (uint)$W);
  $main
}

//: convolve_loop gpu
__local $E tile[$TILE];
__local $H chunk_taps[$TAPS];
if (cols == 0) return;
$use{fixed_sizes}
const int item = get_local_id(0);
const idx task = $GROUPID;
$use{find_block}
int member;
const int own_row = @index.one.seat(near, span, &member), place = member * $SHARE;
idx line = own_row;
const int part = @index.one.digit(&line, parts), branch = @index.one.digit(&line, branches);
// The periods of this branch that lie within the block and the results.
const int periods = line < height && first_branch + branch < period
    ? min(length, (cols - first_branch - branch + period - 1) / period - first_period) : 0;
$use{find_branch}
idx side_index = line;
const int colour = @index.one.digit(&side_index, side_step == 1 ? 1 : inner);
const int own_line = side_step == 1 ? line : side_index * side_step * inner + colour;

$T sums[$SHARE];
#if $many_terms
$T totals[$SHARE];
#pragma unroll
for (int n = 0; n < $SHARE; n++) totals[n] = @from_real(0);
#endif
#pragma unroll
for (int n = 0; n < $SHARE; n++) sums[n] = @from_real(0);
for (idx turn = first_turn; turn < end_turn; turn++) {
  $use{find_turn}
  int filler;
  const int first_filled = @index.one.seat(fill_near, fill_span, &filler);
  for (int tile_row = first_filled; tile_row < tile_rows && first_filled < fill_rows; tile_row += fill_rows) {
    $use{find_strand}
    __local $E *row = tile + tile_row * pitch;
    $fill
  }
  $use{fill_taps}
  barrier(CLK_LOCAL_MEM_FENCE);
  if (place < periods) {
    $use{each_run}
  }
#if $many_terms
#pragma unroll
  for (int n = 0; n < $SHARE; n++) {
    totals[n] = @add(totals[n], sums[n]);
    sums[n] = @from_real(0);
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
}

if (place < periods) {
#pragma unroll
  for (int n = 0; n < $SHARE; n++) {
#if $many_terms
    sums[n] = totals[n];
#endif
    @store_local(sums[n], tile + own_row * pitch + place + n);
  }
}
barrier(CLK_LOCAL_MEM_FENCE);
#if $many_terms
__local $S *summed = (__local $S *)tile;
const int scalars = depth * inner * branches * parts * pitch * (sizeof($E) / sizeof($S));
$use{merge_splits}
barrier(CLK_LOCAL_MEM_FENCE);
if (phase == 0 && splits > 1) return;
#endif
__local const $E *row = tile + (periods > 0 ? own_row - part : 0) * pitch;
const int drainers = span * parts;
$drain
