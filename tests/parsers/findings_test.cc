// Inputs of the kinds that the fuzz targets have found faults with.
#include "fs/store/catalog/ledger_block.h"
#include "fs/store/content/pack_record.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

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
