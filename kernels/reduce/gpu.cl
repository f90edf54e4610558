// Reductions along rows, for a GPU.

// Merges each node that this split closes, and leaves the highest on the board. It closes one for each
// trailing zero of its `digits`. They count from the end, so that the last split has the root.
//: climb
idx digits = splits - 1 - split;
int level = phase;
for (;; level++, digits >>= bits) {
  if (level > 0) {
#if $extended
    const int own = 1;
#else
    const int own = 0;
#endif
    const int below = (level - 1) * bits, children = is_live ? min((split >> below) + 1, (idx)1 << bits) : 0;
    if (rank >= own) {
      $folds{total$n = @with.start();}
    }
#pragma unroll 1
    for (int child = own + rank; child < children; child += team) {
      __global volatile ulong *entry = board + ((split - ((idx)child << below)) * results + result);
      $folds{total$n = @with.merge(total$n, @with.await(&entry, splits * results, epoch));}
    }
  }
  $folds{total$n = @with.fold_group(total$n, shared$n, rank, team_stride, team);}
#if $extended
  if (level == levels || digits & ((1 << bits) - 1)) break;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  break;
#endif
}
if (is_live && rank == 0 && level < levels) {
  __global volatile ulong *entry = board + (split * results + result);
  $folds{@with.publish(&entry, splits * results, epoch, total$n);}
}
$use{rejoin}

// A chain is 32 elements for each item, and a group has at most 32 chains, which keeps every chain of
// additions short. With `whole`, all rows have one result, and the chains cover `all_bands` of them.
//: reduce_loop gpu
$folds{__local $R shared$n[$GROUP];}
$use{find_place}
#if $wordwise
const idx gap = 1;
#else
const idx gap = span;
#endif
// The elements of a row that fall to this item.
const idx share = member < span ? each + clamp(extra - member * $NEIGHBOURS, (idx)0, (idx)$NEIGHBOURS) : 0;
$folds{$R total$n = @with.start();}
// Chains go from the end, so that a pass that follows finds the beginning in the cache.
const idx last = chains - 1 - split;
for (idx chain = phase ? -1 : last; chain >= 0; chain -= splits) {
#if $joins_rows
  const idx block = chain / all_bands, i = (chain - block * all_bands) * height + place;
#else
  const idx i = row, block = chain;
#endif
  const idx stop = i < rows ? min(share, 32 * block + 32) : 0;
  $folds{$R part$n = @with.start();}
  idx k = 32 * block;
#if $cheap
#pragma unroll 1
  for (const int count = $LANES; k + $LANES <= min(stop, each); k += $LANES) {
    const idx j = member * $NEIGHBOURS + k * span;
    $step
  }
#endif
#pragma unroll 1
  for (; k < stop; k += $LANES) {
    const idx j = member * $NEIGHBOURS + k * span;
    const int count = min(stop - k, (idx)$LANES);
    $step
  }
  if (chain != last) {
    $folds{part$n = @with.merge(total$n, part$n);}
  }
  $folds{total$n = part$n;}
}
#if $joins_rows
const int rank = item, team = $GROUP, team_stride = 1;
const idx result = 0, results = 1;
const bool is_live = true;
#else
const int rank = member, team = span, team_stride = stride;
const idx result = row, results = rows;
const bool is_live = member < span && row < rows;
#endif
$use{climb}
if (is_live && rank == 0 && level == levels) {
  const idx i = 0, j = result;
  const int count = 1;
  $main
}
$use{rejoin}
