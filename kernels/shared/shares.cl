// Loops that work through neighbouring elements in order: recurrences and rolling reductions.
//
// A tile has `height` rows. Each is cut into `span` *shares* of `$SHARE` elements, and each share has a *slot*.
// On a GPU a slot is an item, and on a CPU a lane, so the work between filling and draining the tile is written
// once for both. Slots lie as memory does. With two rows and a span of 3:
//
//              along            down
//   row 0    0   1   2        0   2   4
//   row 1    3   4   5        1   3   5
//
// So a row's next share is always `stride` slots on. An array of states has a plane for each of their parts,
// and `$PITCH` slots in a plane.

//: on_chip gpu
typedef __local $S $self;
//: on_chip
typedef $S $self;

//: lanes_on_chip gpu
typedef __local $V $self;
//: lanes_on_chip
typedef @unaligned $self;

//: slot_state
typedef $R $self;

//: state_parts
typedef union { @with.slot_state whole; $V each[sizeof(@with.slot_state) / sizeof($V)]; } $self;

//: PARTS = (int)(sizeof(@with.slot_state) / sizeof($V))

//: load_state
INLINE @with.slot_state $self(const @on_chip *p, int apart) {
  @with.state_parts parts;
#pragma unroll
  for (int n = 0; n < @with.PARTS; n++) parts.each[n] = *(const @lanes_on_chip *)(p + n * apart);
  return parts.whole;
}

//: store_state
INLINE void $self(@with.slot_state state, @on_chip *p, int apart) {
  const @with.state_parts parts = {state};
#pragma unroll
  for (int n = 0; n < @with.PARTS; n++) *(@lanes_on_chip *)(p + n * apart) = parts.each[n];
}

// The same for one state in scratch memory.
//: fetch_state
INLINE @with.slot_state $self(__global const $S *p, long apart) {
  @with.state_parts parts;
#pragma unroll
  for (int n = 0; n < @with.PARTS; n++) parts.each[n] = p[n * apart];
  return parts.whole;
}

//: leave_state
INLINE void $self(@with.slot_state state, __global $S *p, long apart) {
  const @with.state_parts parts = {state};
#pragma unroll
  for (int n = 0; n < @with.PARTS; n++) p[n * apart] = parts.each[n];
}

//: find_shape
// Uses: height_bits, span_bits
// Declares: height, item, member_shift, pitch, row_shift, share, slots, span, stride
const int height = 1 << height_bits, span = 1 << span_bits, slots = height * span, share = $SHARE, pitch = $PITCH;
#if $down
const int row_shift = 0, member_shift = height_bits;
#else
const int row_shift = span_bits, member_shift = 0;
#endif
const int stride = 1 << member_shift;
#if $gpu
const int item = get_local_id(0);
#else
const int item = 0;
#endif

//: row_of = $0 >> row_shift & height - 1
//: member_of = $0 >> member_shift & span - 1
//: slot_of = ($0 << row_shift) + ($1 << member_shift)

// Runs the section `$inner` for all of the group's `task`s, which on a GPU is just one.
//: each_task gpu
// Declares: task
const idx task = $GROUPID;
$use{$inner}

//: each_task cpu
// Uses: tasks
for (idx task = (long)tasks * $GROUPID / $GROUPS; task < (long)tasks * ($GROUPID + 1) / $GROUPS; task++) {
  $use{$inner}
}
$use{drain}

//: end_task gpu
return;
//: end_task cpu
continue;

// Runs the section `$inner` for each `slot`, and lets all see what it wrote.
//: each_slot gpu
// Uses: item
{
  const int slot = item;
  $use{$inner}
}
$use{meet}

//: each_slot cpu
// Uses: slots
for (int slot = 0; slot < slots; slot += $W) {
  $use{$inner}
}

//: meet gpu
barrier(CLK_LOCAL_MEM_FENCE);
//: meet cpu
;
