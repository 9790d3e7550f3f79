// Adopted files whose paths spell a SHA-256.
#include "tests/checksums/checksums_test.h"

namespace piecefs {
namespace {

class NamedByHash : public ChecksumsTest {
 protected:
  void lay(const std::string& path, std::string_view content) const {
    create_directories((store_ / "blobs/ns" / path).parent_path());
    write_file(store_ / "blobs/ns" / path, content);
  }
};

TEST_F(NamedByHash, RotInARegistryIsFoundAtAnySizeAndItsOtherFilesAreLeftAlone) {
  std::vector<std::string> blobs;
  for (uint64_t number = 0; number < 8; ++number) {
    const std::string content = sample_content(number, number == 0 ? 17 * kMiB : 100);
    const std::string hash = to_hex(sha256(content));
    blobs.push_back(fmt::format("sha256/{}/{}/data", hash.substr(0, 2), hash));
    lay(blobs.back(), content);
    lay(fmt::format("sha256/{}/{}.json", hash.substr(0, 2), hash), "{}");
    lay(fmt::format("layers/{}/link", hash), "sha256:" + hash);
  }
  output_of("piecefs init --adopt store");
  EXPECT_THAT(output_of("piecefs verify store"), HasSubstr("8 adopted pieces match"));
  flip_bit(root_ / "loose/1000000/ns" / blobs[0], 17 * kMiB - 1);
  const std::string finding = blobs[0] + ": its content does not match the SHA-256 in its name";
  EXPECT_THAT(verify_damaged(), testing::AllOf(HasSubstr(finding), HasSubstr("Problems: 1.")));

  mount();
  EXPECT_TRUE(eventually([&] { return status("/adopting") == "false"; }));
  File::open(piece(blobs[1]), O_WRONLY).write_at(0, "a client's own change");
  EXPECT_THAT(verify_damaged(), testing::AllOf(HasSubstr(finding), HasSubstr("Problems: 1.")));
  EXPECT_THAT(status("/attention"), HasSubstr(finding));
}

TEST_F(NamedByHash, ATreeInWhichManyNamesAreOnlyIdsIsNotJudged) {
  for (uint64_t number = 0; number < 20; ++number) {
    const std::string content = sample_content(number, 100);
    lay("mixed/" + to_hex(number % 2 == 0 ? sha256(content) : numbered_id(number)), content);
    lay("ids/" + to_hex(numbered_id(number)), content);
    lay("hashes/" + to_hex(sha256(content)), content);
  }
  output_of("piecefs init --adopt store");
  EXPECT_THAT(output_of("piecefs verify store"), HasSubstr("20 adopted pieces match"));
}

}  // namespace
}  // namespace piecefs
