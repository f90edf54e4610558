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

// A body that touches only tiles gives an item neighbours, which it reads at once and which share their taps.
//: stencil_body gpu
// Uses: cols, first_line, left, member, rows, top
if (first_line < $HEIGHT + $DOWN) {
#if $on_chip
  const int gap = 1, column = member * $W;
#else
  const int gap = $SPAN, column = member;
#endif
  const int lines = min(rows - top, (idx)$HEIGHT) + $DOWN, end = min(cols - left, (idx)$WIDTH) + $RIGHT;
  const int lanes = column < end ? min((uint)(end - column + gap - 1) / gap, (uint)$W) : 0;
  const idx j = left + min(column, end - 1);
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
}
#if $fills
barrier(CLK_LOCAL_MEM_FENCE);
#endif

//: stencil_loop gpu
// Uses: blocks, rows
$tiles
if (rows == 0) return;
const int pitch = $PITCH, member = get_local_id(0) % $SPAN, first_line = get_local_id(0) / $SPAN * $EACH;
const idx band = (uint)$GROUPID / (uint)blocks;
const idx top = band * $HEIGHT, left = ((idx)$GROUPID - band * blocks) * $WIDTH;
$bodies
$use{rejoin}
