// Linear recurrences, for both forms. `shared/shares.cl` explains slots and shares.
//
// The state after a share is what the share makes of a state of rest, its *total*, plus what it makes of the state
// before it. So each slot first finds its total. A scan along the row then gives the state before each share, and from
// there the slot runs through its share again, step by step. A tile hands its last state, the *carry*, to the next.
// A cascade does all this for one `section` after another, while the tile is on chip.
//
// Where there are too few rows for the device, each is cut into `splits` chunks, and a section takes two more
// launches. Phase 0 leaves each chunk's total, having run the `known` sections before it. Phase 1 scans those totals.
// Phase 2 gives the results.
//
// Each `$kind` of recurrence has a state, and these fragments:
//   declare, prepare   its arrays; what they hold for a band
//   begin              the locals that a slot needs for its steps
//   total              `state` for the slot's share
//   step               moves `state` on by element `n`, and gives `y`
//   follow             `state` becomes that of `earlier` and then itself, which stands for `1 << level` slots

//: one_element
const idx gap = 1;
const int count = 1;
$feed
$X lanes[$W];
@to_array($x, lanes);
const $X element = lanes[0];

//: store_element
const idx gap = 1;
const int count = 1;
const $T collected = @splat(element);
$main

//: at_rest
INLINE @with.slot_state $self(void) {
  const @with.slot_state rest = {0};
  return rest;
}

//: either
INLINE @with.slot_state $self($B mask, @with.slot_state a, @with.slot_state b) {
  @with.state_parts parts = {a};
  const @with.state_parts others = {b};
#pragma unroll
  for (int n = 0; n < @with.PARTS; n++) parts.each[n] = @real.if_else(mask, parts.each[n], others.each[n]);
  return parts.whole;
}

// Each lane's number in its row, and that row's carry.
//: find_members
const $B members = @member_of(slot + ($B)($lanes{$l}));

//: find_carry
@with.state_parts carry;
#pragma unroll
for (int n = 0; n < @with.PARTS; n++) carry.each[n] = ($V)($lanes{carries[n * pitch + @row_of(slot + $l)]});

//: open_scan
$use{find_members}
$use{find_carry}
const @with.slot_state earlier = carry.whole, own = state;
const int level = 0;
$use{$kind_follow}
@with.store_state(@with.either(members == 0, state, own), scanned + slot, pitch);

//: total_share
$use{$kind_begin}
$use{$kind_total}
$use{open_scan}

//: total_chunk
@with.slot_state state = @with.load_state(scanned + slot, pitch);
$use{open_scan}

// A vector may begin in the spare slots before the array.
//: scan_a_level
$use{find_members}
const @with.slot_state earlier = @with.load_state(scanned + max(slot - (stride << level), -$W), pitch);
const @with.slot_state own = @with.load_state(scanned + slot, pitch);
@with.slot_state state = own;
$use{$kind_follow}
@with.store_state(@with.either(members >= 1 << level, state, own), spare + slot, pitch);

//: scan_slots
for (int level = 0; level < span_bits; level++) {
  $use{each_slot scan_a_level}
  @on_chip *spent = scanned;
  scanned = spare;
  spare = spent;
}

//: run_share
$use{find_members}
$use{find_carry}
$use{$kind_begin}
@with.slot_state state = carry.whole;
if (span > 1) state = @with.either(members == 0, state, @with.load_state(scanned + max(slot - stride, -$W), pitch));
#pragma unroll 4
for (int n = 0; n < steps; n++) {
  $use{$kind_step}
  @to_share(tile, slot, n, y);
}
if (span == 1) @with.store_state(state, scanned + slot, pitch);

//: hand_on_carries
for (int row = item; row < height; row += $GROUP) {
  @one.with.store_state(@one.with.load_state(scanned + @slot_of(row, span - 1), pitch), carries + row, pitch);
}
$use{meet}

// Where `totals` has a section's states, which are those at the end of each chunk but the last.
//: entry = totals + (($0 * (long)rows + $1) * (splits - 1) + $2) * @with.PARTS

//: scan_chunks
const int section = known;
@on_chip *carries = all_carries;
for (idx first = 0; first < splits - 1; first += span) {
  for (int slot = item; slot < slots; slot += $GROUP) {
    const idx i = min(top + @row_of(slot), rows - 1), own = min(first + @member_of(slot), splits - 2);
    @one.with.store_state(@one.with.fetch_state(@with.entry(section, i, own), 1), scanned + slot, pitch);
  }
  $use{meet}
  $use{each_slot total_chunk}
  $use{scan_slots}
  for (int slot = item; slot < slots; slot += $GROUP) {
    const idx i = top + @row_of(slot), own = first + @member_of(slot);
    if (i < rows && own < splits - 1) @one.with.leave_state(@one.with.load_state(scanned + slot, pitch), @with.entry(section, i, own), 1);
  }
  $use{hand_on_carries}
}

//: begin_carries
for (int number = item; number < $SECTIONS * height; number += $GROUP) {
  const int section = number >> height_bits, row = number & (height - 1);
  const idx i = min(top + row, rows - 1);
  @one.with.slot_state state = @one.with.at_rest();
  if (split > 0 && section < known) state = @one.with.fetch_state(@with.entry(section, i, split - 1), 1);
#if $takes_state
  if (split == 0 && phase != 1) {
    $use{take_state}
  }
#endif
  @one.with.store_state(state, all_carries + section * @with.PARTS * pitch + row, pitch);
}

//: recur
idx split = task;
const idx top = @index.one.digit(&split, bands) * height;
split += first_split;
$use{$kind_prepare}
$use{begin_carries}
$use{meet}
if (phase == 1) {
  $use{scan_chunks}
  $use{end_task}
}
const idx length = span * share, needed = length, results = cols, right = min(cols, split * chunk + chunk);
const int steps = min(cols, (idx)share);
for (idx left = split * chunk; left < right; left += length) {
  $fill
  $use{meet}
  for (int section = 0; section < min(known + 1, (idx)$SECTIONS); section++) {
    @on_chip *carries = all_carries + section * @with.PARTS * pitch;
    if (span > 1 || section == known) {
      $use{each_slot total_share}
      $use{scan_slots}
    }
#if $gives_state
    if (phase == 2 && left + length >= cols) {
      $use{give_state}
    }
    $use{meet}
#endif
    if (section < known) {
      $use{each_slot run_share}
    }
    $use{hand_on_carries}
  }
#if !$gives_state
  if (phase == 2) {
    $drain
  }
#endif
}
for (int row = item; phase == 0 && row < min(rows - top, (idx)height); row += $GROUP) {
  const @one.with.slot_state total = @one.with.load_state(all_carries + known * @with.PARTS * pitch + row, pitch);
  @one.with.leave_state(total, @with.entry(known, top + row, split), 1);
}

//: recurrence_loop
@on_chip states[2 * @with.PARTS * $PITCH + 16], all_carries[$SECTIONS * @with.PARTS * $PITCH];
$use{find_shape}
$tiles
@on_chip *scanned = states + 16, *spare = scanned + @with.PARTS * pitch;
#if $cpu
// Idle lanes should find no subnormal numbers on the stack.
for (int n = 0; n < sizeof(states) / sizeof($S); n++) states[n] = 0;
#endif
$use{$kind_declare}
$use{each_task recur}
