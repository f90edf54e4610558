// Linear recurrences, for both forms. `shared/shares.cl` explains slots and shares.
//
// The state after a share is what the share makes of a state of rest, its *total*, plus what it makes of the state
// before it. So each slot first finds its total. A scan along the row then gives the state before each share, and from
// there the slot runs through its share again, step by step. A tile hands its last state, the *carry*, to the next.
// A cascade does all this for one `section` after another, while the tile is on chip.
//
// Where there are too few rows for the device, each is cut into `splits` chunks. Phase 0 then leaves each chunk's
// total, phase 1 scans those, and phase 2 gives the results. In a cascade, one section's state also reaches the later
// ones. Phase 0 measures that with `probes`: chunks of zeros, each of which begins with a single 1 in its state.
//
// Each `$kind` of recurrence has a state, and these fragments:
//   declare, prepare   its arrays; what they hold for a band
//   begin              the locals that a slot needs for its steps
//   total              `state` for the slot's share
//   step               moves `state` on by element `n`, and gives `y`
//   follow             `state` becomes that of `earlier` and then itself, which stands for `1 << level` slots

//: one_element
// Declares: count, element, gap, lanes
const idx gap = 1;
const int count = 1;
$feed
$X lanes[$W];
@to_array($x, lanes);
const $X element = lanes[0];

//: store_element
// Uses: element
// Declares: collected, count, gap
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

// Each lane's number in its row.
//: find_members
// Uses: slot
// Declares: members
const $B members = @member_of(slot + ($B)($lanes{$l}));

// Each lane's state, from an array that has one for each row.
//: state_of_rows
INLINE @with.slot_state $self(const @on_chip *states, int apart, int slot, int row_shift, int height) {
#if $gpu
  return @with.load_state(states + @row_of(slot), apart);
#else
  if (row_shift == 0 && height >= $W) return @with.load_state(states + @row_of(slot), apart);
  @with.state_parts parts;
  if (height == 1) {
#pragma unroll
    for (int n = 0; n < @with.PARTS; n++) parts.each[n] = ($V)(states[n * apart]);
    return parts.whole;
  }
  // Written out, this would double the time to compile.
  $S lanes[@with.PARTS * $W];
#pragma unroll 1
  for (int lane = 0; lane < $W; lane++) {
    @one.with.store_state(@one.with.load_state(states + @row_of(slot + lane), apart), lanes + lane, $W);
  }
  return @with.load_state(lanes, $W);
#endif
}

//: of_rows = @with.state_of_rows($0, $1, slot, row_shift, height)

//: open_scan
// Uses: carries, pitch, scanned, slot, state
// Declares: earlier, level, own
$use{find_members}
const @with.slot_state earlier = @with.of_rows(carries, $TALLEST), own = state;
const int level = 0;
$use{$kind_follow}
@with.store_state(@with.either(members == 0, state, own), scanned + slot, pitch);

//: total_share
$use{$kind_begin}
$use{$kind_total}
$use{open_scan}

//: total_chunk
// Uses: pitch, scanned, slot
// Declares: state
@with.slot_state state = @with.load_state(scanned + slot, pitch);
$use{open_scan}

// A vector may begin in the spare slots before the array.
//: scan_a_level
// Uses: level, pitch, scanned, slot, spare, stride
// Declares: earlier, own, state
$use{find_members}
const @with.slot_state earlier = @with.load_state(scanned + max(slot - (stride << level), -$W), pitch);
const @with.slot_state own = @with.load_state(scanned + slot, pitch);
@with.slot_state state = own;
$use{$kind_follow}
@with.store_state(@with.either(members >= 1 << level, state, own), spare + slot, pitch);

//: scan_slots
// Uses: scanned, span_bits, spare
#pragma unroll 1
for (int level = 0; level < span_bits; level++) {
  $use{each_slot scan_a_level}
  @on_chip *spent = scanned;
  scanned = spare;
  spare = spent;
}

//: run_share
// Uses: carries, pitch, scanned, slot, span, steps, stride, tile, y
// Declares: state
$use{find_members}
$use{$kind_begin}
@with.slot_state state = @with.of_rows(carries, $TALLEST);
if (span > 1) state = @with.either(members == 0, state, @with.load_state(scanned + max(slot - stride, -$W), pitch));
#pragma unroll $UNROLLED
for (int n = 0; n < steps; n++) {
  $use{$kind_step}
  @to_share(tile, slot, n, y);
}
if (span == 1) @with.store_state(state, scanned + slot, pitch);

//: hand_on_carries
// Uses: carries, height, item, pitch, scanned, span
for (int row = item; row < height; row += $GROUP) {
  @one.with.store_state(@one.with.load_state(scanned + @slot_of(row, span - 1), pitch), carries + row, $TALLEST);
}
$use{meet}

// Where `totals` has a section's states: at the end of each chunk but the last, and then of each probe.
//: entry = totals + (($0 * (long)rows + $1) * (splits - 1 + probes) + $2) * @with.PARTS

//: scan_chunks
// Uses: all_carries, chunk_height_bits, chunk_span_bits, rows, scanned, splits, task
// Declares: carries, height_bits, span_bits, top
const idx height_bits = chunk_height_bits, span_bits = chunk_span_bits;
$use{find_shape}
const idx top = task * height;
@on_chip *carries = all_carries;
#pragma unroll 1
for (int section = 0; section < $SECTIONS; section++) {
  for (int row = item; row < height; row += $GROUP) @one.with.store_state(@one.with.at_rest(), carries + row, $TALLEST);
#pragma unroll 1
  for (idx first = 0; first < splits - 1; first += span) {
#pragma unroll 1
    for (int slot = item; slot < slots; slot += $GROUP) {
      const idx i = min(top + @row_of(slot), rows - 1), own = min(first + @member_of(slot), splits - 2);
      @one.with.slot_state state = @one.with.fetch_state(@with.entry(section, i, own), 1);
#if $cascades
      $use{add_earlier_sections}
#endif
      @one.with.store_state(state, scanned + slot, pitch);
    }
#if $gpu
    // Idle items read a total too, which must not change meanwhile.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    $use{each_slot total_chunk}
    $use{scan_slots}
#pragma unroll 1
    for (int slot = item; slot < slots; slot += $GROUP) {
      const idx i = top + @row_of(slot), own = first + @member_of(slot);
      if (i < rows && own < splits - 1) @one.with.leave_state(@one.with.load_state(scanned + slot, pitch), @with.entry(section, i, own), 1);
    }
    $use{hand_on_carries}
  }
#if $gpu
  barrier(CLK_GLOBAL_MEM_FENCE);
#endif
}

//: begin_carries
// Uses: all_carries, height, height_bits, item, phase, probe, rows, split, top
#pragma unroll 1
for (int number = item; number < $SECTIONS * height; number += $GROUP) {
  const int section = number >> height_bits, row = number & (height - 1);
  const idx i = min(top + row, rows - 1);
  @one.with.slot_state state = @one.with.at_rest();
  if (phase == 2 && split > 0) state = @one.with.fetch_state(@with.entry(section, i, split - 1), 1);
#if $takes_state
  if (split == 0) {
    $use{take_state}
  }
#endif
#if $cascades
  if (probe == 2 * section) state.u = @one.from_real(1);
  if (probe == 2 * section + 1) state.v = @one.from_real(1);
#endif
  @one.with.store_state(state, all_carries + section * @with.PARTS * $TALLEST + row, $TALLEST);
}

//: clear_share
// Uses: slot, steps, tile
for (int n = 0; n < steps; n++) @to_share(tile, slot, n, @from_real(0));

//: recur
// Uses: all_carries, bands, chunk, cols, first_split, height, item, phase, rows, share, slots, span, splits, task
// Declares: first_column, length, probe, results, right, split, steps, top
if (phase == 1) {
  $use{scan_chunks}
  $use{end_task}
}
idx split = task;
const idx top = @index.one.digit(&split, bands) * height;
split += first_split;
const idx probe = phase == 0 ? split - (splits - 1) : -1, first_column = probe < 0 ? split * chunk : 0;
$use{$kind_prepare}
$use{begin_carries}
const idx length = span * share, results = cols, right = min(cols, first_column + chunk);
#if $gpu
const int steps = $SHARE;
#else
const int steps = min(cols, (idx)share);
#endif
#pragma unroll 1
for (idx left = first_column; left < right; left += length) {
  if (probe < 0) {
    $fill
  }
#if $cascades
  for (int slot = item; slot < slots && probe >= 0; slot += $GROUP * $W) {
    $use{clear_share}
  }
#endif
  $use{meet}
#pragma unroll 1
  for (int section = 0; section < $SECTIONS; section++) {
    @on_chip *carries = all_carries + section * @with.PARTS * $TALLEST;
    const bool runs = phase == 2 || section < $SECTIONS - 1;
    if (span > 1 || !runs) {
      $use{each_slot total_share}
      $use{scan_slots}
    }
#if $gives_state
    if (phase == 2 && left + length >= cols) {
      $use{give_state}
    }
    $use{meet}
#endif
    if (runs) {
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
#pragma unroll 1
for (int number = item; phase == 0 && number < $SECTIONS * height; number += $GROUP) {
  const int section = number >> height_bits, row = number & (height - 1);
  const @one.with.slot_state total = @one.with.load_state(all_carries + section * @with.PARTS * $TALLEST + row, $TALLEST);
  if (top + row < rows) @one.with.leave_state(total, @with.entry(section, top + row, split), 1);
}

//: recurrence_loop
// Uses: rows
@on_chip states[2 * @with.PARTS * $PITCH + 16], all_carries[$SECTIONS * @with.PARTS * $TALLEST];
if (rows == 0) return;
$use{find_shape}
$tiles
@on_chip *scanned = states + 16, *spare = scanned + @with.PARTS * pitch;
#if $cpu
// Idle lanes should find no subnormal numbers on the stack.
for (int n = 0; n < sizeof(states) / sizeof($S); n++) states[n] = 0;
#endif
$use{$kind_declare}
$use{each_task recur}
