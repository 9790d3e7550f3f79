#include <algorithm>
#include <utility>

#include "fs/admin/repair/checks.h"
#include "fs/store/collect/ledger_scan.h"
#include "fs/store/content/pack_walk.h"
#include "fs/store/scrub/record_check.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

class PackCheck final : public Check {
 public:
  explicit PackCheck(Audit& audit)
      : audit_(audit), checks_(core_count(), RecordCheck(audit.registry.contents.packs, true)) {
    for (const uint64_t number : list_packs(audit.layout)) audit.unreclaimed_by_pack[number];
  }

  bool step() override {
    if (!rest_.empty()) {
      check_spans(take_spans());
      return true;
    }
    auto& packs = audit_.unreclaimed_by_pack;
    if (packs.empty()) return false;
    const auto next = packs.extract(packs.begin());
    pack_.emplace(audit_.layout, next.key());
    load_records(next.mapped());
    check_ownership();
    std::erase_if(records_,
                  [&](const ExpectedRecord& at) { return !audit_.kept.contains(at.seq); });
    rest_ = records_;
    return true;
  }

 private:
  void load_records(const SeqSet& seqs) {
    Catalog& catalog = audit_.catalog;
    records_.clear();
    visit_ledger(catalog, seqs, [&](const LedgerBlock& block, size_t at) {
      records_.push_back(ExpectedRecord::of(catalog, block.row(at)));
    });
    std::ranges::sort(records_, {}, &ExpectedRecord::address);
  }

  // A version whose row has left the ledger since the start was punched out before that.
  void check_ownership() {
    uint64_t owned_until = pack_->start();
    for (const ExpectedRecord& record : records_) {
      if (record.address < owned_until) {
        audit_.report(DamageKind::kIndex, pack_->describe(record.address), "two pieces own it");
      }
      find_leaks(owned_until, record.address);
      owned_until = std::max(owned_until, record.end());
    }
    find_leaks(owned_until, pack_->end());
    if (!records_.empty() && owned_until > audit_.current_pack_tail()) {
      audit_.report(DamageKind::kIndex, "index", "it has the packs end before their last pieces");
    }
  }

  // Beyond the tail are later uploads, or what a crash has left for mounting to settle.
  void find_leaks(uint64_t address, uint64_t end) {
    end = std::min(end, audit_.pack_tail);
    while (address < end) {
      const auto run = pack_->next_data(address);
      if (!run || run->address >= end) return;
      address = std::min(run->end, end);
      if (holds_anything(run->address, address)) {
        audit_.report_leak(pack_->describe(run->address), (address - run->address) * kBlockBytes,
                           "these blocks", holds_record(run->address, address));
      }
    }
  }

  // A filesystem with larger blocks than ours fills the edges of a hole with zeros.
  bool holds_anything(uint64_t address, uint64_t end) try {
    std::string buffer;
    for (; address < end; address += kSpanBlocks) {
      const uint64_t blocks = std::min(kSpanBlocks, end - address);
      if (!is_zeros(pack_->read(address, blocks, buffer))) return true;
    }
    return false;
  } catch (const Error&) {
    return true;
  }

  bool holds_record(uint64_t address, uint64_t end) const {
    PackWalk walk(audit_.layout, address / kPackBlocks, address);
    for (auto item = walk.next(); item && item->address < end; item = walk.next()) {
      if (item->kind == PackItem::Kind::kRecord) return true;
    }
    return false;
  }

  std::vector<RecordSpan> take_spans() {
    std::vector<RecordSpan> spans;
    while (!rest_.empty() && spans.size() < Audit::kStepBytes / (kSpanBlocks * kBlockBytes)) {
      spans.push_back(take_span(rest_));
    }
    return spans;
  }

  void check_spans(const std::vector<RecordSpan>& spans) {
    // The cores take turns at the disk, so that it is read in order while the others hash.
    std::mutex disk;
    size_t next = 0;
    std::vector<std::vector<Flaw>> flaws(spans.size());
    parallel_for(spans.size(), [&](size_t, size_t worker) {
      std::unique_lock turn(disk);
      const size_t at = next++;
      flaws[at] = checks_[worker].check(*pack_, spans[at], [&] { turn.unlock(); });
    });
    for (const RecordSpan span : spans) {
      for (const ExpectedRecord& record : span) audit_.outcome.totals.checked_bytes += record.size;
    }
    for (const std::vector<Flaw>& of_span : flaws) {
      for (const Flaw& flaw : of_span) audit_.confirm(flaw);
    }
  }

  Audit& audit_;
  std::optional<PackFile> pack_;
  std::vector<ExpectedRecord> records_;  // of pack_, by address
  RecordSpan rest_;                      // of them, still to be read
  std::vector<RecordCheck> checks_;      // for each core
};

}  // namespace

std::unique_ptr<Check> check_packs(Audit& audit) { return std::make_unique<PackCheck>(audit); }

}  // namespace piecefs
