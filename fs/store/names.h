// How pieces and directories are named and described.
#pragma once

#include <sys/stat.h>
#include <cstdint>
#include <string>

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

// A version's permanent number: its namespace's number, then a count in upload order.
using Seq = uint64_t;
constexpr int kSeqCountBits = 40;
constexpr uint64_t namespace_number(Seq seq) { return seq >> kSeqCountBits; }
constexpr Seq first_seq(uint64_t namespace_number) { return namespace_number << kSeqCountBits; }

using DirectoryId = uint64_t;

constexpr DirectoryId kBlobsRoot = 1;
constexpr DirectoryId kTrashRoot = 2;

// Below blobs/. With a slot in front, it is still a path that the kernel takes.
constexpr size_t kLongestPathBytes = 4000;

// Cuts a path below blobs/ into its namespace and the rest.
inline std::pair<std::string_view, std::string_view> split_namespace(std::string_view path) {
  const size_t slash = std::min(path.find('/'), path.size());
  return {path.substr(0, slash), path.substr(std::min(slash + 1, path.size()))};
}

// Its directory is as clients see it, and so may be in the trash.
struct PieceName {
  DirectoryId directory = 0;
  std::string leaf;

  bool operator==(const PieceName&) const = default;
};

struct Attributes {
  mode_t mode = 0;  // permission bits only
  uid_t uid = 0;
  gid_t gid = 0;
  Time mtime;

  void fields(auto& visit) { visit(mode, uid, gid, mtime); }
};

inline Attributes attributes_of(const struct stat& file) {
  return {file.st_mode & ALLPERMS, file.st_uid, file.st_gid, from_timespec(file.st_mtim)};
}

// Copies `attributes` to a piece's file, where a rebuild finds them. The daemon keeps its access.
void describe_file(const File& file, const Attributes& attributes);

}  // namespace piecefs
