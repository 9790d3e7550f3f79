#include <algorithm>
#include <filesystem>
#include <utility>

#include "fs/admin/repair/checks.h"
#include "fs/admin/repair/loose_walk.h"
#include "fs/store/catalog/adopted.h"
#include "fs/store/collect/ledger_scan.h"
#include "util/directory.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

constexpr size_t kFilesPerStep = 1024;
// Far above Storj's largest piece. A larger file is only read through.
constexpr uint64_t kLargestHashedBytes = 16 * kMiB;

struct PieceFile {
  std::string leaf;
  uint64_t size = 0;
  Seq seq = 0;
  std::optional<struct stat> unindexed;  // instead of the seq, for one that was adopted
};

class LooseCheck final : public Check {
 public:
  explicit LooseCheck(Audit& audit)
      : audit_(audit),
        catalog_(audit.catalog),
        walk_(audit.layout,
              [&audit](const Error& error) {
                audit.report(DamageKind::kContent, "loose", error.what());
              }),
        buffers_(core_count()) {
    if (audit.mounted) return;
    // The next mount takes these as they are, whatever the index says.
    for (const LeftNote& note : audit.registry.contents.loose.notes.left_by_last_mount()) {
      const Intent intent = note.text.intent;
      if (intent == Intent::kKeep || intent == Intent::kChange || intent == Intent::kLeave) {
        unsettled_.insert(note.file.relative());
      }
    }
  }

  bool step() override {
    if (batch_ && done_ < batch_->entries.size()) {
      check_some();
      return true;
    }
    done_ = 0;
    batch_ = walk_.next();
    if (batch_) return true;
    if (unseen_.empty()) unseen_ = std::exchange(audit_.kept_loose, {}) - seen_;
    find_missing(unseen_.take_front(kFilesPerStep));
    return !unseen_.empty();
  }

 private:
  std::optional<Version> owner_of(const std::string& leaf) {
    const std::string path = batch_->path_of(leaf);
    ReadTransaction finding(catalog_.index);
    const auto name = catalog_.directories.name_at(PiecePath(path));
    finding.end();
    if (!name) return std::nullopt;
    catalog_.warm(*name);
    const ReadTransaction transaction(catalog_.index);
    return catalog_.owner_of(path, Location::in_slot(batch_->slot));
  }

  std::string relative(const std::string& leaf) const {
    return LoosePath{batch_->slot, batch_->path_of(leaf)}.relative();
  }

  // Ask before asking for an owner: a directory's mark goes only once its files have theirs.
  bool may_await_indexing() const {
    if (batch_->slot < kAdoptedSlot) return false;
    const ReadTransaction transaction(catalog_.index);
    return !catalog_.directories.unindexed().empty();
  }

  void check_some() {
    const bool adopting = may_await_indexing();
    VerifyTotals& totals = audit_.outcome.totals;
    std::vector<PieceFile> files;
    std::vector<std::string> strays;
    const uint64_t until_bytes = totals.checked_bytes + Audit::kStepBytes;
    const size_t until_entry = std::min(done_ + kFilesPerStep, batch_->entries.size());
    while (done_ < until_entry && totals.checked_bytes < until_bytes) {
      const DirectoryEntry& entry = batch_->entries[done_++];
      if (entry.type != S_IFREG) continue;
      const auto owner = owner_of(entry.name);
      if (owner && audit_.kept_loose.contains(owner->seq)) {
        seen_.insert(owner->seq);
        totals.checked_bytes += owner->size;
        if (!unsettled_.contains(relative(entry.name))) {
          files.push_back({entry.name, owner->size, owner->seq});
        }
      } else if (!owner && !adopting) {
        strays.push_back(entry.name);
      } else if (const auto status = was_adopted(owner) ? examine(entry.name) : std::nullopt) {
        totals.unindexed += Tally::one(status->st_size);
        totals.checked_bytes += status->st_size;
        files.push_back({entry.name, static_cast<uint64_t>(status->st_size), 0, status});
      }
    }
    check_files(files);
    if (!strays.empty()) find_leaks(strays);
  }

  // Of a file that the index did not have at the start.
  bool was_adopted(const std::optional<Version>& owner) const {
    if (batch_->slot < kAdoptedSlot || batch_->route.empty()) return false;
    const ReadTransaction transaction(catalog_.index);
    return !owner || catalog_.is_kept(owner->seq);
  }

  void check_files(const std::vector<PieceFile>& files) {
    std::vector<std::optional<Suspect>> suspects(files.size());
    // As with packs, the cores take turns at the disk.
    std::mutex disk;
    size_t next = 0;
    parallel_for(files.size(), [&](size_t, size_t worker) {
      std::unique_lock turn(disk);
      const size_t at = next++;
      suspects[at] = check_file(files[at], turn, buffers_[worker]);
    });
    for (size_t at = 0; at < files.size(); ++at) {
      if (suspects[at]) confirm(files[at], *suspects[at]);
    }
  }

  void confirm(const PieceFile& file, Suspect suspect) {
    if (!file.unindexed) return audit_.confirm(suspect);
    const auto owner = owner_of(file.leaf);
    if (!is_untouched(file.leaf, *file.unindexed)) return;
    if (!owner) return audit_.report(suspect.kind, "loose/" + relative(file.leaf), suspect.cause);
    suspect.seq = owner->seq;
    audit_.confirm(suspect);
  }

  std::optional<Suspect> check_file(const PieceFile& piece, std::unique_lock<std::mutex>& turn,
                                    std::string& buffer) const try {
    const File file = batch_->directory->open_below(piece.leaf, O_RDONLY);
    if (const uint64_t found = file.size(); found != piece.size) {
      fail(EBADMSG, "its file loose/{} has {} bytes, not {}", relative(piece.leaf), found,
           piece.size);
    }
    buffer.resize(std::min(piece.size, kLargestHashedBytes));
    for (uint64_t at = 0; at < piece.size; at += buffer.size()) {
      file.read_at(at, buffer);
      posix_fadvise(file.descriptor(), at, buffer.size(), POSIX_FADV_DONTNEED);
    }
    turn.unlock();
    if (piece.size > kLargestHashedBytes) return std::nullopt;
    return check_storj_piece(piece.seq, batch_->path_of(piece.leaf), buffer);
  } catch (const Error& error) {
    return Suspect{piece.seq, DamageKind::kContent, error.what()};
  }

  std::set<std::string> noted_files() const {
    std::set<std::string> targets;
    const std::filesystem::path notes = audit_.layout.notes.proc_path();
    for (const DirectoryEntry& note : audit_.layout.notes.list()) {
      std::error_code cleared_meanwhile;
      targets.insert(std::filesystem::read_symlink(notes / note.name, cleared_meanwhile));
    }
    return targets;
  }

  // One that cannot be examined must not end the check of the others.
  std::optional<struct stat> examine(const std::string& leaf) const try {
    return piecefs::examine(*batch_->directory, leaf);
  } catch (const Error& error) {
    audit_.report(DamageKind::kContent, "loose/" + relative(leaf), error.what());
    return std::nullopt;
  }

  // Whether nothing has linked, unlinked or written it since.
  bool is_untouched(const std::string& leaf, const struct stat& before) const {
    const auto after = examine(leaf);
    return after && before.st_ino == after->st_ino &&
           from_timespec(before.st_ctim) == from_timespec(after->st_ctim);
  }

  // A file has a note until it has an owner, and an owner until it is removed. So one that has
  // neither when asked in that order, and is the same before and after, never will.
  void find_leaks(const std::vector<std::string>& strays) {
    std::map<std::string, struct stat> before;
    for (const std::string& leaf : strays) {
      if (const auto status = examine(leaf)) before[leaf] = *status;
    }
    const std::set<std::string> noted = noted_files();
    for (const auto& [leaf, status] : before) {
      if (noted.contains(relative(leaf)) || owner_of(leaf)) continue;
      if (is_untouched(leaf, status)) {
        audit_.report_leak("loose/" + relative(leaf), status.st_size, "this file", true);
      }
    }
  }

  bool is_unsettled(const LedgerRow& row) const {
    if (unsettled_.empty()) return false;
    const ReadTransaction transaction(catalog_.index);
    if (catalog_.directories.find(row.name.directory) == nullptr) return false;
    const LoosePath file{row.location.place, catalog_.directories.path_of(row.name)};
    return unsettled_.contains(file.relative());
  }

  void find_missing(const SeqSet& seqs) {
    std::vector<Suspect> suspects;
    visit_ledger(catalog_, seqs, [&](const LedgerBlock& block, size_t row) {
      if (is_unsettled(block.row(row))) return;
      suspects.push_back(
          {block.seq(row), DamageKind::kContent,
           fmt::format("its file was not found in loose/{}", block.location(row).place)});
    });
    for (const Suspect& suspect : suspects) audit_.confirm(suspect);
  }

  Audit& audit_;
  Catalog& catalog_;
  LooseWalk walk_;
  std::optional<LooseBatch> batch_;
  size_t done_ = 0;  // of its entries
  SeqSet seen_;
  SeqSet unseen_;  // once the walk has ended
  std::set<std::string> unsettled_;
  std::vector<std::string> buffers_;  // for each core
};

}  // namespace

std::unique_ptr<Check> check_loose_files(Audit& audit) {
  return std::make_unique<LooseCheck>(audit);
}

}  // namespace piecefs
