// Scans along rows, for a CPU. A row is cut into `splits` chunks.

//: scan_vector
// Uses: count, inner, j, outer, part, stores
// Declares: own
$R own;
{
  $prefetch
  $feed
  own = @with.scan_elements($x, count);
}
if (stores) {
  const $T collected = @with.finish_chunk(outer, inner.high, @with.merge(part, own));
  $main
}
$fields{own.$f = ($V)(own.$f.s7);}
part = @with.merge(part, own);
j += count;

// Phase 0 scans the first chunk, and goes through the middle ones for their totals. Phase 1 scans all
// but the first.
//: scan_loop cpu
// Uses: chunk, cols, partials, phase, splits
$use{find_band}
const idx split = task + phase, begin = split * chunk, end = min(cols, begin + chunk);
const bool stores = phase == 1 || split == 0;
for (idx i = top; i < bottom; i++) {
  @with.carry outer = @with.no_carry();
  for (idx n = 0; n < phase * split; n++) outer = @with.advance_over(outer, partials0[i * splits + n]);
  @with.carry inner = @with.inner_carry(outer);
  for (idx j = begin; j < end;) {
    $R part = inner.low;
    // A short first vector aligns the stores.
    for (const idx right = min(end, j + 32 * $W - (($origin + j) & ($W - 1))); j < right;) {
#if $cheap
      for (const int count = $W; (($origin + j) & ($W - 1)) == 0 && j <= right - $W;) {
        $use{scan_vector}
      }
      if (j == right) break;
#endif
      const int count = min(right - j, $W - (($origin + j) & ($W - 1)));
      $use{scan_vector}
    }
    inner = @with.advance(inner, part);
  }
  if (phase == 0 && splits > 1) partials0[i * splits + split] = inner.high;
}
$use{drain}
