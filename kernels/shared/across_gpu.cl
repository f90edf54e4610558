// Many short columns, for a GPU. Each lane walks down a column of its own, so nothing is merged across
// items. A group has `width` columns. An array whose columns are packed in memory passes through a
// tile, which the group fills or drains in the array's own order.

//: drain_tile
// Uses: slot, tile
*($element) = tile$n[slot];

// Finds element `at` of the group's columns. `inverse` is 2^32 / rows, rounded up.
//: find_element
// Uses: at, inverse, left, pitch, rows
// Declares: column, i, j, slot
const idx column = mul_hi((uint)at, (uint)inverse), i = at - column * rows, j = left + column;
const int slot = column * pitch + i;

//: enter_columns
// Uses: cols, rows, width
// Declares: elements, gap, item, left, pitch, right, top
$tiles
if (rows == 0) return;
const idx gap = $GROUP, pitch = rows | 1, top = 0, left = (idx)$GROUPID * width, right = min(cols, left + width);
const int item = get_local_id(0), elements = (right - left) * rows;
#if $fills
// Eight loads at a time are in flight.
for (int first = item; first < elements; first += 8 * $GROUP) {
#pragma unroll
  for (int at = first; at < first + 8 * $GROUP; at += $GROUP) {
    $use{find_element}
    if (at < elements) {
      $fill
    }
  }
}
barrier(CLK_LOCAL_MEM_FENCE);
#endif

//: leave_columns
// Uses: elements, item
#if $drains
barrier(CLK_LOCAL_MEM_FENCE);
for (int at = item; at < elements; at += $GROUP) {
  $use{find_element}
  $drain
}
#endif

//: fold_across_loop gpu
// Uses: rows
$use{enter_columns}
for (idx j = left + item; j < right; j += gap * $W) {
  const int count = min((right - j + gap - 1) / gap, (idx)$W);
  $folds{$R part$n = @with.start();}
#pragma unroll 4
  for (idx i = 0; i < rows; i++) {
    {
      $accumulate
    }
#if $scan
    $folds{const $T collected = @with.finish(part0, 1);}
    $main
#endif
  }
#if !$scan
  const idx i = 0;
  $folds{const $R total$n = part$n;}
  $main
#endif
}
$use{leave_columns}
