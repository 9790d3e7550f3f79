#include <algorithm>
#include <filesystem>
#include <utility>

#include "fs/admin/repair/checks.h"
#include "fs/admin/repair/loose_walk.h"
#include "fs/admin/repair/name_check.h"
#include "fs/store/catalog/adopted.h"
#include "fs/store/collect/ledger_scan.h"
#include "fs/store/scrub/file_check.h"
#include "util/directory.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

constexpr size_t kFilesPerStep = 1024;

struct PieceFile {
  std::string leaf;
  uint64_t size = 0;
  Seq seq = 0;
  std::optional<struct stat> unindexed;  // instead of the seq, for one that was adopted
  std::optional<Digest> named_hash;      // to compare its content with
};

struct FileOutcome {
  std::optional<Flaw> flaw;
  bool agrees_with_name = false;
};

class LooseCheck final : public Check {
 public:
  explicit LooseCheck(Audit& audit) : audit_(audit), catalog_(audit.catalog) {
    walk_.emplace(audit.layout, [&audit](const Error& error) {
      audit.report(DamageKind::kContent, "loose", error.what());
    });
    if (audit.mounted) return;
    // The next mount takes these as they are, whatever the index says.
    for (const LeftNote& note : audit.registry.contents.loose.notes.left_by_last_mount()) {
      const Intent intent = note.text.intent;
      if (intent != Intent::kDraft && intent != Intent::kStored && intent != Intent::kEarly) {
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
    batch_ = walk_->next();
    if (batch_ && names_are_judged_) keep_only_suspects();
    if (batch_) return true;
    if (!names_are_judged_) {
      judge_names();
      return true;
    }
    if (unseen_.empty()) unseen_ = std::exchange(audit_.kept_loose, {}) - seen_;
    find_missing(unseen_.take_front(kFilesPerStep));
    return !unseen_.empty();
  }

 private:
  // The suspects are known only by checksums, so a second walk finds them.
  void judge_names() {
    audit_.outcome.totals.named_by_hash = names_.judge();
    names_are_judged_ = true;
    if (names_.has_suspects()) walk_.emplace(audit_.layout, [](const Error&) {});
  }

  void keep_only_suspects() {
    std::erase_if(batch_->entries, [&](const DirectoryEntry& entry) {
      return !names_.is_suspect(place(entry.name));
    });
  }

  // Only for an adopted file that no client has written.
  std::optional<Digest> named_hash(const std::string& leaf, const std::optional<Version>& owner) {
    if (batch_->slot < kAdoptedSlot) return std::nullopt;
    if (owner) {
      const ReadTransaction transaction(catalog_.index);
      const SumTable& sums = catalog_.sums;
      if (sums.is_summed(owner->seq) || sums.awaiting().contains(owner->seq)) return std::nullopt;
    }
    return names_.hash_to_try(place(leaf));
  }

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

  LoosePath place(const std::string& leaf) const { return {batch_->slot, batch_->path_of(leaf)}; }
  std::string relative(const std::string& leaf) const { return place(leaf).relative(); }

  // Ask before asking for an owner: a directory's mark goes only once its files have theirs.
  bool may_await_indexing() const {
    if (batch_->slot < kAdoptedSlot) return false;
    const ReadTransaction transaction(catalog_.index);
    return !catalog_.directories.unindexed().empty();
  }

  void check_some() {
    const bool adopting = may_await_indexing();
    VerifyTotals counted_before;
    VerifyTotals& totals = names_are_judged_ ? counted_before : audit_.outcome.totals;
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
          files.push_back({entry.name, owner->size, owner->seq, {}, named_hash(entry.name, owner)});
        }
      } else if (!owner && !adopting) {
        strays.push_back(entry.name);
      } else if (const auto status = was_adopted(owner) ? examine(entry.name) : std::nullopt) {
        totals.unindexed += Tally::one(status->st_size);
        totals.checked_bytes += status->st_size;
        files.push_back({entry.name, static_cast<uint64_t>(status->st_size), 0, status,
                         named_hash(entry.name, owner)});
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
    std::vector<FileOutcome> outcomes(files.size());
    // As with packs, the cores take turns at the disk.
    std::mutex disk;
    size_t next = 0;
    parallel_for(files.size(), [&](size_t, size_t) {
      std::unique_lock turn(disk);
      const size_t at = next++;
      outcomes[at] = inspect(files[at], turn);
    });
    for (size_t at = 0; at < files.size(); ++at) {
      conclude(files[at], outcomes[at]);
    }
  }

  void conclude(const PieceFile& file, const FileOutcome& outcome) {
    if (outcome.flaw) return confirm(file, *outcome.flaw);
    if (!file.named_hash) return;
    if (!names_are_judged_) return names_.count(place(file.leaf), outcome.agrees_with_name);
    if (outcome.agrees_with_name) return;
    confirm(file,
            {file.seq, Flaw::Kind::kContent, "its content does not match the SHA-256 in its name"});
  }

  void confirm(const PieceFile& file, Flaw suspect) {
    if (!file.unindexed) return audit_.confirm(suspect);
    const auto owner = owner_of(file.leaf);
    if (!is_untouched(file.leaf, *file.unindexed)) return;
    if (!owner)
      return audit_.report(kind_of(suspect), "loose/" + relative(file.leaf), suspect.cause);
    suspect.seq = owner->seq;
    audit_.confirm(suspect);
  }

  FileOutcome inspect(const PieceFile& piece, std::unique_lock<std::mutex>& turn) const {
    std::optional<Sha256> digest;
    ExpectedFile expected{.seq = piece.seq,
                          .where = place(piece.leaf),
                          .size = piece.size,
                          .range = {0, piece.size},
                          .checks_storj_piece = true,
                          .digest = piece.named_hash ? &digest.emplace() : nullptr};
    if (!piece.unindexed) expected.sums = catalog_.sums.load(piece.seq, expected.range);
    try {
      const File file = batch_->directory->open_below(piece.leaf, O_RDONLY);
      auto flaw = check_file(file, expected, [&] { turn.unlock(); });
      return {std::move(flaw), digest && digest->finish() == piece.named_hash};
    } catch (const Error& error) {
      return {Flaw::of(piece.seq, error)};
    }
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
    std::vector<Flaw> suspects;
    visit_ledger(catalog_, seqs, [&](const LedgerBlock& block, size_t row) {
      if (is_unsettled(block.row(row))) return;
      suspects.push_back(
          {block.seq(row), Flaw::Kind::kContent,
           fmt::format("its file was not found in loose/{}", block.location(row).place)});
    });
    for (const Flaw& suspect : suspects) audit_.confirm(suspect);
  }

  Audit& audit_;
  Catalog& catalog_;
  std::optional<LooseWalk> walk_;
  std::optional<LooseBatch> batch_;
  size_t done_ = 0;  // of its entries
  SeqSet seen_;
  SeqSet unseen_;  // once the walk has ended
  std::set<std::string> unsettled_;
  NameCheck names_;
  bool names_are_judged_ = false;
};

}  // namespace

std::unique_ptr<Check> check_loose_files(Audit& audit) {
  return std::make_unique<LooseCheck>(audit);
}

}  // namespace piecefs
