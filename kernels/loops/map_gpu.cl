// Elementwise loops for a GPU.
//
// An item's lanes lie `gap` columns apart, and neighbouring items take neighbouring columns. Every
// load is then coalesced whatever its offset, and several are in flight at once.

// Moves a block back so that its stores begin on a boundary, and counts the lanes within the row.
//: aligned_lanes
j -= $origin & (min(gap, (idx)32) - 1);
const idx end = min(cols, j + gap * $W);
if (j < 0) j += gap;
if (j >= end) return;
const int count = (uint)(end - j + gap - 1) / (uint)gap;

//: flat_loop gpu
const idx gap = $GROUP, i = 0;
idx j = (idx)get_group_id(0) * (gap * $W) + (idx)get_local_id(0);
$use{aligned_lanes}
$main

// A run of `gap` items, a warp on NVIDIA, takes a stretch of one row. A group has `1 << shift` runs
// along each of its rows, and there are `blocks` groups along the matrix.
//: row_loop gpu
if (rows == 0) return;
const idx gap = $GROUP < 32 ? $GROUP : 32, run = get_local_id(0) / gap, group = get_group_id(0);
const idx band = (uint)group / (uint)blocks, i = band * ($GROUP / gap >> shift) + (run >> shift);
if (i >= rows) return;
const idx stretch = ((group - band * blocks) << shift) + (run & ((1 << shift) - 1));
idx j = stretch * (gap * $W) + (idx)(get_local_id(0) % gap);
$use{aligned_lanes}
$main

// The odd row length spreads a tile's columns over all banks.
//: tile gpu
__local $E tile$n[$WIDTH][$HEIGHT + 1];

//: fill_tile gpu
tile$n[column][across] = *($source);

// A transposed operand is read down its columns into a tile, and from there along the rows.
//: tiled_loop gpu
$tiles
if (rows == 0) return;
const idx gap = 32, across = get_local_id(0) % 32, down = get_local_id(0) / 32;
const idx band = (uint)get_group_id(0) / (uint)blocks;
const idx top = band * $HEIGHT, left = ((idx)get_group_id(0) - band * blocks) * $WIDTH;
#pragma unroll
for (int pass = 0; pass < $WIDTH * 32 / $GROUP; pass++) {
  const idx column = down + pass * ($GROUP / 32);
  const idx i = min(top + across, rows - 1), j = min(left + column, cols - 1);
  $fill
}
barrier(CLK_LOCAL_MEM_FENCE);
const idx j = left + across;
const int count = j < cols ? min((cols - j + 31) / 32, (idx)$W) : 0;
for (int pass = 0; pass < $HEIGHT * 32 / $GROUP; pass++) {
  const idx i = top + down + pass * ($GROUP / 32);
  if (i < rows && count > 0) {
    $main
  }
  // PoCL runs such a loop in step across the group, and without this it lets idle items store.
#ifdef POCL_DEVICE_ADDRESS_BITS
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

//: row_pass gpu
__local $R shared$n[$GROUP];

//: row_fold gpu
$R total$n = @with.start();
$accumulate
@with.merge_group(&total$n, shared$n, 1, gap);

// `gap` items hold a whole row in their registers. Idle items stay, for the barriers.
//: whole_row_loop gpu
$passes
// A long row has a group to itself, which makes these constants.
const idx bits = $W == 16 ? $GROUPBITS : shift, gap = (idx)1 << bits, item = get_local_id(0);
const idx row = (idx)get_group_id(0) * ($GROUP >> bits) + (item >> bits), column = item & (gap - 1);
const int count = row < rows && column < cols ? (cols - column + gap - 1) >> bits : 0;
const idx i = count ? row : 0, j = count ? column : 0;
$main
