// Parts of several loops for a GPU.
//
// Reductions and scans along rows share their work out in three steps. A group has a band of `height`
// rows. The `span` items that share a row are its team, and each is a `member`. And a row's work is
// dealt out to `splits` groups:
//
//             split 0        split 1        split 2
//           +--------------+--------------+--------------+
//   band 0  | team 0       | team 0       | team 0       |
//           | team 1       | team 1       | team 1       |
//           +--------------+--------------+--------------+
//   band 1  | ...
//
// The splits' totals meet in a tree on the board, with `levels` levels and `1 << bits` children to a
// node. A node belongs to the last split below it, so a group only ever needs the work of earlier ones:
//
//   level 2                    3
//   level 1        1           3
//   level 0    0   1       2   3
//
// With `extended`, a group waits for those, and one launch does everything. Otherwise launch number
// `phase` builds that level of the tree, with groups for the splits `first`, `first + apart`, …

// With a `stride` of 1, neighbouring items share a row. Otherwise they have neighbouring rows, for
// operands that lie that way in memory. A `single_row` in the group makes all this constant.
//: find_place
// Uses: apart, bands, first, inverse, rows, splits
// Declares: band, height, item, major, member, minor, row, row_in_band, span, split, stride, turn
if (rows == 0) return;
const int item = get_local_id(0);
#if $single_row
const idx height = 1, span = $GROUP, stride = 1;
const int member = item, row_in_band = 0;
#else
// `inverse` is 2^16 over the items that lie side by side, so these are a quotient and its remainder.
const int major = item * (int)inverse >> 16, minor = item - major * (stride == 1 ? span : height);
const int member = stride == 1 ? minor : major, row_in_band = stride == 1 ? major : minor;
#endif
// All bands of one split come before the next split, which is the order that waiting needs.
const idx turn = splits == 1 ? 0 : (uint)$GROUPID / (uint)bands, band = (idx)$GROUPID - turn * bands;
const idx split = first + turn * apart, row = band * height + row_in_band;

// Follows a branch that only some items take, in a kernel with barriers. Without it PoCL may send the
// whole group the way of its first item.
//: rejoin
#ifdef POCL_DEVICE_ADDRESS_BITS
barrier(CLK_LOCAL_MEM_FENCE);
#endif

// A state for each of an item's columns.
//: begin_column_fold
// Declares: columns
$R columns$n[$LANES];
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) columns$n[lane] = @with.start();

//: tile gpu
// Declares: tile
__local $E tile$n[$TILE];

//: fill_tile gpu
// Uses: slot, tile
tile$n[slot] = *($element);
