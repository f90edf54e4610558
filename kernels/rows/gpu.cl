// Rows that are reduced and then used again, for a GPU. They stay in registers meanwhile.

//: row_memory
// Declares: shared
__local $R shared$n[$GROUP];

//: row_fold gpu
// Uses: gap, member, shared
// Declares: total
$R total$n = @with.start();
$accumulate
@with.merge_group(&total$n, @with.first_bracket(total$n), shared$n, member, 1, gap);

// `gap` items hold a row. Idle items stay, for the barriers.
//: rows_loop gpu
// Uses: cols, rows, shift
$passes
#if $single_row
const idx gap = $GROUP, member = get_local_id(0), row = $GROUPID;
const int count = member < cols ? (uint)(cols - member + gap - 1) / $GROUP : 0;
#else
const idx gap = (idx)1 << shift, item = get_local_id(0), member = item & (gap - 1);
const idx row = (idx)$GROUPID * ($GROUP >> shift) + (item >> shift);
const int count = row < rows && member < cols ? (cols - member + gap - 1) >> shift : 0;
#endif
const idx i = count ? row : 0, j = count ? member : 0;
$main
