#include "tests/checksums/checksums_test.h"

namespace piecefs {

void flip_bit(const Path& file, uint64_t offset) {
  const File opened = File::open(file, O_RDWR);
  char byte = 0;
  ASSERT_EQ(opened.read_at(offset, {&byte, 1}), 1);
  byte ^= 1;
  opened.write_at(offset, {&byte, 1});
}

void ChecksumsTest::upload(const std::string& path, std::string_view content) const {
  std::filesystem::create_directories(piece(path).parent_path());
  write_file(piece(path), content);
}

int ChecksumsTest::read_error(const std::string& path, uint64_t offset) const {
  const File file = File::open(piece(path), O_RDONLY);
  posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  char byte = 0;
  return error_of([&] { file.read_at(offset, {&byte, 1}); }).code();
}

void ChecksumsTest::await_sums() const {
  EXPECT_TRUE(eventually([&] { return status("/unsummed_pieces") == "0"; }));
}

void ChecksumsTest::expect_checked(const std::string& path, const std::string& content,
                                   const Path& file) const {
  EXPECT_TRUE(read_file(piece(path)) == content) << path;
  flip_bit(file, 0);
  // A descriptor that the kernel has not released yet may keep the chunk that it has checked.
  EXPECT_TRUE(eventually([&] { return read_error(path, 0) == EIO; })) << path;
  flip_bit(file, 0);
}

void ChecksumsTest::expect_sound() const {
  const Outcome outcome = run("piecefs verify store");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

std::string ChecksumsTest::verify_damaged() const {
  Outcome outcome = run("piecefs verify store");
  EXPECT_EQ(outcome.status, 4) << outcome.output;
  return std::move(outcome.output);
}

}  // namespace piecefs
