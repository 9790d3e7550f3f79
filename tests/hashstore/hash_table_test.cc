#include <random>

#include "tests/hashstore/sample_hashstore.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

class HashTableTest : public ScratchTest {
 protected:
  HashTable table_of(const std::string& bytes, size_t batch = HashTable::kBatchRecords) const {
    write_file(scratch_ / "hashtbl", bytes);
    return HashTable(File::open(scratch_ / "hashtbl", O_RDONLY), batch);
  }
};

TEST_F(HashTableTest, GivesTheLastRecordOfEachIdInLogOrderWhateverTheBatch) {
  std::mt19937_64 random(1);
  std::string bytes = table_header();
  std::map<PieceId, TableRecord> latest;
  for (uint64_t i = 0; i < 1500; ++i) {
    const TableRecord record{numbered_id(random() % 1000), random() % 40, random() >> 16, 600};
    bytes += table_slot(record) + std::string(random() % 3 * kTableSlotBytes, '\0');
    latest[record.id] = record;
  }
  std::map<std::pair<uint64_t, uint64_t>, std::string> ordered;
  for (const auto& [id, record] : latest) ordered[{record.log, record.offset}] = table_slot(record);
  std::string expected;
  for (const auto& [place, slot] : ordered) expected += slot;

  for (const size_t batch : {10, 100, 100'000}) {
    const HashTable table = table_of(bytes, batch);
    std::string found;
    table.for_each_log(table.logs(), [&](uint64_t, std::span<const TableRecord> records) {
      for (const TableRecord& record : records) found += table_slot(record);
    });
    EXPECT_TRUE(found == expected) << "batch " << batch;
  }
}

TEST_F(HashTableTest, TakesGarbledAndTornSlotsForEmpty) {
  std::string garbled = table_slot({numbered_id(1), 2, 0, 600});
  garbled[40] ^= 1;
  const std::string whole = table_slot({numbered_id(2), 3, 0, 700});
  const HashTable table = table_of(table_header() + garbled + whole + whole.substr(0, 30));
  EXPECT_EQ(table.logs(), (HashTable::Logs{{3, {1, 700}}}));
  EXPECT_EQ(table.garbled_slots(), 1);
}

TEST_F(HashTableTest, AHoleIsDamageOnlyInATableThatAppends) {
  const std::string hole(kTableSlotBytes, '\0');
  const std::string slots = hole + table_slot({numbered_id(1), 2, 0, 600}) + hole;
  EXPECT_EQ(table_of(table_header(0, 1) + slots).garbled_slots(), 1);
  EXPECT_EQ(table_of(table_header(0, 0) + slots).garbled_slots(), 0);
}

TEST_F(HashTableTest, RefusesADamagedHeader) {
  std::string header = table_header();
  header[100] = 1;
  for (const std::string& bytes : {header, table_header().substr(0, 4000), std::string()}) {
    EXPECT_THAT(error_of([&] { table_of(bytes); }).what(), HasSubstr("header is damaged"));
  }
}

TEST_F(HashTableTest, RefusesATableOfFixedSizeThatIsCutShort) {
  REQUIRE_STORJ_DATA();
  output_of(fmt::format("tar xzf {}/hashstore-hashtbl.tar.gz; cp hashstore/1*/s1/meta/hashtbl* t",
                        storj_data().string()));
  const std::string whole = read_file(scratch_ / "t");
  EXPECT_EQ(table_of(whole).logs().at(2).pieces, 114);
  EXPECT_THAT(error_of([&] { table_of(whole.substr(0, whole.size() - 64)); }).what(),
              HasSubstr("cut short"));
}

}  // namespace
}  // namespace piecefs
