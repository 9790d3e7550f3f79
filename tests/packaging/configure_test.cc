// What configuring the build refuses.
#include "tests/support/support.h"

namespace piecefs {
namespace {

using Configure = ScratchTest;

#ifdef __x86_64__
TEST_F(Configure, RefusesA32BitCompiler) {
  // CMake's probes then link nothing, so they need no 32-bit libraries.
  const Outcome outcome =
      run(fmt::format("cmake -S '{}' -B build -G Ninja -DCMAKE_CXX_FLAGS=-m32 "
                      "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY",
                      source_directory().string()));
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("piecefs needs a 64-bit system"));
}
#endif

}  // namespace
}  // namespace piecefs
