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
#if $single_row
const idx height = 1, span = $GROUP, stride = 1;
const int member = item, place = 0;
#else
const int major = item * (int)inverse >> 16, minor = item - major * (stride == 1 ? span : height);
const int member = stride == 1 ? minor : major, place = stride == 1 ? major : minor;
#endif
const idx turn = splits == 1 ? 0 : (uint)$GROUPID / (uint)bands, band = (idx)$GROUPID - turn * bands;
const idx split = first + turn * apart, row = band * height + place;

// Follows a branch that only some items take, in a kernel with barriers. Without it PoCL may send the
// whole group the way of its first item.
//: rejoin
#ifdef POCL_DEVICE_ADDRESS_BITS
barrier(CLK_LOCAL_MEM_FENCE);
#endif

//: tile gpu
__local $E tile$n[$TILE];

//: fill_tile gpu
tile$n[slot] = *($element);
