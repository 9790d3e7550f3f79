#include "fs/admin/repair/salvage.h"
#include "fs/store/content/pack_walk.h"

namespace piecefs {
namespace {

// Returns the address past the pack's last record or block.
uint64_t salvage_pack(PackWalk& walk, const RebuildObserver& observer, const OnCandidate& found,
                      const std::function<void(uint64_t blocks)>& on_progress) {
  const PackFile& pack = walk.pack();
  std::optional<PackFile::Run> debris;
  const auto report_debris = [&] {
    if (!debris) return;
    const uint64_t bytes = (debris->end - debris->address) * kBlockBytes;
    observer.on_damage({DamageKind::kLeak, pack.describe(debris->address),
                        fmt::format("{} cannot be read as a record", format_size(bytes))});
    debris.reset();
  };

  uint64_t end = 0;
  while (const auto item = walk.next()) {
    const bool is_record = item->kind == PackItem::Kind::kRecord;
    const bool follows_hole = item->address != end;
    if (is_record || follows_hole) report_debris();
    end = item->end();
    if (is_record) {
      found(item->header.path, {item->version(), item->header.uploaded});
    } else if (item->kind != PackItem::Kind::kZeros) {
      debris = {debris ? debris->address : item->address, end};
    }
    on_progress(end - pack.start());
  }
  report_debris();
  return std::max(end, pack.end());
}

}  // namespace

uint64_t salvage_packs(const Layout& layout, const RebuildObserver& observer,
                       const OnCandidate& found) {
  const std::vector<uint64_t> numbers = list_packs(layout);
  const auto length = [&](uint64_t number) {
    return PackFile(layout, number).end() - number * kPackBlocks;
  };
  uint64_t total = 0;
  for (const uint64_t number : numbers) total += length(number);

  uint64_t done = 0;
  uint64_t tail = 0;
  for (const uint64_t number : numbers) {
    PackWalk walk(layout, number);
    tail = salvage_pack(walk, observer, found, [&](uint64_t blocks) {
      observer.on_progress(RebuildStage::kPacks, (done + blocks) * kBlockBytes,
                           total * kBlockBytes);
    });
    done += length(number);
  }
  return tail;
}

}  // namespace piecefs
