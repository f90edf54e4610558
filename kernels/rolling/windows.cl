// Reductions of overlapping windows, for both forms. `shared/shares.cl` explains slots and shares.
//
// Nothing is ever taken out of a result again, so it is as accurate as a plain reduction, and a NaN stays in its own
// windows. A slot has the windows that begin in its share. Each is the end of that share, some whole shares that
// all of them have in common, and the beginning of a far one:
//
//   shares   | a b c d | e f g h | i j k l | m n o p |
//   window       b c d + e f g h + i j k l + m
//   window         c d + e f g h + i j k l + m n
//                 head         middle        tail
//
// So a result takes three merges, and only the middles need more. They are made of runs of 1, 4, 16, … shares, as
// the digits of their length say.
//
// Where a window is longer than a tile, the tile skips a stretch that is in all its middles. Phase 0 leaves the
// totals of *bunches* of shares in `runs`. The next `passes` phases make that stretch from runs of those.

//: total_share
// Uses: middles, pitch, shorter, slot, tile
// Declares: total
$R total = @with.roll_start;
#pragma unroll $MERGES
for (int n = 0; n < $SHARE; n++) total = @with.roll_add(total, @from_share(tile, slot, n));
@with.store_state(total, shorter + slot, pitch);
#if !$skips
@with.store_state(@with.roll_start, middles + slot, pitch);
#endif

// Adds `digit` runs of `run` shares to the middle, and makes the runs that are four times as long. A run that would
// leave the tile is in no window.
//: lengthen_runs
// Uses: digit, longer, middles, pitch, run, shorter, slot, slots, stride, taken
// Declares: longest, middle
$R middle = @with.load_state(middles + slot, pitch), longest = @with.load_state(shorter + slot, pitch);
#pragma unroll 1
for (int n = 0; n < digit; n++) {
  middle = @with.roll_merge(middle, @with.load_state(shorter + min(slot + (taken + n * run) * stride, slots), pitch));
}
@with.store_state(middle, middles + slot, pitch);
#pragma unroll $MERGES
for (int n = 1; n < 4; n++) {
  longest = @with.roll_merge(longest, @with.load_state(shorter + min(slot + n * run * stride, slots), pitch));
}
@with.store_state(longest, longer + slot, pitch);

// An element of the share in slot `far`, or of the next one.
//: from_far = @from_share(tile, $0 < share ? far : next, $0 < share ? $0 : $0 - share)

// The results replace the share, once all have read it.
//: finish_windows
// Uses: cols, divisor, left, length, middles, pitch, share, slot, slots, stride, tile, whole_shares, window
// Declares: far, finished, has_results, next
const int far = min(slot + whole_shares * stride, slots), next = min(far + stride, slots);
const bool has_results = @member_of(slot) * share < min(length, cols - left);
$T finished[$SHARE];
if (has_results) {
  const $R middle = @with.load_state(middles + slot, pitch), empty = @with.end_start(middle, @from_share(tile, slot, share - 1));
  $R heads[$SHARE], head = empty, tail = empty;
#pragma unroll $UNROLLED
  for (int n = $SHARE - 1; n >= 0; n--) heads[n] = head = @with.end_add(head, @from_share(tile, slot, n));
  const int rest = window & (share - 1);
#pragma unroll 1
  for (int n = 0; n < rest; n++) tail = @with.end_add(tail, @from_share(tile, far, n));
  // The middle comes last, or each small term would be rounded to its last place.
#pragma unroll $UNROLLED
  for (int n = 0; n < $SHARE; n++) {
    finished[n] = @with.roll_finish(@with.end_merge(@with.end_merge(heads[n], tail), middle), ($V)(divisor));
    tail = @with.end_add(tail, @from_far(rest + n));
  }
}
$use{meet}
if (has_results) {
#pragma unroll $UNROLLED
  for (int n = 0; n < $SHARE; n++) @to_share(tile, slot, n, finished[n]);
}

// Where `runs` has the entry of a row and a bunch. It holds three arrays of states: two of runs, and the stretches.
//: find_entries
// Uses: bunches, rows, runs
// Declares: array_len, bunch_step, entries, row_step, stretches
const long entries = (long)rows * bunches, array_len = entries * @one.with.PARTS;
#if $down
const idx row_step = 1, bunch_step = rows;
#else
const idx row_step = bunches, bunch_step = 1;
#endif
__global $S *stretches = runs + 2 * array_len;

//: leave_bunches
// Uses: bunch, bunch_step, bunches, entries, height, height_bits, item, left, pitch, row_step, rows, runs, share
// Uses: shorter, slots, top
// Declares: bunch_slots
const int bunch_slots = bunch / share;
for (int number = item; number < slots / bunch_slots; number += $GROUP) {
  const int row = number & (height - 1), member = (number >> height_bits) * bunch_slots;
  @one.with.slot_state total = @one.with.roll_start;
  for (int n = 0; n < bunch_slots; n++) {
    total = @one.with.roll_merge(total, @one.with.load_state(shorter + @slot_of(row, member + n), pitch));
  }
  const idx own = (left + member * share) / bunch;
  if (top + row < rows && own < bunches) @one.with.leave_state(total, runs + (top + row) * row_step + own * bunch_step, entries);
}
#if $gpu
$use{rejoin}
#endif

// As `lengthen_runs`, for bunches.
//: lengthen_stretches
// Uses: array_len, bunch, bunch_step, entries, item, passes, phase, runs, skipped, stretches, task
// Declares: digit, from, run, taken, to
idx run = 1;
for (int pass = 1; pass < phase; pass++) run *= $RADIX;
const idx taken = skipped / bunch % run, digit = skipped / bunch / run % $RADIX;
__global $S *from = runs + (phase - 1) % 2 * array_len, *to = runs + phase % 2 * array_len;
for (long entry = (long)task * ($PITCH - 16) + item; entry < min((task + 1l) * ($PITCH - 16), entries); entry += $GROUP) {
  @one.with.slot_state stretch = phase == 1 ? @one.with.roll_start : @one.with.fetch_state(stretches + entry, entries);
  @one.with.slot_state longest = @one.with.roll_start;
#pragma unroll $MERGES
  for (int n = 0; n < $RADIX; n++) {
    const long next = entry + (long)n * run * bunch_step, last = entries - 1;
    if (n < digit) stretch = @one.with.roll_merge(stretch, @one.with.fetch_state(from + min(next + (long)taken * bunch_step, last), entries));
    if (phase < passes) longest = @one.with.roll_merge(longest, @one.with.fetch_state(from + min(next, last), entries));
  }
  @one.with.leave_state(stretch, stretches + entry, entries);
  if (phase < passes) @one.with.leave_state(longest, to + entry, entries);
}

//: roll_tile
// Uses: bands, bunch, bunch_step, bunches, entries, height, item, length, passes, phase, row_step, rows, share
// Uses: slots, span, states, stretches, task, window
// Declares: block, left, longer, middles, pitch, shorter, top, whole_shares
#if $skips
if (phase > 0 && phase <= passes) {
  $use{lengthen_stretches}
  $use{end_task}
}
#endif
idx block = task;
const idx top = @index.one.digit(&block, bands) * height, left = block * length;
$fill
$use{meet}
const int whole_shares = window / share;
@on_chip *shorter = states, *longer = states + @with.PARTS * pitch, *middles = longer + @with.PARTS * pitch;
#if $skips
for (int slot = item; slot < slots && phase > 0; slot += $GROUP) {
  const long entry = min(top + @row_of(slot), rows - 1) * row_step + min((left + span / 2 * share) / bunch, bunches - 1) * bunch_step;
  @one.with.store_state(@one.with.fetch_state(stretches + entry, entries), middles + slot, pitch);
}
#endif
$use{each_slot total_share}
#if $skips
if (phase == 0) {
  $use{leave_bunches}
  $use{end_task}
}
#endif
#pragma unroll 1
for (int run = 1, taken = 1; run < whole_shares; run *= 4) {
  const int digit = (whole_shares - 1) >> (31 - clz(run)) & 3;
  $use{each_slot lengthen_runs}
  @on_chip *spent = shorter;
  shorter = longer;
  longer = spent;
  taken += digit * run;
}
$use{each_slot finish_windows}
$drain

//: rolling_loop
// Uses: rows
@on_chip states[3 * @with.PARTS * $PITCH];
if (rows == 0) return;
$use{find_shape}
$use{share_tile}
// Runs that leave the tile end in the spare slots.
for (int spare = item; spare < 2 * $W; spare += $GROUP) {
  @one.with.store_state(@one.with.roll_start, states + spare % 2 * @with.PARTS * pitch + slots + spare / 2, pitch);
}
#if $skips
$use{find_entries}
#endif
$use{each_task roll_tile}
