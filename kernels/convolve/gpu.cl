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

// Lanes past the end go where the last one does, before it, which is cheaper than a test for each.
//: strand_lanes
// Uses: count, fill_span, place, row
// Declares: lanes
$use{find_elements}
$E lanes[$W];
@to_elements(elements, lanes);
$each{row[place + min($W - 1 - $l, count - 1) * fill_span] = lanes[$W - 1 - $l];}

//: fill_strand gpu
// Uses: advance, begin, end, fill_pieces, fill_span, filler, row, start, width
// Declares: gap, place
const idx gap = (ulong)fill_span * advance;
int place = begin + filler;
#if $cheap
// All of these loads are in flight together.
if (begin + fill_pieces * $W * fill_span <= end) {
#pragma unroll
  for (int piece = 0; piece < fill_pieces; piece++, place += $W * fill_span) {
    const idx j = start + place * advance;
    const int count = $W;
    $use{strand_lanes}
  }
}
#endif
#pragma unroll 1
for (; place < end; place += $W * fill_span) {
  const idx j = start + place * advance;
  const int count = min((uint)(end - place + fill_span - 1) / (uint)fill_span, (uint)$W);
  $use{strand_lanes}
}
$use{find_outside}
#pragma unroll 1
for (int place = filler; place < begin; place += fill_span) @one.store_local(outside, row + place);
#pragma unroll 1
for (int place = end + filler; place < width; place += fill_span) @one.store_local(outside, row + place);

// The window is a ring, whose places are constants once the loops are unrolled. Elements and taps are read `$PACK` at a
// time, as one word.
//: take_word
// Uses: ahead, at, tile, window
// Declares: word
const data_word word = {.all = *(__local const $DATAWORD *)(tile + at + ahead)};
#pragma unroll
for (int n = 0; n < $PACK; n++) window[(ahead + n) % ($SHARE + $PACK)] = @spread(word.each[n]);

//: take_tap
// Uses: advance, chunk_taps, entry, own_word, turned, window
// Declares: tap
if (turned % $PACK == 0) {
  const int ahead = turned + $SHARE - ($PACK == 1);
  $use{take_word}
  own_word.all = *(__local const $TAPWORD *)(chunk_taps + entry + turned * advance);
}
const $H tap = own_word.each[turned % $PACK];
#pragma unroll
for (int n = 0; n < $SHARE; n++) {
  const $T element = window[(turned + n) % ($SHARE + $PACK)];
  $use{add_tap}
}

//: slide gpu
// Uses: advance, at, entry, run_taps
// Declares: own_word, window
$T window[$SHARE + $PACK];
tap_word own_word;
#pragma unroll
for (int ahead = 0; ahead < $SHARE - ($PACK == 1); ahead += $PACK) {
  $use{take_word}
}
#pragma unroll 1
for (const int ring = $SHARE + $PACK; run_taps >= ring; run_taps -= ring, at += ring, entry += ring * advance) {
#pragma unroll
  for (int turned = 0; turned < $SHARE + $PACK; turned++) {
    $use{take_tap}
  }
}
$last

// The tests nest, so that the first to fail ends them all.
//: last_tap
// Uses: run_taps
if (run_taps > $n) {
  const int turned = $n;
  $use{take_tap}
  $later
}

//: part_of_sums
INLINE $T $self(__local const $E *first, int apart, int count) {
  const $E lanes[$W] = {$lanes{first[min($l, count - 1) * apart]}};
  return @from_elements(lanes);
}

//: collect gpu
// Uses: count, drainers, parts, pitch, place, row
// Declares: collected
$T collected = @part_of_sums(row + place, drainers, count);
for (int other = 1; other < parts; other++) collected = @add(collected, @part_of_sums(row + other * pitch + place, drainers, count));

//: store_sums
// Uses: branch, drainers, first_branch, first_period, first_row, line, period, place
// Declares: gap, i, j
const idx i = first_row + line, j = (first_period + place) * period + first_branch + branch, gap = (ulong)drainers * period;
$main

//: drain_row gpu
// Uses: drainers, member, part, parts, periods
#if $stores_at_once
if (parts == 1 && member + ($SHARE - 1) * drainers < periods) {
#pragma unroll
  for (int piece = 0; piece < $SHARE; piece += $W) {
    const int place = member + piece * drainers, count = min($SHARE - piece, $W);
    $use{store_sums}
  }
} else
#endif
#pragma unroll 1
for (int place = member * parts + part; place < periods; place += $W * drainers) {
  const int count = min((uint)(periods - place + drainers - 1) / (uint)drainers, (uint)$W);
  $use{store_sums}
}

//: convolve_loop gpu
// Uses: branches, cols, depth, fill_near, fill_rows, fill_span, inner, length, near, parts, period, phase, pitch
// Uses: side_step, span, splits
typedef union { $E each[$PACK]; $DATAWORD all; } data_word;
typedef union { $H each[$PACK]; $TAPWORD all; } tap_word;
__local $E tile[$TILE + $PACK] __attribute__((aligned(16)));
__local $H chunk_taps[$TAPS + $PACK] __attribute__((aligned(16)));
if (cols == 0) return;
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
#pragma unroll 1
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
  for (int first = 0; first < $SHARE; first += $PACK) {
    data_word word;
#pragma unroll
    for (int n = first; n < first + $PACK; n++) {
#if $many_terms
      sums[n] = totals[n];
#endif
      @to_elements(sums[n], word.each + n - first);
    }
    *(__local $DATAWORD *)(tile + own_row * pitch + place + first) = word.all;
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
