#include "util/memory.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>

#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Where a version of cgroups keeps its figures.
struct CgroupFiles {
  const char* mount_point;
  const char* limit;
  // In memory.stat: the two kinds of memory that the kernel cannot simply drop.
  const char* anonymous;
  const char* shared;
};
constexpr CgroupFiles kCgroupV1{"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss",
                                "total_shmem"};
constexpr CgroupFiles kCgroupV2{"/sys/fs/cgroup", "memory.max", "anon", "shmem"};

// Empty for "max".
std::optional<uint64_t> first_number_in(const std::string& path) {
  uint64_t number = 0;
  if (std::ifstream(path) >> number) return number;
  return std::nullopt;
}

// In a file whose lines each start with a label.
std::optional<uint64_t> labelled_number_in(const std::string& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string first_word;
    uint64_t number = 0;
    if (words >> first_word >> number && first_word == label) return number;
  }
  return std::nullopt;
}

void add_limit(MemoryAllowance& allowance, uint64_t limit_bytes, uint64_t used_bytes) {
  const uint64_t left_bytes = limit_bytes - std::min(limit_bytes, used_bytes);
  allowance.limit_bytes = std::min(allowance.limit_bytes, limit_bytes);
  allowance.available_bytes = std::min(allowance.available_bytes, left_bytes);
}

void add_machine_limit(MemoryAllowance& allowance, const std::string& root) {
  const auto total_kib = labelled_number_in(root + "/proc/meminfo", "MemTotal:");
  const auto available_kib = labelled_number_in(root + "/proc/meminfo", "MemAvailable:");
  if (!total_kib || !available_kib) return;
  add_limit(allowance, *total_kib * kKiB, (*total_kib - *available_kib) * kKiB);
}

// A container may see its own group at the top, and none of the directories on `group`'s path.
void add_cgroup_limits(MemoryAllowance& allowance, const std::string& root,
                       const CgroupFiles& files, const std::string& group) {
  const std::string directory = root + files.mount_point + group + "/";
  if (const auto limit_bytes = first_number_in(directory + files.limit)) {
    const std::string statistics = directory + "memory.stat";
    add_limit(allowance, *limit_bytes,
              labelled_number_in(statistics, files.anonymous).value_or(0) +
                  labelled_number_in(statistics, files.shared).value_or(0));
  }
  const std::string parent = split_path(group).first;
  if (parent != group) add_cgroup_limits(allowance, root, files, parent);
}

void add_process_limit(MemoryAllowance& allowance, const std::string& root) {
  rlimit resident{};
  if (getrlimit(RLIMIT_RSS, &resident) < 0 || resident.rlim_cur == RLIM_INFINITY) return;
  const auto used_kib = labelled_number_in(root + "/proc/self/status", "RssAnon:");
  add_limit(allowance, resident.rlim_cur, used_kib.value_or(0) * kKiB);
}

}  // namespace

MemoryAllowance memory_allowance(const std::string& root) {
  MemoryAllowance allowance;
  add_machine_limit(allowance, root);
  add_process_limit(allowance, root);
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(groups, hierarchy, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (controllers.empty()) add_cgroup_limits(allowance, root, kCgroupV2, group);
    if (("," + controllers + ",").contains(",memory,")) {
      add_cgroup_limits(allowance, root, kCgroupV1, group);
    }
  }
  return allowance;
}

void share_one_heap() { mallopt(M_ARENA_MAX, 1); }

void release_free_memory() { malloc_trim(0); }

}  // namespace piecefs
