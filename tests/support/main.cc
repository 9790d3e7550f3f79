#include <gmock/gmock.h>

#include <cstdlib>

namespace {

// A skip would hide a missing device, package or data file. The test itself has to fail, because
// ctest takes one that prints "SKIPPED" for skipped, whatever its exit status.
class SkipsFail final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped()) ADD_FAILURE() << "in CI a skip is a failure";
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (std::getenv("CI") != nullptr)
    testing::UnitTest::GetInstance()->listeners().Append(new SkipsFail);
  return RUN_ALL_TESTS();
}
