// Scans along rows, for a GPU. `shared/gpu.cl` explains teams, splits and the tree, and
// `collectives.cl` brackets.
//
// A split is `span * $SHARE` columns, and each member scans `$SHARE` neighbours among them. It loads and
// stores other elements than those, so that neighbouring items touch neighbouring memory, and they change
// hands in the tile. With four members and a share of 2:
//
//   column      0 1 2 3 4 5 6 7
//   loaded by   0 1 2 3 0 1 2 3
//   scanned by  0 0 1 1 2 2 3 3
//
// A member adds up its share, and learns what comes before it: first within the split, and then from
// the tree. A second pass over its share gives the results.

// Leaves the total of the highest node that this split closes on the board.
//: publish_node
// Uses: among_splits, board, epoch, is_live, last_child, member, row, rows, share_bits, split, splits
if (is_live && member == last_child >> share_bits) {
  __global volatile ulong *entry = board + (split * rows + row);
  @with.publish(&entry, splits * rows, epoch, @with.bracket_end(among_splits));
}

// Widens this split's bracket from its node at one level to the node above. That node merges its children
// in one fixed order, with this split's in its place and the later ones left out.
//: rise_a_level
// Uses: among_splits, board, child_bits, epoch, is_live, member, own_child, row, rows, share_bits, shared, span
// Uses: split, splits, stride, told
// Declares: first_sibling, siblings
$R siblings = @with.start();
const idx first_sibling = (split >> child_bits) - own_child;
#pragma unroll 1
for (int child = member << share_bits; is_live && child < min(own_child, (member + 1) << share_bits); child++) {
  const idx owner = ((first_sibling + child + 1) << child_bits) - 1;
  __global volatile ulong *entry = board + (owner * rows + row);
  siblings = @with.merge(siblings, @with.await(&entry, splits * rows, epoch));
}
$use{rejoin}
among_splits = @with.preceded(siblings, among_splits);
among_splits = @with.merge_group(&siblings, among_splits, shared0, member, stride, span);
// Only the member with this split's place has it right, and tells the others.
if (span > 1 && member == own_child >> share_bits) {
  told[0] = among_splits.before;
  told[stride] = among_splits.after;
}
barrier(CLK_LOCAL_MEM_FENCE);
if (span > 1) {
  among_splits.before = told[0];
  among_splits.after = told[stride];
}
barrier(CLK_LOCAL_MEM_FENCE);

// Finds this split's bracket within the row. At each level a child covers `1 << child_bits` splits, and
// this split lies in `own_child`. If it ends the last child, it closes the node above too.
//: look_back
// Uses: bits, board, epoch, is_live, item, levels, member, phase, row, rows, shared, span, split, split_total
// Uses: splits, stride
// Declares: among_splits, goes_on, last_child, share_bits, span_bits, told
@with.bracket among_splits = @with.first_bracket(split_total);
// Each member takes `1 << share_bits` neighbouring children.
const int last_child = (1 << bits) - 1, span_bits = 31 - clz((int)span), share_bits = max((int)bits - span_bits, 0);
__local $R *told = shared0 + (member < span ? item - member * stride : 0);
#if $extended
for (int level = 0; level < levels; level++) {
  const int child_bits = level * bits, own_child = (split >> child_bits) & last_child;
  const bool ends_child = ((split + 1) & (((idx)1 << child_bits) - 1)) == 0;
  if (own_child < last_child && ends_child) {
    $use{publish_node}
  }
  $use{rise_a_level}
}
#else
// A phase that builds a level goes on from the node that the phase before it left.
const bool goes_on = phase > 0 && phase < levels;
if (goes_on && is_live && member == last_child >> share_bits) {
  __global volatile ulong *entry = board + (split * rows + row);
  among_splits.after = @with.await(&entry, splits * rows, epoch);
}
for (int level = goes_on ? phase - 1 : 0; level < phase; level++) {
  const int child_bits = level * bits, own_child = (split >> child_bits) & last_child;
  $use{rise_a_level}
}
if (phase < levels) {
  $use{publish_node}
}
$use{rejoin}
if (phase < levels) return;
#endif

// Runs the section `$inner` on the elements that an item loads and stores, `$LANES` at a time.
//: each_piece
// Uses: cols, column, gap, is_used
#pragma unroll 1
for (int piece = 0; piece < $SHARE; piece += $LANES) {
  const idx j = min(column + piece * gap, cols - 1), remaining = is_used ? cols - column - piece * gap : 0;
  const int count = remaining > ($LANES - 1) * gap ? $LANES : remaining > 0 ? (uint)(remaining + gap - 1) / (uint)gap : 0;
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
// Uses: loaded, piece, skip, values
$feed
$unpack
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) loaded[(piece + lane) * skip] = values[lane];

//: write_lanes
// Uses: loaded, piece, skip, values
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) values[lane] = loaded[(piece + lane) * skip];
$pack
$main

// Lanes past the end of a row reach no result.
//: scan_loop gpu
// Uses: levels, phase, rows
__local $R shared0[$GROUP];
// Each item's share has one spare place, which spreads the shares over the banks.
__local $X tile[$GROUP * ($SHARE + 1)];
$use{find_place}
const bool is_live = member < span && row < rows, is_used = is_live && (phase == 0 || phase == levels);
// Elements change hands only if that is regular. Otherwise an item loads its own share.
const bool swaps = span % $SHARE == 0;
const idx gap = swaps ? span : 1, i = min(row, rows - 1);
const idx column = split * span * $SHARE + (swaps ? member : member * $SHARE);
__local $X *scanned = tile + item * ($SHARE + 1);
// This item's first element belongs to `first_owner`, and each further one to a member `span / $SHARE` on.
const int first_owner = member / $SHARE;
__local $X *loaded = scanned + (swaps && member < span ? (first_owner - member) * stride * ($SHARE + 1) + member % $SHARE : 0);
const int skip = swaps && member < span ? span / $SHARE * stride * ($SHARE + 1) : 1;
$use{each_piece read_lanes}
barrier(CLK_LOCAL_MEM_FENCE);

$R item_total = @with.start();
#pragma unroll 8
for (int n = 0; n < $SHARE; n++) item_total = @with.add(item_total, scanned[n]);
$R split_total = item_total;
const @with.bracket in_split = @with.merge_group(&split_total, @with.first_bracket(item_total), shared0, member, stride, span);
$use{look_back}
const @with.bracket in_row = {@with.bracketed(among_splits, in_split.before, split_total),
                              @with.bracketed(among_splits, in_split.after, split_total)};

$R running = @with.start();
#pragma unroll 8
for (int n = 0; n < $SHARE; n++) {
  running = @with.add(running, scanned[n]);
  scanned[n] = @with.finish_bracket(in_row, running, item_total);
}
barrier(CLK_LOCAL_MEM_FENCE);
$use{each_piece write_lanes}
