#pragma once

#include "tests/support/mount_test.h"

namespace piecefs {

// A mount with no margin, whose namespace `ns` has the pieces 1 to 300 and two that are garbage.
// keep.txt lists the former.
class CronTest : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount("--margin 0s");
    output_of(R"(
      mkdir -p mnt/blobs/ns/d
      (cd mnt/blobs/ns; seq 300 | xargs tee d/junk junk)
      sleep 0.02; seq 300 >keep.txt)");
  }

  Outcome gc(const std::string& options = "") const {
    return run("piecefs gc mnt/blobs/ns --keep keep.txt " + options);
  }
  Outcome filter_and_sweep(const std::string& options = "") const {
    return run("piecefs filter build keep.txt --namespace ns -o f >/dev/null " + options +
               "; piecefs sweep mnt f");
  }
  // A file's mtime may lag behind the daemon's clock.
  void change_then_list(const std::string& script) const {
    output_of(script + "; sleep 0.02; touch keep.txt");
  }
  size_t live() const { return files_below(ns_).size(); }
  std::string path(const std::string& below) const { return ns_ / below; }

  const Path ns_ = blobs_ / "ns";
};

}  // namespace piecefs
