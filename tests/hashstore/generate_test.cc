// Not a test: it writes the hashstore that docs/hashstore.md times.
#include "tests/hashstore/sample_hashstore.h"

namespace piecefs {
namespace {

TEST(Hashstore, DISABLED_Generate) {
  const char *directory = getenv("DIR"), *pieces = getenv("PIECES"), *bytes = getenv("BYTES");
  ASSERT_TRUE(directory && pieces && bytes) << "set DIR, PIECES and BYTES";
  SampleStore logs(Path(directory) / kSatelliteBase58 / "s0");
  const uint64_t count = std::stoull(pieces), size = std::stoull(bytes);
  for (uint64_t i = 0; i < count; ++i) {
    logs.add(sample_piece(i, size), {.id = numbered_id(i), .log = i * size >> 30});
  }
  logs.write_table();
  logs.write_hint(fmt::format("largest: {:016x}\n", count * size >> 30));
}

}  // namespace
}  // namespace piecefs
