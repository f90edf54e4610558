// Filling and draining a GPU's tile of shares. An item loads and stores other elements than its share, so that
// neighbouring items touch neighbouring memory. Each share has one spare place, which spreads them over the banks.

//: share_tile gpu
__local $E $tile[$PITCH * ($SHARE + 1)];

// They take a tile, a slot, and an element's number in that share.
//: from_share gpu = @spread($0[$1 * (share + 1) + $2])
//: to_share gpu = @store_local($3, $0 + $1 * (share + 1) + $2)

// Where this item's row has its element of this number.
//: place_in_tile = @slot_of(@row_of(item), (uint)$0 / share) * (share + 1) + (uint)$0 % share

// The first `needed` places of each row take the columns from `left` on. With `skips`, `skipped` columns are left out
// after the first `length`.
//: fill_shares gpu
#if $skips
#pragma unroll 1
for (int side = 0; side < 2; side++)
#endif
{
#if $skips
  const idx start = left + side * skipped;
  const int begin = side * length, end = min(side ? needed : length, cols - start);
#else
  const idx start = left;
  const int begin = 0, end = min(needed, cols - start);
#endif
  const idx i = top + @row_of(item), gap = span;
  for (int place = begin + @member_of(item); place < end && i < rows; place += $W * span) {
    const idx j = start + place;
    const int count = min((end - place + span - 1) >> span_bits, $W);
    $feed
    $E lanes[$W];
    @to_elements($x, lanes);
    $each{if (count > $l) $tile[@place_in_tile(place + $l * span)] = lanes[$l];}
  }
}

// The first `length` places of each row have results. With `hops`, only every `hop`-th column is one.
//: drain_shares gpu
{
#if !$hops
  const idx hop = 1;
#endif
  const idx i = top + @row_of(item), gap = span, end = min(results, (left + length + hop - 1) / hop);
  for (idx j = (left + hop - 1) / hop + @member_of(item); j < end && i < rows; j += $W * span) {
    const int count = min((end - j + span - 1) >> span_bits, (idx)$W);
    const $E lanes[$W] = {$lanes{count > $l ? tile[@place_in_tile((j + $l * span) * hop - left)] : ($E)(1)}};
    const $T collected = @from_elements(lanes);
    $main
  }
}
$use{meet}
