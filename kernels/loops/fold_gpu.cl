// Reductions and scans of each row, for a GPU.
//
// `gap` items share a row, and a group has `$GROUP / gap` rows. With `down`, neighbouring items take
// different rows, for operands that lie that way in memory. A row is cut into `splits` chunks.
// Phase 0 folds each chunk. Phase 1 merges the partial states of a reduction, or scans each chunk
// from the merge of those before it.

// Merges the partial states of the first `earlier` splits of row `i`.
//: merge_partials
#pragma unroll 4
for (idx n = member; n < earlier; n += gap) {
  $folds{total$n = @with.merge(total$n, partials$n[n * rows + i]);}
}

//: scan_chunk
// Here an item's lanes are neighbours, so that it scans them alone.
$R part = @with.start(), carry = total0;
@with.pile pile;
pile.count = 0;
for (idx base = begin, steps = 1; base < end; base += span * $LANES, steps++) {
  const idx gap = 1, column = base + member * $LANES, j = min(column, end - 1);
  const int count = row < rows ? clamp(end - column, (idx)0, (idx)$LANES) : 0;
  $X values[$LANES];
  {
    $feed
    $unpack
  }
  $R own = @with.start();
#pragma unroll
  for (int lane = 0; lane < $LANES; lane++) {
    if (lane < count) own = @with.add(own, values[lane]);
    values[lane] = own.value;
  }
  const $R before = @with.merge(part, @with.merge_group(&own, shared0, stride, span));
#pragma unroll
  for (int lane = 0; lane < $LANES; lane++) values[lane] = @with.add(carry, @with.add(before, values[lane]).value).value;
  $pack
  $main
  part = @with.merge(part, own);
  if (steps % 16 == 0) {
    @with.push(&pile, part);
    part = @with.start();
    carry = @with.merge(total0, @with.total(&pile, part));
  }
}

//: fold_loop gpu
$folds{__local $R shared$n[$GROUP];}
if (rows == 0) return;
const idx gap = (idx)1 << shift, span = gap, height = $GROUP >> shift, item = get_local_id(0);
const idx member = down ? item / height : item & (gap - 1), stride = down ? height : 1;
const idx split = (uint)get_group_id(0) / (uint)bands, band = (idx)get_group_id(0) - split * bands;
const idx row = band * height + (down ? item & (height - 1) : item >> shift), i = min(row, rows - 1);
const idx begin = split * chunk, end = min(cols, begin + chunk);
$folds{$R total$n = @with.start();}
if (row < rows && phase == 0) {
  $folds{@with.pile pile$n; pile$n.count = 0;}
  $folds{$R part$n;}
  for (idx j = begin + member;;) {
    $folds{part$n = @with.start();}
    for (int steps = 0; steps < 32 && j < end; steps++, j += gap * $LANES) {
      const int count = min((end - j + gap - 1) >> shift, (idx)$LANES);
      $step
    }
    if (j >= end) break;
    $folds{@with.push(&pile$n, part$n);}
  }
  $folds{total$n = @with.total(&pile$n, part$n);}
} else if (row < rows) {
#if $scan
  const idx earlier = split;
#else
  const idx earlier = splits;
#endif
  $use{merge_partials}
}
$folds{@with.merge_group(&total$n, shared$n, stride, span);}
const bool leads = member == 0 && row < rows;
if (leads && phase == 0 && splits > 1) {
  $folds{partials$n[split * rows + i] = total$n;}
}
#if $scan
if (phase == 0) return;
$folds{$use{scan_chunk}}
#else
if (leads && (phase == 1 || splits == 1)) {
  const idx j = row, i = 0;
  const int count = 1;
  $main
}
#endif
