// Filling and draining a GPU's tile of shares. An item loads and stores other elements than its share, so that
// neighbouring items touch neighbouring memory. Each share has one spare place, which spreads them over the banks.

//: share_tile gpu
__local $E $tile[$PITCH * ($SHARE + 1)];

// They take a tile, a slot, and an element's number in that share.
//: from_share gpu = @spread($0[$1 * (share + 1) + $2])
//: to_share gpu = @store_local($3, $0 + $1 * (share + 1) + $2)

// From the first element of a row to this one. An item's lanes lie the same distances apart wherever they begin.
//: distance = ((uint)$0 / share << member_shift) * (share + 1) + (uint)$0 % share

// Lanes past the end go where the last one does, before it, which is cheaper than a test for each.
//: fill_lanes
// Uses: count, gap, own
// Declares: lanes
$feed
$E lanes[$W];
@to_elements($x, lanes);
$each{own[@distance(min($W - 1 - $l, count - 1) * gap)] = lanes[$W - 1 - $l];}

// Each row takes the columns from `left` on. With `skips`, `skipped` columns are left out in its middle.
//: fill_shares gpu
// Uses: cols, item, left, rows, share, skipped, span, top
{
#if $skips
  const int gap = span / 2, side = @member_of(item) / gap;
  const idx start = left + side * (gap * share + skipped);
#else
  const int gap = span, side = 0;
  const idx start = left;
#endif
  const idx i = top + @row_of(item);
  const int end = i < rows ? min(cols - start, (idx)gap * share) : 0;
  const int first = @member_of(item) - side * gap;
  __local $E *row = $tile + @slot_of(@row_of(item), side * gap) * (share + 1);
#if $cheap
  // All of these loads are in flight together.
  if (first + (share - 1) * gap < end) {
#pragma unroll
    for (int piece = 0; piece < $SHARE; piece += $W) {
      __local $E *own = row + @distance(first) + @distance(piece * gap);
      const idx j = start + first + piece * gap;
      const int count = $W;
      $use{fill_lanes}
    }
  } else
#endif
#pragma unroll 1
  for (int place = first; place < end; place += $W * gap) {
    __local $E *own = row + @distance(place);
    const idx j = start + place;
    const int count = min((end - place + gap - 1) >> (31 - clz(gap)), $W);
    $use{fill_lanes}
  }
}

//: drain_lanes
// Uses: count, gap, hop, j, left, row
// Declares: collected, lanes
#if $hops
const $E lanes[$W] = {$lanes{row[@distance((j + min($l, count - 1) * gap) * hop - left)]}};
#else
const $E lanes[$W] = {$lanes{(row + @distance(j - left))[@distance(min($l, count - 1) * gap)]}};
#endif
const $T collected = @from_elements(lanes);
$main

// The first `length` places of each row have results. With `hops`, only every `hop`-th column is one.
//: drain_shares gpu
// Uses: item, left, length, results, rows, share, span, span_bits, tile, top
{
#if !$hops
  const idx hop = 1;
#endif
  __local const $E *row = tile + @slot_of(@row_of(item), 0) * (share + 1);
  const idx i = top + @row_of(item), gap = span, end = i < rows ? min(results, (left + length + hop - 1) / hop) : 0;
#pragma unroll 1
  for (idx j = (left + hop - 1) / hop + @member_of(item); j < end; j += $W * span) {
    const int count = min((end - j + span - 1) >> span_bits, (idx)$W);
#if $cheap
    if (count == $W) {
      const int count = $W;
      $use{drain_lanes}
    } else
#endif
    {
      $use{drain_lanes}
    }
  }
}
$use{meet}
