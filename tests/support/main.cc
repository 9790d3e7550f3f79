#include <gmock/gmock.h>

#include <cstdlib>

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const int result = RUN_ALL_TESTS();
  // In CI a skip is a failure: it would hide a missing device, package or data file.
  const bool skipped = testing::UnitTest::GetInstance()->skipped_test_count() > 0;
  return skipped && std::getenv("CI") != nullptr ? 1 : result;
}
