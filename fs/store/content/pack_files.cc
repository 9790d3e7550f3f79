#include "fs/store/content/pack_files.h"

#include <unistd.h>

#include <algorithm>

#include "util/error.h"

namespace piecefs {
namespace {

uint64_t blocks_for(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

}  // namespace

std::vector<uint64_t> list_packs(const Layout& layout) {
  std::vector<uint64_t> numbers;
  for (const DirectoryEntry& entry : layout.packs.list()) {
    const uint64_t number = std::strtoull(entry.name.c_str(), nullptr, 16);
    if (entry.name == pack_name(number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

PackFile::PackFile(const Layout& layout, uint64_t number)
    : start_(number * kPackBlocks), file_(layout.packs.find_below(pack_name(number), O_RDONLY)) {}

uint64_t PackFile::end() const {
  return start_ + (file_ ? std::min(blocks_for(file_.size()), kPackBlocks) : 0);
}

std::string PackFile::describe(uint64_t address) const {
  return fmt::format("packs/{} at byte {}", pack_name(address / kPackBlocks),
                     Packs::offset_in_pack(address));
}

std::optional<PackFile::Run> PackFile::next_data(uint64_t address) const {
  if (!file_) return std::nullopt;
  const auto data = file_.next_data((address - start_) * kBlockBytes);
  if (!data) return std::nullopt;
  return Run{start_ + data->start / kBlockBytes, start_ + blocks_for(data->end)};
}

std::string_view PackFile::read(uint64_t address, uint64_t blocks, std::string& buffer) const {
  if (!file_) return {};
  const uint64_t offset = (address - start_) * kBlockBytes;
  const uint64_t length = blocks * kBlockBytes;
  if (buffer.size() < length) buffer.resize(length);
  const size_t count = file_.read_at(offset, {buffer.data(), length});
  posix_fadvise(file_.descriptor(), offset, length, POSIX_FADV_DONTNEED);
  return {buffer.data(), count};
}

void PackFile::forbid_reading_ahead() const {
  if (file_) posix_fadvise(file_.descriptor(), 0, 0, POSIX_FADV_RANDOM);
}

bool is_zeros(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace piecefs
