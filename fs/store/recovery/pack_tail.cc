#include "fs/store/recovery/pack_tail.h"

#include "fs/store/collect/ledger_scan.h"
#include "fs/store/content/pack_walk.h"

namespace piecefs {
namespace {

class TailSurvey {
 public:
  explicit TailSurvey(const OpeningStore& store)
      : store_(store), catalog_(store.catalog), tail_(catalog_.counters.pack_tail) {}

  PackTail run() {
    found_.end = tail_;
    for (const uint64_t number : list_packs(store_.layout)) {
      if (number < tail_ / kPackBlocks) continue;
      PackWalk walk(store_.layout, number, tail_);
      found_.end = std::max(found_.end, walk.pack().end());
      if (!tail_is_wrong_) survey(walk);
    }
    if (tail_is_wrong_ || ledger_reaches_past_tail()) {
      store_.contents.report(
          {.description = "the index was damaged: it had the packs end before their last pieces"});
      return {.end = found_.end};
    }
    for (const PackFile::Run& run : torn_) {
      store_.contents.tolerating("(torn uploads)", [&] {
        store_.contents.packs.punch(run.address, run.end - run.address);
      });
    }
    return std::move(found_);
  }

 private:
  void survey(PackWalk& walk) {
    const PackFile& pack = walk.pack();
    // Another store's pack has no header that passes here, and no crash explains it.
    bool is_ours = pack.start() <= tail_;
    std::vector<PackFile::Run> torn;
    while (const auto item = walk.next()) {
      if (item->kind == PackItem::Kind::kRecord) {
        is_ours = has_record_ = true;
        found_.end = std::max(found_.end, item->end());
        if (is_owned(*item)) {
          tail_is_wrong_ = true;
          return;
        }
      }
      if (item->kind == PackItem::Kind::kDebris && !has_record_) starts_with_debris_ = true;
      or_leave_for_rebuild(store_, pack.describe(item->address), [&] {
        if (!keep_if_whole(*item)) extend(torn, *item);
      });
    }
    if (is_ours) {
      torn_.insert(torn_.end(), torn.begin(), torn.end());
    } else if (!torn.empty()) {
      store_.contents.report({.description = fmt::format("{} holds no record of this store",
                                                         pack.describe(pack.start()))});
    }
  }

  bool is_owned(const PackItem& record) {
    const ReadTransaction transaction(store_.index);
    return catalog_.owner_of(record.header.path, record.version().location).has_value();
  }

  bool keep_if_whole(const PackItem& item) {
    if (item.kind == PackItem::Kind::kUnreadable) fail(EIO, "it cannot be read");
    if (item.kind != PackItem::Kind::kRecord) return false;
    const Version version = item.version();
    Packs& packs = store_.contents.packs;
    if (!PackReader(packs, version.location, version.size).intact()) return false;
    packs.mark_unsynced(item.address);  // a kill has left it in the kernel's cache
    const bool unfinished = item.header.early && !store_.contents.has_lost_syncs();
    found_.records.push_back(
        {.path = item.header.path,
         .version = version,
         .stored = version.uploaded,
         .standing = unfinished ? Leftover::Standing::kUnfinished : Leftover::Standing::kWhole,
         .renamed_from = item.header.renamed_from});
    return true;
  }

  static void extend(std::vector<PackFile::Run>& runs, const PackItem& item) {
    if (runs.empty() || runs.back().end != item.address) runs.push_back({item.address});
    runs.back().end = item.end();
  }

  SeqSet suspects() {
    const ReadTransaction transaction(catalog_.index);
    if (!starts_with_debris_) return catalog_.freeing();
    SeqSet all;
    for (const auto& [name, record] : catalog_.namespaces()) {
      all |= catalog_.unreclaimed(record.number);
    }
    return all;
  }

  // For the versions that no name leads to: deleted ones, and one whose record a wrong tail splits.
  bool ledger_reaches_past_tail() {
    if (!has_record_ && !starts_with_debris_) return false;

    bool reaches = false;
    visit_ledger(catalog_, suspects(), [&](const LedgerBlock& block, size_t row) {
      const Location location = block.location(row);
      if (!location.loose() && record_end(location, block.bytes(row)) > tail_) reaches = true;
    });
    return reaches;
  }

  const OpeningStore& store_;
  Catalog& catalog_;
  const uint64_t tail_;
  PackTail found_;
  std::vector<PackFile::Run> torn_;
  bool has_record_ = false;
  bool starts_with_debris_ = false;
  bool tail_is_wrong_ = false;
};

}  // namespace

PackTail settle_pack_tail(const OpeningStore& store) { return TailSurvey(store).run(); }

}  // namespace piecefs
