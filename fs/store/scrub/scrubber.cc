#include "fs/store/scrub/scrubber.h"

#include <algorithm>

#include "fs/store/catalog/adopted.h"
#include "fs/store/codec.h"
#include "fs/store/scrub/file_check.h"
#include "fs/store/scrub/stored_rows.h"

namespace piecefs {
namespace {

// So a burst leaves the disk to clients three quarters of the time.
constexpr int kRestPerWork = 3;
constexpr Duration kSavedEvery = std::chrono::minutes(1);
// A timer stands still while the machine sleeps.
constexpr Duration kLongestNap = std::chrono::minutes(10);
constexpr size_t kVersionsPerLoad = 4096;
constexpr size_t kRecordsPerStep = 2048;
constexpr uint64_t kRecordBytesPerStep = 8 * kMiB;

// The next few live or trashed versions, from `first` on.
SeqSet kept_from(Catalog& catalog, Seq first) {
  const ReadTransaction transaction(catalog.index);
  SeqSet found;
  if (catalog.is_kept(first)) found.insert(first);
  Seq seq = first;
  for (size_t count = 0; count < kVersionsPerLoad; ++count) {
    seq = std::min(catalog.live().first_after(seq).value_or(UINT64_MAX),
                   catalog.sweeps.trashed().first_after(seq).value_or(UINT64_MAX));
    if (seq == UINT64_MAX) break;
    found.insert(seq);
  }
  return found;
}

}  // namespace

Scrubber::Scrubber(Registry& registry, const Layout& layout, Health& health, Duration interval)
    : registry_(registry),
      catalog_(registry.catalog),
      layout_(layout),
      interval_(interval),
      state_(load_state(catalog_.index)),
      pace_(interval, catalog_.clock, state_.pace),
      saved_at_(catalog_.clock.uptime()) {
  {
    const ReadTransaction transaction(catalog_.index);
    publish_status();
  }
  if (interval == Duration()) return;
  worker_.start([this, &health] {
    if (health.stopped()) return;
    worker_.schedule(kLongestNap);  // should the step fail
    worker_.schedule(step());
  });
  worker_.schedule();
}

Scrubber::State Scrubber::load_state(Index& index) {
  const ReadTransaction transaction(index);
  const auto row = index.get(key_in(Table::kScrub));
  if (!row) return {};
  State state{.round = {.next_key = std::nullopt}};
  Decoder{*row}(state);
  return state;
}

void Scrubber::save_for_next_mount() {
  const std::lock_guard lock(mutex_);
  if (interval_ == Duration()) return;
  // The time of a short mount is not worth a write.
  if (pace_.in_burst() || catalog_.clock.uptime() - saved_at_ >= kLongestNap) save();
}

Duration Scrubber::step() {
  const std::lock_guard lock(mutex_);
  if (interval_ == Duration()) return kLongestNap;
  // The index lacks pieces until then, and the disk has enough to do.
  if (is_adopting()) return std::min(interval_, kSavedEvery);
  if (const Duration wait = pace_.wait(); wait > Duration()) return wait;
  const Duration began = catalog_.clock.uptime();
  read_some();
  const Duration ended = catalog_.clock.uptime();
  if (!pace_.in_burst()) rows_ = {};
  if (!pace_.in_burst() || ended - saved_at_ >= kSavedEvery) save();
  const ReadTransaction transaction(catalog_.index);
  publish_status();
  return (ended - began) * kRestPerWork;
}

bool Scrubber::is_adopting() {
  const ReadTransaction transaction(catalog_.index);
  return !catalog_.directories.unindexed().empty();
}

void Scrubber::read_some() {
  Round& round = state_.round;
  if (round.next_key) {
    round.next_key = check_index_blocks(catalog_.index, *round.next_key);
  } else if (!rows_.empty()) {
    const size_t rows_before = rows_.size();
    const uint64_t bytes = rows_.front().location.loose() ? check_loose_file() : check_records();
    const double share = std::min(share_of(bytes, rows_before - rows_.size()), 1 - round.share);
    round.share += share;
    pace_.pay(share, bytes);
  } else if (!load_rows()) {
    finish_round();
  }
}

bool Scrubber::load_rows() {
  Round& round = state_.round;
  const SeqSet next = kept_from(catalog_, round.next_seq);
  if (next.empty()) return false;
  std::ranges::move(first_ledger_rows(catalog_, next), std::back_inserter(rows_));
  if (!rows_.empty() && rows_.front().seq != round.next_seq) round.next_byte = 0;
  return true;
}

uint64_t Scrubber::check_records() {
  const uint64_t number = rows_.front().location.place / kPackBlocks;
  std::vector<ExpectedRecord> records;
  uint64_t bytes = 0;
  for (const LedgerRow& row : rows_) {
    if (row.location.loose() || row.location.place / kPackBlocks != number) break;
    if (records.size() >= kRecordsPerStep || bytes >= kRecordBytesPerStep) break;
    records.push_back(ExpectedRecord::of(catalog_, row));
    bytes += row.size;
  }
  std::ranges::sort(records, {}, &ExpectedRecord::address);
  std::vector<Flaw> flaws;
  try {
    const PackFile pack(layout_, number);
    pack.forbid_reading_ahead();
    RecordCheck check(registry_.contents.packs, false);
    for (RecordSpan rest = records; !rest.empty();) {
      std::ranges::move(check.check(pack, take_span(rest)), std::back_inserter(flaws));
    }
  } catch (const Error& error) {
    if (Contents::is_exhaustion(error.code())) throw;
    for (const auto& record : records) {
      flaws.push_back(Flaw::of(record.seq, error));
    }
  }
  if (!report(flaws)) return 0;
  take_rows(records.size());
  return bytes;
}

// One part of the sums at a time, and any holes before it.
uint64_t Scrubber::check_loose_file() {
  const LedgerRow& row = rows_.front();
  const uint64_t start = state_.round.next_byte;
  ExpectedFile expected{.seq = row.seq,
                        .where = {row.location.place, path_or_empty(catalog_, row.name)},
                        .size = row.size,
                        .range = {start, row.size}};
  std::optional<Flaw> flaw;
  try {
    const File file = registry_.contents.loose.open_stored(expected.where);
    if (const auto data = file.next_data(start)) {
      expected.range.end = std::min(row.size, (data->start / kPartBytes + 1) * kPartBytes);
    }
    expected.sums = catalog_.sums.load(row.seq, expected.range);
    // Its header is all that vouches for an adopted piece.
    expected.checks_storj_piece = !expected.sums && is_adopted(row.location);
    flaw = check_file(file, expected);
  } catch (const Error& error) {
    if (Contents::is_exhaustion(error.code())) throw;
    flaw = Flaw::of(row.seq, error);
  }
  if (flaw && !report({*flaw})) return 0;
  const uint64_t end = flaw ? row.size : expected.range.end;
  state_.round.next_seq = row.seq;
  state_.round.next_byte = end;
  if (end == row.size) take_rows(1);
  return end - start;
}

void Scrubber::take_rows(size_t count) {
  state_.round.next_seq = rows_[count - 1].seq + 1;
  state_.round.next_byte = 0;
  rows_.erase(rows_.begin(), rows_.begin() + count);
}

bool Scrubber::report(std::vector<Flaw> flaws) {
  {
    const ReadTransaction transaction(catalog_.index);
    std::erase_if(flaws, [&](const Flaw& at) IN_TRANSACTION { return !catalog_.is_kept(at.seq); });
  }
  if (!flaws.empty()) registry_.contents.stop_if_disk_is_gone(flaws.front().cause);
  uint64_t damaged = 0;
  for (const Flaw& flaw : flaws) {
    if (worker_.stopping()) return false;
    const LedgerRow& row = *std::ranges::find(rows_, flaw.seq, &LedgerRow::seq);
    if (report_flaw(registry_, row, flaw)) ++damaged;
  }
  state_.round.damaged += damaged;
  return true;
}

// A piece counts as at least a block, so that a store of empty ones has shares too.
double Scrubber::share_of(uint64_t bytes, uint64_t pieces) {
  const ReadTransaction transaction(catalog_.index);
  Tally all;
  for (const auto& [name, record] : catalog_.namespaces()) all += record.live;
  for (const auto& [number, sweep] : catalog_.sweeps.all()) all += sweep.in_trash;
  return static_cast<double>(bytes + pieces * kBlockBytes) /
         static_cast<double>(std::max(all.bytes + all.pieces * kBlockBytes, kBlockBytes));
}

void Scrubber::finish_round() {
  pace_.pay(1 - state_.round.share, 0);
  pace_.end_burst();
  state_.last_finished = catalog_.clock.now();
  state_.last_damaged = state_.round.damaged;
  state_.round = {};
}

void Scrubber::publish_status() {
  status_ = {.share = state_.round.share,
             .damaged_pieces = state_.round.damaged,
             .last_damaged_pieces = state_.last_damaged};
  if (state_.last_finished != Time()) status_.last_finished = state_.last_finished;
}

void Scrubber::save() {
  state_.pace = pace_.saved();
  saved_at_ = catalog_.clock.uptime();
  const WriteTransaction transaction(catalog_.index);
  catalog_.index.put(key_in(Table::kScrub), encode(state_));
}

}  // namespace piecefs
