#pragma once

#include "tests/support/mount_test.h"

namespace piecefs {

// A mount whose namespace `demo` has a, b and sub/c, and ab.filter, which keeps the first two.
class DemoNamespace : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount();
    output_of(R"(
      mkdir -p mnt/blobs/demo/sub
      for name in a b sub/c; do echo $name > mnt/blobs/demo/$name; done
      printf 'a\nb\n' | piecefs filter build --namespace demo --margin 0s -o ab.filter)");
  }

  std::string summary() const { return read_file(mount_ / ".status/summary"); }
  std::string report(int sweep) const {
    return read_file(mount_ / ".status/sweeps" / std::to_string(sweep));
  }
  Names live() const { return files_below(demo_); }

  const Path demo_ = blobs_ / "demo";
};

}  // namespace piecefs
