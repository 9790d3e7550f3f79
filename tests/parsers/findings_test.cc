// Inputs of the kinds that the fuzz targets have found faults with.
#include "fs/store/catalog/ledger_block.h"
#include "fs/store/content/pack_record.h"
#include "gc/filter/counting_filter.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

TEST(CountingFilterFile, AShapeThatCannotBeIsRefusedDespiteARightChecksum) {
  const std::string whole = CountingFilter({1, 3, 16}, "demo", {}).encode();
  const size_t header = whole.find('\n') + 1;
  const auto refusal = [&](size_t offset, auto value) -> std::string {
    std::string body = whole.substr(0, whole.size() - sizeof(uint64_t));
    body.replace(header + offset, sizeof value, bytes_of(value));
    body += std::string(bytes_of(checksum(body)));
    return error_of([&] { CountingFilter::decode(body); }).what();
  };
  EXPECT_THAT(refusal(0, uint64_t{1} << 40), HasSubstr("length is wrong"));
  EXPECT_THAT(refusal(0, (uint64_t{1} << 62) + 16), HasSubstr("length is wrong"));
  EXPECT_THAT(refusal(38, uint16_t{0}), HasSubstr("hash count"));
  EXPECT_THAT(refusal(38, uint16_t{256}), HasSubstr("hash count"));
}

TEST(PackRecordHeader, APathThatIsCutShortIsRefusedDespiteARightChecksum) {
  std::string rest = encode_record_header({"demo/a.jpg"}, 1).substr(sizeof(uint64_t));
  rest.pop_back();
  EXPECT_FALSE(decode_record_header(std::string(bytes_of(checksum(rest, 1))) + rest, 1));
}

TEST(LedgerBlockRow, ANameOutsideTheBlockIsDamage) {
  std::string encoded = LedgerBlock::encode(
      std::vector<LedgerRow>{{.seq = 1, .name = {3, "a.jpg"}}, {.seq = 2, .name = {3, "b.jpg"}}});
  encoded.resize(encoded.size() - 7);
  for (const size_t row : {0, 1}) {
    EXPECT_EQ(error_of([&] { LedgerBlock(encoded).row(row); }).code(), EIO);
  }
}

}  // namespace
}  // namespace piecefs
