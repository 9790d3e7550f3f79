#include "util/memory.h"

#include "tests/support/support.h"
#include "util/memory_lease.h"
#include "util/paged_string.h"
#include "util/text.h"

namespace piecefs {
namespace {

// A machine with 8 GiB, of which 6 are available.
class Memory : public ScratchTest {
 protected:
  std::pair<uint64_t, uint64_t> limit_and_available_mib(const std::string& set_up) const {
    output_of(R"(
      mkdir -p proc/self sys/fs/cgroup
      printf 'MemTotal: 8388608 kB\nMemFree: 1 kB\nMemAvailable: 6291456 kB\n' > proc/meminfo
    )" + set_up);
    const MemoryAllowance allowance = memory_allowance(scratch_);
    return {allowance.limit_bytes / kMiB, allowance.available_bytes / kMiB};
  }
};

TEST_F(Memory, IsTheMachinesWithoutACgroup) {
  EXPECT_THAT(limit_and_available_mib(""), testing::Pair(8192, 6144));
}

TEST_F(Memory, IsBoundByEveryCgroupAboveInVersion2) {
  EXPECT_THAT(limit_and_available_mib(R"(
    echo 0::/slice/unit/leaf > proc/self/cgroup
    cd sys/fs/cgroup; mkdir -p slice/unit/leaf
    echo max > slice/unit/leaf/memory.max
    echo $((256 << 20)) > slice/unit/memory.max
    echo $((512 << 20)) > slice/memory.max
    printf 'anon %d\nfile 99999999\nshmem %d\n' $((400 << 20)) $((12 << 20)) > slice/memory.stat)"),
              testing::Pair(256, 100));
}

TEST_F(Memory, IsBoundInAVersion1ContainerThatSeesOnlyItsOwnCgroup) {
  EXPECT_THAT(limit_and_available_mib(R"(
    printf '5:cpu:/other\n4:memory:/docker/abc\n0::/\n' > proc/self/cgroup
    cd sys/fs/cgroup; mkdir -p memory/other
    echo 1 > memory/other/memory.limit_in_bytes
    echo $((256 << 20)) > memory/memory.limit_in_bytes
    printf 'rss 1\ntotal_cache 99999999\ntotal_rss %d\n' $((56 << 20)) > memory/memory.stat)"),
              testing::Pair(256, 200));
}

TEST(LeasedBytes, KeepsItsContentAndGrowsWithZeros) {
  LeasedBytes bytes(std::string_view("kept, cut"));
  bytes.resize(4);
  bytes.resize(5 * kMiB);
  EXPECT_TRUE(bytes.view() == "kept" + std::string(5 * kMiB - 4, '\0'));
}

TEST(PagedString, MemoryThatTheSystemRefusesIsAnError) {
  EXPECT_EQ(error_of([] { allocate_paged(size_t{1} << 60); }).code(), ENOMEM);
}

}  // namespace
}  // namespace piecefs
