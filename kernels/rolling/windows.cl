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
$R total = @with.start();
#pragma unroll $UNROLLED
for (int n = 0; n < $SHARE; n++) total = @with.add(total, @from_share(tile, slot, n));
@with.store_state(total, shorter + slot, pitch);
#if !$skips
@with.store_state(@with.start(), middles + slot, pitch);
#endif

// Adds `digit` runs of `run` shares to the middle, and makes the runs that are four times as long. A run that would
// leave the tile is in no window.
//: lengthen_runs
$R middle = @with.load_state(middles + slot, pitch), longest = @with.load_state(shorter + slot, pitch);
#pragma unroll 1
for (int n = 0; n < digit; n++) {
  middle = @with.merge(middle, @with.load_state(shorter + min(slot + (taken + n * run) * stride, slots), pitch));
}
@with.store_state(middle, middles + slot, pitch);
#pragma unroll $UNROLLED
for (int n = 1; n < 4; n++) {
  longest = @with.merge(longest, @with.load_state(shorter + min(slot + n * run * stride, slots), pitch));
}
@with.store_state(longest, longer + slot, pitch);

// An element of the share in slot `far`, or of the next one.
//: from_far = @from_share(tile, $0 < share ? far : next, $0 & share - 1)

// The results replace the share, once all have read it.
//: finish_windows
const int far = min(slot + whole_shares * stride, slots), next = min(far + stride, slots);
const bool has_results = @member_of(slot) * share < min(length, cols - left);
$T finished[$SHARE];
if (has_results) {
#if $short
  $R states[$SHARE];
#pragma unroll $UNROLLED
  for (int n = 0; n < $SHARE; n++) states[n] = @with.start();
  for (int term = 0; term < window; term++) {
#pragma unroll $UNROLLED
    for (int n = 0; n < $SHARE; n++) states[n] = @with.add(states[n], @from_far(term + n));
  }
#pragma unroll $UNROLLED
  for (int n = 0; n < $SHARE; n++) finished[n] = @with.finish(states[n], ($V)(divisor));
#else
  $R heads[$SHARE], head = @with.start(), tail = head;
#pragma unroll $UNROLLED
  for (int n = $SHARE - 1; n >= 0; n--) heads[n] = head = @with.add(head, @from_share(tile, slot, n));
  const $R middle = @with.load_state(middles + slot, pitch);
  const int rest = window & (share - 1);
  for (int n = 0; n < rest; n++) tail = @with.add(tail, @from_share(tile, far, n));
#pragma unroll $UNROLLED
  for (int n = 0; n < $SHARE; n++) {
    finished[n] = @with.finish(@with.merge(@with.merge(heads[n], tail), middle), ($V)(divisor));
    tail = @with.add(tail, @from_far(rest + n));
  }
#endif
}
$use{meet}
if (has_results) {
#pragma unroll $UNROLLED
  for (int n = 0; n < $SHARE; n++) @to_share(tile, slot, n, finished[n]);
}

// Where `runs` has the entry of a row and a bunch. It holds three arrays of states: two of runs, and the stretches.
//: find_entries
const long entries = (long)rows * bunches, array_len = entries * @one.with.PARTS;
#if $down
const idx row_step = 1, bunch_step = rows;
#else
const idx row_step = bunches, bunch_step = 1;
#endif
__global $S *stretches = runs + 2 * array_len;

//: leave_bunches
const int bunch_slots = bunch / share;
for (int number = item; number < slots / bunch_slots; number += $GROUP) {
  const int row = number & (height - 1), member = (number >> height_bits) * bunch_slots;
  @one.with.slot_state total = @one.with.start();
  for (int n = 0; n < bunch_slots; n++) {
    total = @one.with.merge(total, @one.with.load_state(shorter + @slot_of(row, member + n), pitch));
  }
  const idx own = (left + member * share) / bunch;
  if (top + row < rows && own < bunches) @one.with.leave_state(total, runs + (top + row) * row_step + own * bunch_step, entries);
}
$use{rejoin}

// As `lengthen_runs`, for bunches.
//: lengthen_stretches
idx run = 1;
for (int pass = 1; pass < phase; pass++) run *= $RADIX;
const idx taken = skipped / bunch % run, digit = skipped / bunch / run % $RADIX;
__global $S *from = runs + (phase - 1) % 2 * array_len, *to = runs + phase % 2 * array_len;
for (long entry = (long)task * ($PITCH - 16) + item; entry < min((task + 1l) * ($PITCH - 16), entries); entry += $GROUP) {
  @one.with.slot_state stretch = phase == 1 ? @one.with.start() : @one.with.fetch_state(stretches + entry, entries);
  @one.with.slot_state longest = @one.with.start();
#pragma unroll $UNROLLED
  for (int n = 0; n < $RADIX; n++) {
    const long next = entry + (long)n * run * bunch_step, last = entries - 1;
    if (n < digit) stretch = @one.with.merge(stretch, @one.with.fetch_state(from + min(next + (long)taken * bunch_step, last), entries));
    if (phase < passes) longest = @one.with.merge(longest, @one.with.fetch_state(from + min(next, last), entries));
  }
  @one.with.leave_state(stretch, stretches + entry, entries);
  if (phase < passes) @one.with.leave_state(longest, to + entry, entries);
}

//: roll_tile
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
#if !$short
@on_chip *shorter = states, *longer = states + @with.PARTS * pitch, *middles = longer + @with.PARTS * pitch;
#if $skips
for (int slot = item; slot < slots && phase > 0; slot += $GROUP) {
  const long entry = min(top + @row_of(slot), rows - 1) * row_step + (left + length) / bunch * bunch_step;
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
for (int run = 1, taken = 1; run < whole_shares; run *= 4) {
  const int digit = (whole_shares - 1) >> (31 - clz(run)) & 3;
  $use{each_slot lengthen_runs}
  @on_chip *spent = shorter;
  shorter = longer;
  longer = spent;
  taken += digit * run;
}
#endif
$use{each_slot finish_windows}
$drain

//: rolling_loop
#if !$short
@on_chip states[3 * @with.PARTS * $PITCH];
#endif
$use{find_shape}
$use{share_tile}
#if !$short
// Runs that leave the tile end in the spare slots.
for (int spare = item; spare < 2 * $W; spare += $GROUP) {
  @one.with.store_state(@one.with.start(), states + spare % 2 * @with.PARTS * pitch + slots + spare / 2, pitch);
}
#endif
#if $skips
$use{find_entries}
#endif
$use{each_task roll_tile}
