#include "fs/store/repair/pack_files.h"

#include <unistd.h>

#include <algorithm>

#include "gc/support/error.h"

namespace piecefs {
namespace {

std::string pack_file_name(uint64_t address) {
  return fmt::format("{:08x}", address / kPackBlocks);
}

uint64_t blocks_for(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

}  // namespace

std::vector<uint64_t> list_packs(const Layout& layout) {
  std::vector<uint64_t> numbers;
  for (const DirectoryEntry& entry : layout.packs.list()) {
    const uint64_t number = std::strtoull(entry.name.c_str(), nullptr, 16);
    if (entry.name == pack_file_name(number * kPackBlocks)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

PackFile::PackFile(const Layout& layout, uint64_t number)
    : start_(number * kPackBlocks),
      file_(layout.packs.find_below(pack_file_name(start_), O_RDONLY)) {}

uint64_t PackFile::end() const {
  return start_ + (file_ ? std::min(blocks_for(file_.size()), kPackBlocks) : 0);
}

std::string PackFile::describe(uint64_t address) const {
  return fmt::format("packs/{} at byte {}", pack_file_name(address),
                     Packs::offset_in_pack(address));
}

std::optional<PackFile::Run> PackFile::next_data(uint64_t address) const {
  if (!file_) return std::nullopt;
  const off_t data = lseek(file_.descriptor(), (address - start_) * kBlockBytes, SEEK_DATA);
  const off_t hole = data < 0 ? data : lseek(file_.descriptor(), data, SEEK_HOLE);
  if (hole < 0 && errno == ENXIO) return std::nullopt;
  check(hole, "cannot examine {}", file_.name());
  return Run{start_ + data / kBlockBytes, start_ + blocks_for(hole)};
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

bool is_zeros(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace piecefs
