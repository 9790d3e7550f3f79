// A mount with one namespace, for tests of single crashes.
#pragma once

#include "tests/faults/fault_test.h"

namespace piecefs {

class Recovery : public FaultTest {
 protected:
  void mount_on(const Disks& disks) {
    make_store(disks);
    mount_until_the_cut();
    output_of("mkdir mnt/blobs/ns mnt/temp; sync mnt/temp");
  }

  void rename_in(const std::string& name, std::string_view content) const {
    write_synced(mount_ / "temp/partial", content);
    std::filesystem::rename(mount_ / "temp/partial", pieces_ / name);
  }

  void flip_a_bit_of(const std::string& content) const {
    const size_t at = read_file(inside_ / kFirstPack).find(content.substr(0, 64));
    ASSERT_NE(at, std::string::npos);
    flip_bit(kFirstPack, at);
  }

  // The contents of all that is in the trash.
  std::multiset<std::string> trashed() const {
    std::multiset<std::string> contents;
    for (const std::string& name : files_below(mount_ / ".trash")) {
      contents.insert(read_file(mount_ / ".trash" / name));
    }
    return contents;
  }

  static constexpr const char* kFirstPack = "packs/00000000";
  const Path pieces_ = blobs_ / "ns";
  const std::string first_ = sample_content(1, 30'000);
  const std::string second_ = sample_content(2, 20'000);
};

// With packs and without.
class EitherStore : public Recovery, public testing::WithParamInterface<Disks> {};
#define FOR_EITHER_STORE(suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(                                                              \
      , suite, testing::Values(Disks{"packed"}, Disks{.name = "loose", .packs = false}), \
      testing::PrintToStringParamName())

}  // namespace piecefs
