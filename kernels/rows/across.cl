// Short columns that are reduced or scanned, and then used again. Each lane has one to itself. Each
// reduction makes a pass down the columns, and the main body the last.

//: column_scan
// Uses: i, running
// Declares: v
running$n = @with.add(i == 0 ? @with.start() : running$n, $x);
const $T v$n = @with.finish(running$n, 1);

//: column_pass
// Uses: rows
// Declares: total
$R total$n = @with.start();
#if $gpu
#pragma unroll 4
#endif
for (idx i = 0; i < rows; i++) {
  $accumulate
}

//: column_passes
// Uses: rows
// Declares: i
const idx i = 0;
$passes
#if $stores
for (idx i = 0; i < rows; i++) {
  $main
}
#endif

//: columns_loop cpu
// Uses: cols, width
$stashes
const idx gap = 1, left = (idx)$GROUPID * width, right = min(cols, left + width);
for (idx j = left; j < right; j += $W) {
  const int count = min(right - j, (idx)$W);
  $use{column_passes}
}
$use{drain}

//: columns_loop gpu
$use{enter_columns}
$stashes
for (idx j = left + item; j < right; j += gap * $W) {
  const int count = min((right - j + gap - 1) / gap, (idx)$W);
  $use{column_passes}
}
$use{leave_columns}
