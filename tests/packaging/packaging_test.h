#pragma once

#include "tests/support/mount_test.h"

namespace piecefs {

class PackagingTest : public MountTest {
 protected:
  // As output_of, with the project's directories in $SOURCE and $BUILD.
  std::string project_output(const std::string& script) const {
    return output_of(fmt::format("SOURCE='{}'; BUILD=$(dirname \"$(command -v piecefs)\")\n{}",
                                 source_directory().string(), script));
  }
};

}  // namespace piecefs
