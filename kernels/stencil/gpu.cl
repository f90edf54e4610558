// Stencils for a GPU.
//
// A group has a block of `$HEIGHT` by `$WIDTH` results. Each feed covers that and its own halo, of `$DOWN`
// rows and `$RIGHT` columns, and leaves its values in tiles for the bodies that follow.
//
//   +---------------+---+      `$SPAN` items lie along a line of the tile, and each takes `$EACH` lines in a
//   | the block     |   |      row. Those are unrolled, so the compiler keeps what they have in common in
//   +---------------+   |      registers.
//   | the halo          |
//   +-------------------+

//: stencil_tile gpu
// Declares: tile
__local $E tile$n[$TILE] __attribute__((aligned(16)));

// Idle lanes read too, since a test would keep equal reads apart.
//: from_tile gpu = @local.load($0 + ((line + $1) * pitch + column + $2), gap, $W)
//: to_tile gpu = @put_lanes($1, $0 + (line * pitch + column), gap)

//: put_lanes
INLINE void $self($T x, __local $E *p, int gap) {
  $E elements[$W];
  @to_elements(x, elements);
  $each{p[$l * gap] = elements[$l];}
}

// A main body may fold its block, and leave the parts of a reduction for another kernel. Each item leaves
// states in local memory, and a few then merge them. With `down`, it has a state for each of its columns.
// Otherwise it has one for each line, and `$MERGED` of those make a part, with a slot to spare between
// parts that spreads them over the banks.
//: part_memory
// Declares: states
__local $R states$n[$STATES];

//: begin_part
#if $down
$use{begin_column_fold}
#endif

//: fold_line
// Uses: line, member, states
#if $down
$accumulate
#else
{
  $R total = @with.start();
  $accumulate
  const uint slot = line * $SPAN + member;
  states$n[slot + slot / $MERGED] = total;
}
#endif

//: end_part
// Uses: column, columns, gap, states
#if $down
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) {
  states$n[get_local_id(0) / $SPAN * ($SPAN * $LANES) + column + lane * gap] = columns$n[lane];
}
#endif

//: merge_part
// Uses: band, block, height, left, states, top, width
#if $down
for (int column = get_local_id(0); column < width; column += $GROUP) {
  const idx i = band, j = left + column;
  const int first = column, apart = $SPAN * $LANES, merged = $TEAMS;
#else
for (int part = get_local_id(0); part < height * ($SPAN / $MERGED); part += $GROUP) {
  const idx i = top + part / ($SPAN / $MERGED), j = block * ($SPAN / $MERGED) + part % ($SPAN / $MERGED);
  const int first = part * ($MERGED + 1), apart = 1, merged = $MERGED;
#endif
  $R total = states$n[first];
#pragma unroll 8
  for (int n = 1; n < merged; n++) total = @with.merge(total, states$n[first + n * apart]);
  @store(@with.finish(total, $divisor), $element, 1, 1, 0);
}

// A body that touches only tiles gives an item neighbours, which it reads at once and which share their taps.
//: stencil_body gpu
// Uses: first_line, height, left, member, top, width
if (first_line < $HEIGHT + $DOWN) {
#if $on_chip
  const int gap = 1, column = member * $W;
#else
  const int gap = $SPAN, column = member;
#endif
  const int lines = height + $DOWN, end = width + $RIGHT;
  const int lanes = column < end ? min((uint)(end - column + gap - 1) / gap, (uint)$W) : 0;
  const idx j = left + min(column, end - 1);
  $begin
#if $unrolled
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int n = 0; n < $EACH; n++) {
    const int line = first_line + n, count = line < lines ? lanes : 0;
    const idx i = top + min(line, lines - 1);
    $accumulate
  }
  $end
}
#if $fills
barrier(CLK_LOCAL_MEM_FENCE);
#endif
#if $merges
barrier(CLK_LOCAL_MEM_FENCE);
$merge
#endif

//: stencil_loop gpu
// Uses: blocks, cols, rows
$tiles
if (rows == 0) return;
const int pitch = $PITCH, member = get_local_id(0) % $SPAN, first_line = get_local_id(0) / $SPAN * $EACH;
const idx band = (uint)$GROUPID / (uint)blocks, block = (idx)$GROUPID - band * blocks;
const idx top = band * $HEIGHT, left = block * $WIDTH;
const int height = min(rows - top, (idx)$HEIGHT), width = min(cols - left, (idx)$WIDTH);
$bodies
$use{rejoin}
