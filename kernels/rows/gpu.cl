// Rows that a GPU reduces or scans, and then uses again.
//
// A team of `gap` items holds a row in registers, and a group has one team or several. A fold is merged
// within the team. A scan changes hands in the tile, so that each member has `$SHARE` neighbours. With
// four members, and rows of ten:
//
//   column      0 1 2 3 4 5 6 7 8 9
//   held by     0 1 2 3 0 1 2 3 0 1
//   scanned by  0 0 0 1 1 1 2 2 2 3
//
// A team's members are `$STRIDE` items apart. That is 1, unless the rows lie side by side in memory. Then,
// with `down`, the teams do too.

//: row_memory nvidia
// Declares: shared
#if $by_items
__local $R shared$m[$GROUP];
#else
__local $R shared$m[32];
#endif

//: row_memory
// Declares: shared
__local $R shared$m[$GROUP];

// Every one of `span` neighbours gets the merge of all their states. Only a product of complex numbers has
// bits that depend on which of two states comes first.
//: merge_warp
INLINE $R $self($R own, int member, int span) {
#pragma unroll
  for (int apart = 1; apart < 32; apart *= 2) {
    if (apart >= span) break;
    const $R other = @with.exchange(own, apart);
#if $complex
    own = @with.merge(member & apart ? other : own, member & apart ? own : other);
#else
    own = @with.merge(own, other);
#endif
  }
  return own;
}

// The same for a team, whose span is a power of two or a multiple of 32.
//: merge_team nvidia
INLINE $R $self($R own, __local $R *shared, int member, int span) {
  own = @with.merge_warp(own, member, span);
  if (span <= 32) return own;
  const int warps = span / 32, slots = 1 << (32 - clz(warps - 1)), slot = member & (slots - 1);
  shared += ((int)get_local_id(0) - member) / 32;
  if (member % 32 == 0) shared[member / 32] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  return @with.merge_warp(slot < warps ? shared[slot] : @with.start(), member, slots);
}

//: merge_team
INLINE $R $self($R own, __local $R *shared, int member, int span) {
  @with.merge_group(&own, @with.first_bracket(own), shared, member, 1, span);
  return own;
}

//: row_fold
// Uses: gap, member, shared
// Declares: total
$R total$n = @with.start();
$accumulate
#if $down
@with.merge_group(&total$n, @with.first_bracket(total$n), shared$m, member, $STRIDE, gap);
#else
total$n = @with.merge_team(total$n, shared$m, member, gap);
#endif

// As in `scan/gpu.cl`, a member adds up its share, learns what comes before it, and goes over it again.
//: scan_share
// Uses: cols, gap, in_tile, is_live, member, shared
// Declares: before, held, own_total, running, share, team_total
__local $X *share = in_tile + member * $SHARE;
const int held = is_live ? cols - member * $SHARE : 0;
$R own_total = @with.start(), running = own_total;
#pragma unroll
for (int n = 0; n < $SHARE; n++) {
  if (n < held) own_total = @with.add(own_total, share[n]);
}
$R team_total = own_total;
const @with.bracket before = @with.merge_group(&team_total, @with.first_bracket(own_total), shared$m, member, $STRIDE, gap);
#pragma unroll
for (int n = 0; n < $SHARE; n++) {
  if (n < held) {
    running = @with.add(running, share[n]);
    share[n] = @with.finish_bracket(before, running, own_total);
  }
}

// Takes this item's lanes of a row that lies at `in_tile`. The barrier frees the tile for its next use.
//: read_tile
// Uses: count, gap, in_tile, member, values
#pragma unroll
for (int lane = 0; lane < $W; lane++) values[lane] = lane < count ? in_tile[member + lane * gap] : @one.from_real(1);
barrier(CLK_LOCAL_MEM_FENCE);

//: row_scan
// Uses: gap, member, team, tile
// Declares: result, v
$T result$n;
{
  __local $X *in_tile = (__local $X *)tile + team * (gap * $SHARE | $SPARE);
  $X values[$W];
  @to_array($x, values);
#pragma unroll
  for (int lane = 0; lane < $LANES; lane++) in_tile[member + lane * gap] = values[lane];
  barrier(CLK_LOCAL_MEM_FENCE);
  $scan
  barrier(CLK_LOCAL_MEM_FENCE);
  $use{read_tile}
  result$n = @from_array(values);
}
const $T v$n = result$n;

// A feed has longer rows, and hands them on through the tile. The first barrier ends the reads of any before.
//: to_row
// Uses: gap, member, team, tile
barrier(CLK_LOCAL_MEM_FENCE);
{
  $E elements[$W];
  @to_elements($x, elements);
#pragma unroll
  for (int lane = 0; lane < $LANES; lane++) ((__local $E *)tile)[team * gap * $SHARE + member + lane * gap] = elements[lane];
}
barrier(CLK_LOCAL_MEM_FENCE);

//: from_row
// Uses: count, gap, j, team, tile
// Declares: v
const $T v$n = @local.load((__local const $E *)tile + (team * gap * $SHARE + $start.s0 + j), gap, count);

//: row_feed
// Uses: gap, is_live, member
{
  const idx cols = $COLS;
  const int count = is_live ? min((uint)(cols - member + gap - 1) / (uint)gap, (uint)$LANES) : 0;
  const idx j = count ? member : 0;
  $feed
}

// A block of random values lies 256 apart, which is seldom in one item's lanes. So the group makes each
// block that its rows touch once, and leaves the values in the tile. `at` counts from its first element.
//: shared_draw
// Uses: cols, i, item, j, rows, team, teams, tile, top
// Declares: result, v
$T result$n;
{
  const ulong first = $position.s0 - ((long)(i - top) * cols + j);
  const int len = min(rows - top, teams) * cols, run = 256 << @SHARE_BITS, skipped = first % run;
  const ulong first_block = first / run * 256;
  __local $X *drawn = (__local $X *)tile;
#pragma unroll 1
  for (int block = item; block / 256 * run < skipped + len; block += $GROUP) {
    const $S4 four = @one.with.block_values(first_block + block, $stream.s0, $seed.s0);
    const $S all[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int n = 0; n < 1 << @SHARE_BITS; n++) {
      const uint at = block / 256 * run + block % 256 + 256 * n - skipped;
      if (at < len) drawn[at] = all[n];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  __local const $X *in_tile = drawn + team * cols;
  $X values[$W];
  $use{read_tile}
  result$n = @from_array(values);
}
const $T v$n = result$n;

//: end_column_fold
// Uses: columns, gap, lanes
#pragma unroll
for (int lane = 0; lane < $LANES; lane++) {
  if (lane < lanes) @store(@with.finish(columns$n[lane], $divisor), $element + lane * gap, 1, 1, 0);
}

// With `columns`, a team takes several rows in `turns`, and also folds each of their columns.
//
// A team that is `fitted` has its span compiled in. If it is fitted to the main body, then all but two of
// its lanes are `filled`, which spares them their tests.
//: registers_loop
// Uses: cols, rows, shift, turns
$declarations
#if $tiled
__local uint4 tile[$WORDS];
#endif
if (rows == 0) return;
const int item = get_local_id(0);
#if $fitted
const idx gap = $SPAN, teams = $GROUP / $SPAN;
#if $down
const idx team = (uint)item % $STRIDE, member = (uint)item / $STRIDE;
#else
const idx team = (uint)item / $SPAN, member = (uint)item % $SPAN;
#endif
#else
const idx gap = (idx)1 << shift, teams = $GROUP >> shift, team = item >> shift, member = item & (gap - 1);
#endif
#if $filled
const int lanes = member + ($LANES - 1) * gap < cols ? $LANES : member + ($LANES - 2) * gap < cols ? $LANES - 1 : $LANES - 2;
#else
#if $fitted
const int lanes = min((uint)(cols - member + gap - 1) / (uint)gap, (uint)$LANES);
#else
const int lanes = (cols - member + gap - 1) >> shift;
#endif
#endif
#if $columns
$begin
for (idx top = (idx)$GROUPID * turns * teams; top < min(rows, ((idx)$GROUPID + 1) * turns * teams); top += teams)
#else
const idx top = (idx)$GROUPID * teams;
#endif
{
#if $leaves
  if (team >= rows - top) return;
  const bool is_live = true;
#else
  // Idle teams stay, for the barriers.
  const bool is_live = teams == 1 || team < rows - top;
#endif
  const int count = is_live ? lanes : 0;
  const idx i = is_live ? top + team : 0, j = count ? member : 0;
  $feeds
  $main
#if $waits
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
#if $columns
const idx i = (idx)$GROUPID * teams + team, j = member;
$end
#endif

// A row that is too long for registers has a group to itself, and stays in the cache between passes.
//: row_pass gpu
// Uses: cols, gap, member, shared
// Declares: total
$R total$n = @with.start();
for (idx j = member; j < cols; j += $GROUP * $W) {
  const int count = min((uint)(cols - j + $GROUP - 1) / $GROUP, (uint)$W);
  $accumulate
}
$use{rejoin}
total$n = @with.merge_team(total$n, shared$m, member, gap);

//: passes_loop gpu
// Uses: cols, rows
$stashes
if (rows == 0) return;
const idx gap = $GROUP, member = get_local_id(0), i = $GROUPID, j = member;
const int count = $W;
$passes
#if $stores
for (idx j = member; j < cols; j += $GROUP * $W) {
  const int count = min((uint)(cols - j + $GROUP - 1) / $GROUP, (uint)$W);
  $main
}
#endif
$use{rejoin}
