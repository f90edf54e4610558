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
  $R own = @with.start(), running[$LANES];
#pragma unroll
  for (int lane = 0; lane < $LANES; lane++) {
    if (lane < count) own = @with.add(own, values[lane]);
    running[lane] = own;
  }
  const $R before = @with.merge(part, @with.merge_group(&own, shared0, stride, span));
#pragma unroll
  for (int lane = 0; lane < $LANES; lane++) values[lane] = @with.finish(@with.merge(carry, @with.merge(before, running[lane])), 1);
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
const idx member = down ? item >> ($GROUPBITS - shift) : item & (gap - 1), stride = down ? height : 1;
// Phase 0 runs from the end, so that a pass that follows it finds the beginning in the cache.
const idx group = phase ? get_group_id(0) : get_num_groups(0) - 1 - get_group_id(0);
const idx split = (uint)group / (uint)bands, band = group - split * bands;
const idx row = band * height + (down ? item & (height - 1) : item >> shift), i = min(row, rows - 1);
const idx begin = split * chunk, end = min(cols, begin + chunk);
$folds{$R total$n = @with.start();}
if (row < rows && phase == 0) {
  $folds{@with.pile pile$n; pile$n.count = 0;}
  $folds{$R part$n, middle$n = @with.start();}
  // Three levels keep every chain of additions short, and merges, which may be dear, rare.
  for (idx j = begin + member, runs = 1; j < end; runs++) {
    $folds{part$n = @with.start();}
    const idx stop = min(end, j + 32 * gap);
#if $unrolls
#pragma unroll 1
    for (const int count = $LANES; j + ($LANES - 1) * gap < stop; j += gap * $LANES) {
      $step
    }
#endif
#pragma unroll 1
    for (; j < stop; j += gap * $FEWER) {
      const int count = min((stop - j + gap - 1) >> shift, (idx)$FEWER);
      $short
    }
    $folds{middle$n = @with.merge(middle$n, part$n);}
    if (runs % 16 == 0) {
      $folds{@with.push(&pile$n, middle$n); middle$n = @with.start();}
    }
  }
  $folds{total$n = @with.total(&pile$n, middle$n);}
} else if (row < rows) {
#if $scan
  const idx earlier = split;
#else
  const idx earlier = splits;
#endif
  $use{merge_partials}
}
#if $scan
$folds{@with.merge_group(&total$n, shared$n, stride, span);}
#else
$folds{total$n = @with.fold_group(total$n, shared$n, stride, span);}
#endif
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

// For many short folds: each lane folds a column of its own.
//: fold_across_loop gpu
const idx gap = $GROUP, j = (idx)get_group_id(0) * (gap * $W) + (idx)get_local_id(0);
if (j >= cols) return;
const int count = min((cols - j + gap - 1) / gap, (idx)$W);
$folds{$R part$n = @with.start();}
#pragma unroll 4
for (idx i = 0; i < rows; i++) {
  {
    $step
  }
#if $scan
  $folds{const $T collected = @with.finish(part0, 1);}
  $main
#endif
}
#if $scan
#else
const idx i = 0;
$folds{const $R total$n = part$n;}
$main
#endif
