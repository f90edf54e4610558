// Reductions and scans of each row, for a GPU.
//
// A group has `height` rows, and `span` items, its members, share each of them. A row's work is dealt
// out to `splits` groups, whose totals meet in a tree on the board. The tree has `levels` levels and
// `1 << bits` children to a node. A node belongs to the last split below it, so a group only ever
// needs the work of earlier groups.
//
// With `extended`, a group waits for those, and one launch does everything. Otherwise launch number
// `phase` builds that level of the tree.

// With a `stride` of 1, neighbouring items share a row. Otherwise they have neighbouring rows, for
// operands that lie that way in memory. A row that is `alone` in its group makes all this constant.
//: find_place
if (rows == 0) return;
const int item = get_local_id(0);
#if $alone
const idx height = 1, span = $GROUP, stride = 1;
const int member = item, place = 0;
#else
const int major = item * (int)inverse >> 16, minor = item - major * (stride == 1 ? span : height);
const int member = stride == 1 ? minor : major, place = stride == 1 ? major : minor;
#endif
const idx turn = splits == 1 ? 0 : (uint)get_group_id(0) / (uint)bands, band = (idx)get_group_id(0) - turn * bands;
const idx split = first + turn * apart, row = band * height + place;

// Merges each node that this split closes, and leaves the highest on the board. It closes one for each
// trailing zero of its `digits`. They count from the end, so that the last split has the root.
//: climb
idx digits = splits - 1 - split;
int level = phase;
for (;; level++, digits >>= bits) {
  if (level > 0) {
#if $extended
    const int own = 1;
#else
    const int own = 0;
#endif
    const int below = (level - 1) * bits, children = is_live ? min((split >> below) + 1, (idx)1 << bits) : 0;
    if (rank >= own) {
      $folds{total$n = @with.start();}
    }
#pragma unroll 1
    for (int child = own + rank; child < children; child += team) {
      __global volatile ulong *entry = board + ((split - ((idx)child << below)) * results + result);
      $folds{total$n = @with.merge(total$n, @with.await(&entry, splits * results, epoch));}
    }
  }
  $folds{total$n = @with.fold_group(total$n, shared$n, rank, team_stride, team);}
#if $extended
  if (level == levels || digits & ((1 << bits) - 1)) break;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  break;
#endif
}
if (is_live && rank == 0 && level < levels) {
  __global volatile ulong *entry = board + (split * results + result);
  $folds{@with.publish(&entry, splits * results, epoch, total$n);}
}
$use{rejoin}

// A run is 32 elements for each item, and a group has at most 32 runs, which keeps every chain of
// additions short. With `whole`, all rows have one result, and the runs cover `all_bands` of them.
//: fold_loop gpu
$folds{__local $R shared$n[$GROUP];}
$use{find_place}
#if $wordwise
const idx gap = 1;
#else
const idx gap = span;
#endif
// The elements of a row that fall to this item.
const idx share = member < span ? each + clamp(extra - member * $NEIGHBOURS, (idx)0, (idx)$NEIGHBOURS) : 0;
$folds{$R total$n = @with.start();}
// Runs go from the end, so that a pass that follows finds the beginning in the cache.
const idx last = runs - 1 - split;
for (idx run = phase ? -1 : last; run >= 0; run -= splits) {
#if $whole
  const idx block = run / all_bands, i = (run - block * all_bands) * height + place;
#else
  const idx i = row, block = run;
#endif
  const idx stop = i < rows ? min(share, 32 * block + 32) : 0;
  $folds{$R part$n = @with.start();}
  idx k = 32 * block;
#if $cheap
#pragma unroll 1
  for (const int count = $LANES; k + $LANES <= min(stop, each); k += $LANES) {
    const idx j = member * $NEIGHBOURS + k * span;
    $step
  }
#endif
#pragma unroll 1
  for (; k < stop; k += $LANES) {
    const idx j = member * $NEIGHBOURS + k * span;
    const int count = min(stop - k, (idx)$LANES);
    $step
  }
  if (run != last) {
    $folds{part$n = @with.merge(total$n, part$n);}
  }
  $folds{total$n = part$n;}
}
#if $whole
const int rank = item, team = $GROUP, team_stride = 1;
const idx result = 0, results = 1;
const bool is_live = true;
#else
const int rank = member, team = span, team_stride = stride;
const idx result = row, results = rows;
const bool is_live = member < span && row < rows;
#endif
$use{climb}
if (is_live && rank == 0 && level == levels) {
  const idx i = 0, j = result;
  const int count = 1;
  $main
}
$use{rejoin}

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
for (int piece = 0; piece < $ROOM; piece += $LANES) {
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

// Each split scans `span * $ROOM` columns, and an item `$ROOM` neighbours among them. Where the span is
// a multiple of that, it loads and stores lanes that lie `span` apart, which change hands in the tile.
// Lanes past the end of a row reach no result.
//: scan_loop gpu
__local $R shared0[$GROUP];
__local $X tile[$GROUP * ($ROOM + 1)];
$use{find_place}
const bool is_live = member < span && row < rows, swaps = span % $ROOM == 0;
const bool is_used = is_live && (phase == 0 || phase == levels);
const idx gap = swaps ? span : 1, i = min(row, rows - 1), column = split * span * $ROOM + (swaps ? member : member * $ROOM);
__local $X *neighbours = tile + item * ($ROOM + 1);
__local $X *own = neighbours + (swaps && member < span ? (member / $ROOM - member) * stride * ($ROOM + 1) + member % $ROOM : 0);
const int skip = swaps && member < span ? span / $ROOM * stride * ($ROOM + 1) : 1;
$use{each_piece read_lanes}
barrier(CLK_LOCAL_MEM_FENCE);
$R item_total = @with.start();
#pragma unroll 8
for (int n = 0; n < $ROOM; n++) item_total = @with.add(item_total, neighbours[n]);
$R split_total = item_total;
const @with.bracket in_split = @with.merge_group(&split_total, @with.first_bracket(item_total), shared0, member, stride, span);
$use{look_back}
const @with.bracket in_row = {@with.bracketed(among_splits, in_split.before, split_total),
                              @with.bracketed(among_splits, in_split.after, split_total)};
$R running = @with.start();
#pragma unroll 8
for (int n = 0; n < $ROOM; n++) {
  running = @with.add(running, neighbours[n]);
  neighbours[n] = @with.finish_bracket(in_row, running, item_total);
}
barrier(CLK_LOCAL_MEM_FENCE);
$use{each_piece write_lanes}
