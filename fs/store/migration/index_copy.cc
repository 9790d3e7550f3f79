#include "fs/store/migration/index_copy.h"

#include <algorithm>

#include "fs/store/catalog/adopted.h"
#include "fs/store/catalog/fingerprints.h"
#include "fs/store/catalog/sum_table.h"
#include "fs/store/content/pack_record.h"
#include "fs/store/index/row_block.h"
#include "util/log.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kMostBytesPerCommit = 4 * kMiB;
constexpr uint64_t kBytesPerLedgerRow = 50;
constexpr Duration kProgressInterval = std::chrono::seconds(5);

// A row of the new index, which each of its commits brings up to date.
struct Progress {
  enum class Stage { kSmallTables, kLedger, kBlocks, kDone };

  Journal::Mark source;
  Stage stage = Stage::kSmallTables;
  std::string next_key;      // in the old ledger, and then in the new blocks
  uint64_t ledger_rows = 0;  // that were copied
  uint64_t named_versions = 0;
  uint64_t balance = 0;  // the ledger's fingerprints, less those of the names

  void fields(auto& visit) { visit(source, stage, next_key, ledger_rows, named_versions, balance); }
};

// Empty if the copy is of an older state of the index, or was damaged.
std::optional<std::pair<Progress, Checkpoint>> earlier_progress(const File& directory,
                                                                const Journal::Mark& source) try {
  const Database database(directory);
  Database::Reader reader(database);
  const auto read = [&](Table table) {
    const std::string key = key_in(table);
    const auto sealed = reader.get(key);
    if (!sealed) fail(ENOENT, "nothing was committed");
    return unseal({key, *sealed});
  };
  const auto progress = decode<Progress>(read(Table::kMigration));
  if (encode(progress.source) != encode(source)) return std::nullopt;
  return std::pair(progress, decode<Checkpoint>(read(Table::kCheckpoint)));
} catch (const Error& error) {
  log(Severity::kDebug, error.what());
  return std::nullopt;
}

// A name's row keeps these.
bool is_named(const Format1Index& old, Seq seq, const Location& location) {
  return old.kept.contains(seq) || (location.loose() && old.freeing.contains(seq));
}

class IndexCopy {
 public:
  IndexCopy(const Format1Index& old, const File& directory, Progress progress,
            const Checkpoint& checkpoint, uint64_t commit_bytes)
      : old_(old),
        database_(directory),
        progress_(std::move(progress)),
        checkpoint_(checkpoint),
        commit_bytes_(commit_bytes),
        versions_(old.kept.count() + old.freeing.count()) {}

  void run() {
    using enum Progress::Stage;
    if (progress_.stage == kSmallTables) finish_stage(&IndexCopy::copy_small_tables, kLedger);
    if (progress_.stage == kLedger) finish_stage(&IndexCopy::copy_ledger, kBlocks);
    if (progress_.stage == kBlocks) finish_stage(&IndexCopy::write_blocks, kDone);
  }

 private:
  void finish_stage(void (IndexCopy::*stage)(), Progress::Stage next) {
    (this->*stage)();
    progress_.stage = next;
    commit("");
  }

  void put(const std::string& key, std::string_view value) { stored_[key] = seal(key, value); }

  void commit(std::string_view next_key) {
    progress_.next_key = next_key;
    put(key_in(Table::kMigration), encode(progress_));
    commit_with_checkpoint(database_, batch_of(stored_), checkpoint_);
    stored_.clear();

    const Duration now = system_clock().uptime();
    if (last_report_ && now < *last_report_ + kProgressInterval) return;
    last_report_ = now;
    const uint64_t done = progress_.ledger_rows + progress_.named_versions;
    log(Severity::kInfo,
        fmt::format("migrating the index of {} pieces to format {}: {}% done", versions_,
                    kFormatVersion, 50 * done / std::max<uint64_t>(versions_, 1)));
  }

  void copy_small_tables() {
    for (const char table : {'K', 'T'}) {
      old_.scan(table, "", [&](const Row& row) { put(std::string(row.key), row.value); });
    }
    old_.scan('S', "", [&](const Row& row) {
      // Format 1 does not say what retention a sweep's report promised, so each gets a whole one
      // anew.
      auto sweep = decode<Sweep>(row.value);
      sweep.retention.respite = std::chrono::years(100);
      put(std::string(row.key), encode(sweep));
    });
    DirectoryCounters counters{.count = old_.directories.size()};
    old_.scan('C', "", [&](const Row& row) {
      if (row.key == DirectoryCounters::key()) counters.next_id = decode<DirectoryId>(row.value);
      if (row.key == "C") put("C", encode(decode<Counters>(row.value)));
    });
    put(DirectoryCounters::key(), encode(counters));
    for (const auto& [id, directory] : old_.directories) {
      if (id >= counters.next_id) old_.refuse("a directory's id is still to be given out");
    }
  }

  // The rows of blocks that come before the names.
  std::map<std::string, std::string> sets_and_directories() const {
    std::map<std::string, std::string> rows;
    old_.scan('B', "", [&](const Row& row) {
      rows[key_in(Table::kBitmaps, row.key.substr(1))] = row.value;
    });
    SeqSet unindexed;
    for (const auto& [id, directory] : old_.directories) {
      rows.insert(directory_row(directory));
      if (directory.parent != 0) rows.insert(directory_id_row(directory));
      if (directory.unindexed) unindexed.insert(id);
    }
    rows.merge(StoredSeqSet::rows_of(kUnindexedSet, unindexed));
    SeqSet without_sums;
    scan_ledger("", old_.kept, [&](const LedgerRow& row) {
      if (row.location.loose() && !is_adopted(row.location)) without_sums.insert(row.seq);
    });
    rows.merge(StoredSeqSet::rows_of(kAwaitingSumsSet, without_sums));
    return rows;
  }

  // Visits the rows of `wanted`, and calls `after_block` with the next key.
  void scan_ledger(std::string_view start, const SeqSet& wanted,
                   const std::function<void(LedgerRow)>& visit,
                   const std::function<void(const std::string&)>& after_block = {}) const {
    old_.scan('L', start, [&](const Row& stored) {
      Decoder key(stored.key.substr(1));
      const Seq last = load_sortable(key.take(sizeof(Seq)).data());
      if (wanted.count(last - key.varint(), last) == 0) return;
      Database::prefetch(stored.value);
      const LedgerBlock block(stored.value, 1);
      for (size_t row = 0; row < block.size(); ++row) {
        if (wanted.contains(block.seq(row))) visit(block.row(row));
      }
      if (after_block) after_block(std::string(stored.key) + '\0');
    });
  }

  // No name vouches for the places of deleted records, which are still to be punched out.
  void load_doomed_records() {
    scan_ledger("", old_.freeing, [&](const LedgerRow& row) {
      if (row.location.loose()) return;
      doomed_.emplace_back(row.location.place, record_end(row.location, row.size));
    });
    std::ranges::sort(doomed_);
    for (size_t at = 1; at < doomed_.size(); ++at) {
      if (doomed_[at].first < doomed_[at - 1].second) old_.refuse("two pieces own one record");
    }
  }

  bool overlaps_doomed_record(const LedgerRow& row) const {
    if (row.location.loose()) return false;
    const auto next = std::ranges::upper_bound(doomed_, row.location.place, {}, &Span::second);
    return next != doomed_.end() && next->first < record_end(row.location, row.size);
  }

  void copy_ledger() {
    load_doomed_records();
    SeqSet wanted = old_.kept;
    wanted |= old_.freeing;
    std::vector<LedgerRow> rows;
    const auto put_rows = [&] {
      for (const auto& [key, block] : Ledger::cut_into_blocks(rows)) put(key, block);
      rows.clear();
    };
    const auto take = [&](LedgerRow row) {
      check_row(row);
      if (!rows.empty() && namespace_number(row.seq) != namespace_number(rows.back().seq))
        put_rows();
      rows.push_back(std::move(row));
      ++progress_.ledger_rows;
    };
    uint64_t committed_rows = progress_.ledger_rows;
    scan_ledger(std::string(progress_.next_key), wanted, take, [&](const std::string& next_key) {
      if (progress_.ledger_rows < committed_rows + commit_bytes_ / kBytesPerLedgerRow) return;
      committed_rows = progress_.ledger_rows;
      put_rows();
      commit(next_key);
    });
    put_rows();
    if (progress_.ledger_rows != versions_) old_.refuse("the ledger lacks versions");
  }

  void check_row(const LedgerRow& row) {
    if (!is_named(old_, row.seq, row.location)) return;
    old_.check_name(row);
    if (overlaps_doomed_record(row)) old_.refuse("two pieces own one record");
    progress_.balance += fingerprint(row);
  }

  void write_blocks() {
    const std::string start = progress_.next_key;
    BlockWriter writer(stored_, start);
    const auto add = [&](const Row& row) {
      writer.add(row);
      // This row has just begun a block, and is not counted yet.
      const size_t blocks = stored_.size() / 2;  // a label and a body each
      if (blocks > commit_bytes_ / kLargeValueBytes) commit(writer.start());
    };
    if (!is_in(Table::kNames, start)) {
      for (const auto& [key, value] : sets_and_directories()) {
        if (key >= start) add({key, value});
      }
    }

    const std::string old_start = is_in(Table::kNames, start) ? "N" + start.substr(1) : "";
    old_.scan('N', old_start, [&](const Row& row) {
      Versions versions = decode_versions(row.value);
      std::erase_if(versions,
                    [&](const Version& at) { return !is_named(old_, at.seq, at.location); });
      if (versions.empty()) return;
      const std::string key = key_in(Table::kNames, row.key.substr(1));
      add({key, encode_versions(versions)});
      for (const Version& version : versions) progress_.balance -= fingerprint(key, version);
      progress_.named_versions += versions.size();
    });
    if (progress_.balance != 0) old_.refuse("its names disagree with its ledger");
    writer.finish(kLastBlockEnd);
  }

  using Span = std::pair<uint64_t, uint64_t>;  // of addresses

  const Format1Index& old_;
  Database database_;
  Progress progress_;
  Checkpoint checkpoint_;
  const uint64_t commit_bytes_;
  const uint64_t versions_;
  Changes stored_;
  std::vector<Span> doomed_;
  std::optional<Duration> last_report_;
};

}  // namespace

void copy_index(const Format1Index& old, const Layout& layout, const MemoryPlan& memory) {
  auto earlier = earlier_progress(layout.index.make_directories(kNextIndexDirectory), old.mark);
  if (!earlier) {
    layout.discard_next_index();
    const Checkpoint first{layout.store_id, mark_after_replay({.journal = old.mark})};
    earlier.emplace(Progress{old.mark}, first);
  }
  const File directory = layout.index.make_directories(kNextIndexDirectory);
  IndexCopy(old, directory, earlier->first, earlier->second,
            std::min(kMostBytesPerCommit, memory.waiting_bytes))
      .run();
  directory.open_below(".", O_RDONLY | O_DIRECTORY).sync();
  layout.index.sync();
}

}  // namespace piecefs
