#include <algorithm>
#include <utility>

#include "fs/admin/repair/checks.h"
#include "fs/store/collect/ledger_scan.h"
#include "fs/store/content/pack_walk.h"
#include "util/parallel.h"

namespace piecefs {
namespace {

// Neighbours are read with one request, up to this much of them.
constexpr uint64_t kSpanBlocks = 2 * kMiB / kBlockBytes;
constexpr uint64_t kWidestGapBlocks = 256 * kKiB / kBlockBytes;

// What the ledger says of a record. A pack may have a million.
struct Expected {
  Seq seq = 0;
  uint64_t address = 0;
  uint64_t path_sum = 0;
  uint32_t size = 0;
  uint32_t header_bytes = 0;

  uint64_t end() const { return address + record_blocks(header_bytes, size); }
};
using Span = std::span<const Expected>;

struct Scratch {
  std::string raw;
  std::string content;
  std::vector<Suspect> suspects;
};

class PackCheck final : public Check {
 public:
  explicit PackCheck(Audit& audit) : audit_(audit), scratch_(core_count()) {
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
    std::erase_if(records_, [&](const Expected& at) { return !audit_.kept.contains(at.seq); });
    rest_ = records_;
    return true;
  }

 private:
  void load_records(const SeqSet& seqs) {
    Catalog& catalog = audit_.catalog;
    records_.clear();
    visit_ledger(catalog, seqs, [&](const LedgerBlock& block, size_t at) {
      const LedgerRow row = block.row(at);
      records_.push_back({row.seq, row.location.place, checksum(path_of(row.name)),
                          static_cast<uint32_t>(row.size), row.location.header_bytes});
    });
    std::ranges::sort(records_, {}, &Expected::address);
  }

  std::string path_of(const PieceName& name) {
    Directories& directories = audit_.catalog.directories;
    directories.warm(name.directory);
    const ReadTransaction transaction(audit_.catalog.index);
    return directories.find(name.directory) != nullptr ? directories.path_of(name) : "";
  }

  // A version whose row has left the ledger since the start was punched out before that.
  void check_ownership() {
    uint64_t owned_until = pack_->start();
    for (const Expected& record : records_) {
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
    for (; address < end; address += kSpanBlocks) {
      const uint64_t blocks = std::min(kSpanBlocks, end - address);
      if (!is_zeros(pack_->read(address, blocks, scratch_.front().raw))) return true;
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

  std::vector<Span> take_spans() {
    std::vector<Span> spans;
    while (!rest_.empty() && spans.size() < Audit::kStepBytes / (kSpanBlocks * kBlockBytes)) {
      size_t count = 1;
      while (count < rest_.size() && rest_[count].end() <= rest_[0].address + kSpanBlocks &&
             rest_[count].address <= rest_[count - 1].end() + kWidestGapBlocks) {
        ++count;
      }
      spans.push_back(rest_.first(count));
      rest_ = rest_.subspan(count);
    }
    return spans;
  }

  void check_spans(const std::vector<Span>& spans) {
    // The cores take turns at the disk, so that it is read in order while the others hash.
    std::mutex disk;
    size_t next = 0;
    parallel_for(spans.size(), [&](size_t, size_t worker) {
      std::unique_lock turn(disk);
      check_span(spans[next++], turn, scratch_[worker]);
    });
    for (const Span span : spans) {
      for (const Expected& record : span) audit_.outcome.totals.checked_bytes += record.size;
    }
    std::vector<Suspect> suspects;
    for (Scratch& scratch : scratch_) {
      std::ranges::move(std::exchange(scratch.suspects, {}), std::back_inserter(suspects));
    }
    std::ranges::sort(suspects, {}, &Suspect::seq);
    for (const Suspect& suspect : suspects) audit_.confirm(suspect);
  }

  void check_span(Span span, std::unique_lock<std::mutex>& turn, Scratch& scratch) const {
    const uint64_t first = span.front().address;
    std::string_view raw;
    try {
      if (!turn) turn.lock();
      raw = pack_->read(first, span.back().end() - first, scratch.raw);
      turn.unlock();
    } catch (const Error& error) {
      if (span.size() == 1) {
        return scratch.suspects.push_back({span[0].seq, DamageKind::kContent, error.what()});
      }
      for (size_t at = 0; at < span.size(); ++at) check_span(span.subspan(at, 1), turn, scratch);
      return;
    }
    for (const Expected& record : span) {
      const size_t start = std::min<uint64_t>((record.address - first) * kBlockBytes, raw.size());
      if (auto suspect = check_record(record, raw.substr(start), scratch.content)) {
        scratch.suspects.push_back(std::move(*suspect));
      }
    }
  }

  std::optional<Suspect> check_record(const Expected& record, std::string_view raw,
                                      std::string& content) const {
    const auto damaged = [&](std::string_view how) {
      return Suspect{record.seq, DamageKind::kContent,
                     fmt::format("its record in {} {}", pack_->describe(record.address), how)};
    };
    const uint64_t chunks = chunk_count(record.size);
    if (raw.size() < record.header_bytes + chunks * kChunkSumBytes + record.size) {
      return damaged("is cut short or missing");
    }
    const uint64_t salt = audit_.registry.contents.packs.salt(record.address);
    const auto header = decode_record_header(raw.substr(0, record.header_bytes), salt);
    if (!header) return damaged("has a damaged header");
    if (header->size != record.size || checksum(header->path) != record.path_sum) {
      return damaged("is that of blobs/" + header->path);
    }
    content.clear();
    for (uint64_t chunk = 0; chunk < chunks; ++chunk) {
      const uint64_t at = chunk_offset(record.header_bytes, chunk);
      const std::string_view bytes =
          raw.substr(at + kChunkSumBytes, std::min(kChunkBytes, record.size - content.size()));
      if (load<uint64_t>(&raw[at]) != chunk_sum(checksum(bytes), chunk, salt)) {
        return damaged("fails its checksum");
      }
      content += bytes;
    }
    return check_storj_piece(record.seq, header->path, content);
  }

  Audit& audit_;
  std::optional<PackFile> pack_;
  std::vector<Expected> records_;  // of pack_, by address
  Span rest_;                      // of them, still to be read
  std::vector<Scratch> scratch_;   // for each core
};

}  // namespace

std::unique_ptr<Check> check_packs(Audit& audit) { return std::make_unique<PackCheck>(audit); }

}  // namespace piecefs
