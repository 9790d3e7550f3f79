#include "fs/store/base/sealed_file.h"

#include "util/bytes.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/text.h"

namespace piecefs {

std::string read_sealed_file(const File& directory, const std::string& name) {
  constexpr uint64_t kLargestBytes = 32 * kMiB;
  const File file = directory.find_below(name, O_RDONLY);
  if (!file) return {};
  const std::string bytes = file.read_all(kLargestBytes);
  std::string content = bytes.substr(std::min(sizeof(uint64_t), bytes.size()));
  if (!bytes.starts_with(bytes_of(checksum(content)))) fail(EIO, "it fails its checksum");
  return content;
}

void write_sealed_file(const File& directory, const std::string& name, std::string_view content) {
  if (content.empty()) {
    directory.remove(name);
    directory.sync();
    return;
  }
  replace_file(directory, name, std::string(bytes_of(checksum(content))).append(content));
}

}  // namespace piecefs
