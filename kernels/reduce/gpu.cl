// Reductions along rows, for a GPU. `shared/gpu.cl` explains teams, splits and the tree.
//
// A team takes its row in rounds, in which each member has the next element, or `$NEIGHBOURS` of them.
// A member adds 32 elements in one chain, and at most 32 chains into its total, which keeps rounding
// errors small. The splits take the chains in turn. With three members and two splits:
//
//   column  0 1 2 3 4 5 ... 95 | 96 97 98 ... 191 | 192 ...
//   member  0 1 2 0 1 2 ...  2 |  0  1  2 ...   2 |   0 ...
//   chain          0           |        1         |    2
//   split          0           |        1         |    0

// Merges the totals of the `mergers` items that have one result, and then each node that this split
// closes. It leaves the highest on the board. A split closes one node for each trailing zero of its
// `digits`, which count from the end so that the last split has the root.
//: climb
// Uses: bits, board, epoch, is_live, levels, merger, merger_stride, mergers, phase, result, results, shared
// Uses: split, splits, total
// Declares: digits, level
idx digits = splits - 1 - split;
int level = phase;
for (;; level++, digits >>= bits) {
  if (level > 0) {
    // The node's last child is this split's own. In a single launch, the first merger still holds it.
#if $extended
    const int held = 1;
#else
    const int held = 0;
#endif
    // A child covers `1 << child_bits` splits.
    const int child_bits = (level - 1) * bits;
    const int children = is_live ? min((split >> child_bits) + 1, (idx)1 << bits) : 0;
    if (merger >= held) {
      $folds{total$n = @with.start();}
    }
#pragma unroll 1
    for (int child = held + merger; child < children; child += mergers) {
      const idx owner = split - ((idx)child << child_bits);
      __global volatile ulong *entry = board + (owner * results + result);
      $folds{total$n = @with.merge(total$n, @with.await(&entry, splits * results, epoch));}
    }
  }
  $folds{total$n = @with.fold_group(total$n, shared$n, merger, merger_stride, mergers);}
#if $extended
  if (level == levels || digits & ((1 << bits) - 1)) break;
  barrier(CLK_LOCAL_MEM_FENCE);
#else
  break;
#endif
}
if (is_live && merger == 0 && level < levels) {
  __global volatile ulong *entry = board + (split * results + result);
  $folds{@with.publish(&entry, splits * results, epoch, total$n);}
}
$use{rejoin}

// Each member has `each` elements of the complete rounds, and the last round has `extra` in all. With
// `joins_rows`, all rows have one result, and the `chains` cover `all_bands` of them.
//: reduce_loop gpu
// Uses: all_bands, chains, each, extra, levels, phase, rows, splits
$folds{__local $R shared$n[$GROUP];}
$use{find_place}
#if $wordwise
const idx gap = 1;
#else
const idx gap = span;
#endif
const idx share = member < span ? each + clamp(extra - member * $NEIGHBOURS, (idx)0, (idx)$NEIGHBOURS) : 0;
$folds{$R total$n = @with.start();}
// Chains go from the end, so that a pass that follows finds the beginning in the cache. Only phase 0 has any.
const idx last = chains - 1 - split;
for (idx chain = phase ? -1 : last; chain >= 0; chain -= splits) {
#if $joins_rows
  const idx chain_in_row = chain / all_bands, i = (chain - chain_in_row * all_bands) * height + row_in_band;
#else
  const idx i = row, chain_in_row = chain;
#endif
  // `k` counts this member's own elements of the row.
  const idx stop = i < rows ? min(share, 32 * chain_in_row + 32) : 0;
  $folds{$R part$n = @with.start();}
  idx k = 32 * chain_in_row;
#if $cheap
#pragma unroll 1
  for (const int count = $LANES; k + $LANES <= min(stop, each); k += $LANES) {
    const idx j = member * $NEIGHBOURS + k * span;
    $accumulate
  }
#endif
#pragma unroll 1
  for (; k < stop; k += $LANES) {
    const idx j = member * $NEIGHBOURS + k * span;
    const int count = min(stop - k, (idx)$LANES);
    $accumulate
  }
  if (chain != last) {
    $folds{part$n = @with.merge(total$n, part$n);}
  }
  $folds{total$n = part$n;}
}
#if $joins_rows
const int merger = item, mergers = $GROUP, merger_stride = 1;
const idx result = 0, results = 1;
const bool is_live = true;
#else
const int merger = member, mergers = span, merger_stride = stride;
const idx result = row, results = rows;
const bool is_live = member < span && row < rows;
#endif
$use{climb}
if (is_live && merger == 0 && level == levels) {
  const idx i = 0, j = result;
  const int count = 1;
  $main
}
$use{rejoin}

// Each lane folds a column, whose own operands are `$held` in registers. A team of `span` items has the same
// columns, and its members take the rows in turn, in chains of 32.
//: pairs_loop
// Uses: cols, rows, shift
$folds{__local $R shared$n[$GROUP];}
if (rows == 0) return;
const int item = get_local_id(0), span = 1 << shift, member = item & (span - 1);
const idx gap = $GROUP >> shift, first = (idx)$GROUPID * gap * $W + (item >> shift), j = min(first, cols - 1);
const int count = first < cols ? min((uint)(cols - first + gap - 1) / (uint)gap, (uint)$W) : 0;
$folds{$R total$n = @with.start();}
{
  $held
  for (idx top = member; top < rows && count > 0; top += 32 * span) {
    const idx bottom = min(rows, top + 32 * span);
    $folds{$R part$n = @with.start();}
#pragma unroll 2
    for (idx i = top; i < bottom; i += span) {
      $accumulate
    }
    $folds{total$n = @with.merge(total$n, part$n);}
  }
}
$use{rejoin}
$folds{total$n = @with.fold_group(total$n, shared$n, member, 1, span);}
if (member == 0 && count > 0) {
  const idx i = 0;
  $main
}
$use{rejoin}
