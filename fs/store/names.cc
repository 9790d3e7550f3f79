#include "fs/store/names.h"

#include <unistd.h>

#include <array>
#include <tuple>

namespace piecefs {

void describe_file(const File& file, const Attributes& attributes) {
  // The index has the attributes that count, so a filesystem that refuses these loses nothing.
  const std::array times{timespec{.tv_nsec = UTIME_OMIT}, to_timespec(attributes.mtime)};
  futimens(file.descriptor(), times.data());
  std::ignore = fchown(file.descriptor(), attributes.uid, attributes.gid);
  fchmod(file.descriptor(), (attributes.mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
}

}  // namespace piecefs
