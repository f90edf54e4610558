// Scans along rows, for a GPU.

// Leaves the total of the highest node that this split closes on the board.
//: publish_node
if (is_live && member == last >> share_bits) {
  __global volatile ulong *entry = board + (split * rows + row);
  @with.publish(&entry, splits * rows, epoch, among_splits.after);
}

// Widens this split's bracket from its node at one level to the node above. A node merges its children
// in one fixed order, with this split's in its place and the later ones left out.
//: rise_a_level
$R siblings = @with.start();
#pragma unroll 1
for (int child = member << share_bits; is_live && child < min(digit, member + 1 << share_bits); child++) {
  __global volatile ulong *entry = board + ((((split >> below) - digit + child + 1 << below) - 1) * rows + row);
  siblings = @with.merge(siblings, @with.await(&entry, splits * rows, epoch));
}
$use{rejoin}
among_splits = @with.preceded(siblings, among_splits);
among_splits = @with.merge_group(&siblings, among_splits, shared0, member, stride, span);
// Only the member with this split's place has it right, and tells the others.
if (span > 1 && member == digit >> share_bits) {
  told[0] = among_splits.before;
  told[stride] = among_splits.after;
}
barrier(CLK_LOCAL_MEM_FENCE);
if (span > 1) {
  among_splits.before = told[0];
  among_splits.after = told[stride];
}
barrier(CLK_LOCAL_MEM_FENCE);

// Finds this split's bracket within the row. At each level its node is child number `digit` of the one
// above, and it closes that one too if it is the `last` child.
//: look_back
@with.bracket among_splits = @with.first_bracket(split_total);
// Each member takes `1 << share_bits` neighbouring children.
const int last = (1 << bits) - 1, share_bits = max((int)bits - 31 + clz((int)span), 0);
__local $R *told = shared0 + (member < span ? item - member * stride : 0);
#if $extended
for (int level = 0; level < levels; level++) {
  const int below = level * bits, digit = split >> below & last;
  if (digit < last && (split + 1 & ((idx)1 << below) - 1) == 0) {
    $use{publish_node}
  }
  $use{rise_a_level}
}
#else
// A phase that builds a level goes on from the node that the phase before it left.
const bool goes_on = phase > 0 && phase < levels;
if (goes_on && is_live && member == last >> share_bits) {
  __global volatile ulong *entry = board + (split * rows + row);
  among_splits.after = @with.await(&entry, splits * rows, epoch);
}
for (int level = goes_on ? phase - 1 : 0; level < phase; level++) {
  const int below = level * bits, digit = split >> below & last;
  $use{rise_a_level}
}
if (phase < levels) {
  $use{publish_node}
}
$use{rejoin}
if (phase < levels) return;
#endif

// Runs the section `$inner` on an item's lanes in each piece of the split.
//: each_piece
#pragma unroll 1
for (int piece = 0; piece < $SHARE; piece += $LANES) {
  const idx j = min(column + piece * gap, cols - 1), left = is_used ? cols - column - piece * gap : 0;
  const int count = left > ($LANES - 1) * gap ? $LANES : left > 0 ? (uint)(left + gap - 1) / (uint)gap : 0;
  $X values[$LANES];
#if $cheap
  if (count == $LANES) {
    const int count = $LANES;
    $use{$inner}
  } else
#endif
  {
    $use{$inner}
  }
  $use{rejoin}
}

//: read_lanes
$feed
$unpack
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) own[(piece + lane) * skip] = values[lane];

//: write_lanes
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) values[lane] = own[(piece + lane) * skip];
$pack
$main

// Each split scans `span * $SHARE` columns, and an item `$SHARE` neighbours among them. Where the span is
// a multiple of that, it loads and stores lanes that lie `span` apart, which change hands in the tile.
// Lanes past the end of a row reach no result.
//: scan_loop gpu
__local $R shared0[$GROUP];
__local $X tile[$GROUP * ($SHARE + 1)];
$use{find_place}
const bool is_live = member < span && row < rows, swaps = span % $SHARE == 0;
const bool is_used = is_live && (phase == 0 || phase == levels);
const idx gap = swaps ? span : 1, i = min(row, rows - 1), column = split * span * $SHARE + (swaps ? member : member * $SHARE);
__local $X *neighbours = tile + item * ($SHARE + 1);
__local $X *own = neighbours + (swaps && member < span ? (member / $SHARE - member) * stride * ($SHARE + 1) + member % $SHARE : 0);
const int skip = swaps && member < span ? span / $SHARE * stride * ($SHARE + 1) : 1;
$use{each_piece read_lanes}
barrier(CLK_LOCAL_MEM_FENCE);
$R item_total = @with.start();
#pragma unroll 8
for (int n = 0; n < $SHARE; n++) item_total = @with.add(item_total, neighbours[n]);
$R split_total = item_total;
const @with.bracket in_split = @with.merge_group(&split_total, @with.first_bracket(item_total), shared0, member, stride, span);
$use{look_back}
const @with.bracket in_row = {@with.bracketed(among_splits, in_split.before, split_total),
                              @with.bracketed(among_splits, in_split.after, split_total)};
$R running = @with.start();
#pragma unroll 8
for (int n = 0; n < $SHARE; n++) {
  running = @with.add(running, neighbours[n]);
  neighbours[n] = @with.finish_bracket(in_row, running, item_total);
}
barrier(CLK_LOCAL_MEM_FENCE);
$use{each_piece write_lanes}
