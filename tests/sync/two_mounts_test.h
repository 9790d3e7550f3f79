// DEST is MountTest's mount at mnt/. SOURCE is a second one at src/.
#pragma once

#include "tests/support/mount_test.h"
#include "util/text.h"

namespace piecefs {

class TwoMountsTest : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount();
    output_of("piecefs init src-store; piecefs mount src-store src >>daemon.log 2>&1");
    // Stands in for ssh: it drops the host, and gives the command to a shell on this machine.
    write_script("rsh", R"(echo "$1" >>hosts; shift; exec sh -c "$*")");
  }

  void write_script(const std::string& name, const std::string& body) const {
    write_file(scratch_ / name, "#!/bin/bash\n" + body + "\n");
    std::filesystem::permissions(scratch_ / name, std::filesystem::perms::owner_all);
  }
  static void put(const Path& path, std::string_view content) {
    std::filesystem::create_directories(path.parent_path());
    write_file(path, content);
  }
  // Files in which large pieces are gathered.
  std::string staged_files() const { return output_of("find store/.piecefs/notes -type f"); }

  const Path source_blobs_ = scratch_ / "src/blobs";
};

}  // namespace piecefs
