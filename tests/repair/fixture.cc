#include "tests/repair/repair_test.h"
#include "util/bytes.h"
#include "util/file.h"

namespace piecefs {

FileContents digest_of(const Path& directory) {
  FileContents digests;
  for (const std::string& name : files_below(directory)) {
    const std::string content = read_file(directory / name);
    digests[name] = fmt::format("{} {:x}", content.size(), checksum(content));
  }
  return digests;
}

std::string storj_file(uint64_t seed, size_t content_bytes, bool use_blake3) {
  const std::string content = sample_content(seed, content_bytes);
  std::string message = "\x08\x01\x12\x20";
  message += bytes_of(use_blake3 ? blake3(content) : sha256(content));
  if (use_blake3) message += "\x30\x01";
  std::string header = std::string{0, static_cast<char>(message.size())} + message;
  header.resize(512);
  return header + content;
}

std::string storj_name(uint64_t number) {
  return fmt::format("{}/{}", kSatellite, storj_path(numbered_id(number)));
}

void RepairTest::put(const std::string& path, std::string_view content) const {
  std::filesystem::create_directories((blobs_ / path).parent_path());
  write_file(blobs_ / path, content);
}

void RepairTest::flip_in_pack(std::string_view needle, int64_t distance) const {
  const std::string pack = read_file(pack_);
  const size_t found = pack.find(needle);
  ASSERT_NE(found, std::string::npos);
  const char flipped = static_cast<char>(pack[found + distance] ^ 1);
  File::open(pack_, O_WRONLY).write_at(found + distance, {&flipped, 1});
}

std::string RepairTest::damage_found(const std::string& options) const {
  const Outcome outcome = run("piecefs verify store " + options);
  EXPECT_EQ(outcome.status, kDamageStatus) << outcome.output;
  return outcome.output;
}

void RepairTest::expect_no_damage() const {
  EXPECT_THAT(output_of("piecefs verify store"), HasSubstr("No damage"));
}

}  // namespace piecefs
