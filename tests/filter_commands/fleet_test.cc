#include "gc/filter/filter_file.h"
#include "tests/filter_commands/filter_command_test.h"

namespace piecefs {
namespace {

// `rows` gives the pieces 0..299 to the nodes n0, n1 and n2 in turn.
class Fleet : public FilterCommandTest {
 protected:
  Fleet() {
    std::string rows;
    for (int i = 0; i < 300; ++i) rows += fmt::format("n{},{}\n", i % 3, to_hex(numbered_id(i)));
    write_file(scratch_ / "rows", rows);
  }

  FilterFile filter(const std::string& path) const { return read_filter_file(scratch_ / path); }

  void expect_each_node_keeps_its_own(const std::string& context) const {
    for (int node = 0; node < 3; ++node) {
      const FilterFile file = filter(fmt::format("out/n{}.filter", node));
      for (int i = 0; i < 300; ++i) {
        ASSERT_EQ(file.filter.contains(numbered_id(i)), i % 3 == node)
            << context << ", piece " << i;
      }
    }
  }

  // The seed is fixed so that no false positive comes by chance.
  const std::string build_ = "piecefs filter build --namespace demo --seed 5 ";
  const std::string by_node_ = build_ + "--by-node -o out ";
};

TEST_F(Fleet, ReadsTablesAsProgramsWriteThem) {
  output_of("sqlite3 db 'CREATE TABLE t(node_id, piece_id)' '.import --csv rows t'");
  const std::vector<std::pair<std::string, std::string>> tables{
      {"cat rows", ""},
      {R"(tr , '\t' <rows | tr a-f A-F)", ""},
      {R"(sed 's/,/\t\\\\x/' rows)", ""},
      {R"(echo 'Node ID;Piece ID'; sed 's/,/;\\x/; s/$/\r/' rows)", ""},
      {R"(printf 'sep=;\nWeekly;\n\n"piece";"node"\n'; sed -E 's/(.*),(.*)/"\2";"\1"/' rows)", ""},
      {R"({ printf 'node\tpiece\r\n'; tr , '\t' <rows; } | iconv -t UTF-16)", ""},
      {"echo node,piece; head -9 rows; echo ,; echo node,piece; tail -n +10 rows", ""},
      {R"(echo note,node,piece; sed 's/^/"a, ""b""\nc",/' rows)", ""},
      {R"(echo size,box,blob; sed 's/^/9,/' rows)", "--node-column box --column BLOB"},
      {R"(echo size,node,piece; sed 's/^/9,/' rows)", "--node-column 2 --column 3"},
      {R"(sed 's/^/9,/' rows)", "--node-column 2 --column 3"},
      {R"(echo ' a | b'; echo ---+---; sed 's/^/ /; s/,/ | \\x/' rows; echo '(300 rows)')", ""},
      {"sqlite3 db 'SELECT * FROM t'", ""},
      {"sqlite3 -quote -header db 'SELECT * FROM t'", ""},
      {"sqlite3 db '.mode table --wrap 0' 'SELECT * FROM t'", ""},
      {"sqlite3 db '.mode box --wrap 0' 'SELECT * FROM t'", ""},
  };
  for (const auto& [script, options] : tables) {
    EXPECT_EQ(output_of(fmt::format("rm -rf out; {{ {}; }} >table; {} table {} >log; ls out",
                                    script, by_node_, options)),
              "counts.tsv\nn0.filter\nn1.filter\nn2.filter\n")
        << script;
    expect_each_node_keeps_its_own(script);
  }
}

TEST_F(Fleet, KeepsNamesWithSeparatorsAndQuotes) {
  write_file(scratch_ / "table", "n0,\"a,\"\"b\"\"\nc\"\nn0,./d e\nn0, f\n");
  write_file(scratch_ / "tabs", "n1\t\"q\"\nn1\t\"open\nn1\ta,b\\tc\n");
  output_of(by_node_ + "table; " + by_node_ + "tabs");
  for (const char* name : {"a,\"b\"\nc", "d e", " f", "f"}) {
    EXPECT_TRUE(filter("out/n0.filter").filter.contains(piece_id(name))) << name;
  }
  for (const char* name : {"\"q\"", "q", "\"open", "a,b\tc"}) {
    EXPECT_TRUE(filter("out/n1.filter").filter.contains(piece_id(name))) << name;
  }
  EXPECT_FALSE(filter("out/n0.filter").filter.contains(piece_id("d")));
}

TEST_F(Fleet, RefusesRowsThatMayHaveSlipped) {
  const std::string hex = "a28b4f04e10bae85d67f4c6cb82bf8d4c0f0f47a8ea72627524deb6ec0000000";
  const std::vector<std::pair<std::string, std::string>> tables{
      {"n0,a\nn0,b,c\n", "line 2: 'n0,b,c' has 3 cell(s)"},
      {"n0,a\nn0;b\n", "line 2: 'n0;b' has 1 cell(s)"},
      {"n0,a\n,b\n", "line 2: the node is missing"},
      {"n0,a\nn0,\n", "line 2: the piece is missing"},
      {"n0\ta\nn0\t\\N\n", "line 2: '\\N' names no piece"},
      {"n0,a\nn0,\"b\nn0,c\n", "opens on line 2 is not closed"},
      {"1,n0,a\n", "give --node-column"},
      {"piece,owner\na,n0\n", "line 1: the header 'piece,owner' has no node column"},
      {"node,size\nn0,7\n", "line 1: the header 'node,size' has no piece column"},
      {"node\nn0\n", "has no piece column"},
      {"n0\nn1\n", "needs a node column and a piece column"},
      {"n0,key\nn0,a\n", "line 1: the header 'n0,key' has no node column"},
      {"id,node,name\n1,n0,a\n", "give --column"},
      {"../n0,a\n", "line 1: the node '../n0' cannot name a file"},
      {"n0,a\nN0,b\n", "line 2: 'n0' and 'N0' may be one node"},
      {"caf\u00e9,a\ncafe\u0301,b\n", "may be one node"},
      {"n1.example.org,a\nn1.example.org.,b\n", "line 2: 'n1.example.org' and 'n1.example.org.'"},
      {"n1.example.org.,a\nN1.Example.org,b\n", "may be one node"},
      {"n1.example.org,a\nn1,b\n", "may be one node"},
      {"n1,a\nn1.example.org.,b\n", "may be one node"},
      {"n1.example.org,a\nn1.example.org:28967,b\n", "may be one node"},
      {"10.0.0.1:28967,a\n10.0.0.1,b\n", "may be one node"},
      {"n1:1,a\nn1.example.org:1,b\n", "may be one node"},
      {"n1.example.org.:1,a\nn1.example.org:1,b\n", "may be one node"},
      {"n1,a\nn1.example.org:1,b\n", "may be one node"},
      {"[::1]:1,a\n[::1],b\n", "may be one node"},
      {"007,a\n7.0,b\n", "may be one node"},
      {hex + ",a\n12EayRS2V1kEsWESU9QMRseFhdxYxKicsiFmxrsLZHeLUtdps3S,b\n", "may be one node"},
      {"node,piece\n", "--allow-empty"},
  };
  for (const auto& [table, cause] : tables) {
    write_file(scratch_ / "table", table);
    expect_failure(by_node_ + "table", cause);
    EXPECT_EQ(output_of("ls -A out"), "") << table;
  }
  expect_failure(by_node_ + "rows --column blob", "no column named 'blob'");
  write_file(scratch_ / "table", "box,size\nn0,7\n");
  expect_failure(by_node_ + "table --node-column box", "has no piece column");
  expect_failure(by_node_ + "table --node-column box --column blob", "no column named 'blob'");
  expect_failure("gzip -k rows; " + by_node_ + "rows.gz", "rows.gz is compressed");
  expect_failure(by_node_ + "rows --column 1", "are one column");
  expect_failure(by_node_ + "<(cat rows)", "a pipe cannot be counted first");
  expect_failure(build_ + "--by-node rows -o .control/", "only its own node's filter");
}

TEST_F(Fleet, HostsThatOnlyStartAlikeAreDifferentNodes) {
  write_file(scratch_ / "table",
             "n1.example.org,a\nn1.example.com,b\n10.0.0.1,c\n10,d\nh:1,e\nh:2,f\n");
  EXPECT_EQ(report(by_node_ + "table", ".filters"), "6");
}

TEST_F(Fleet, OneColumnOfATableIsAList) {
  output_of("{ echo owner,blob; cat rows; } >table; cut -d, -f2 rows >list");
  EXPECT_EQ(report(build_ + "table --column blob -o f", "[.entries, .ambiguous_entries]"),
            "[300,0]");
  EXPECT_EQ(report("echo n1 | cat list - | piecefs filter test f", "[.kept, .missing]"), "[300,1]");
  output_of("printf 'a\\nname\\n' | " + build_ + "--column 1 -o f");
  EXPECT_TRUE(filter("f").filter.contains(piece_id("name")));
}

TEST_F(Fleet, APieceStaysUntilItsLastRowIsGone) {
  output_of("printf 'object,node,piece\\no1,n0,a\\no2,n0,a\\no2,n0,b\\n' >table");
  output_of("grep -v o1 table >less; " + by_node_ + "less");
  EXPECT_TRUE(filter("out/n0.filter").filter.contains(piece_id("a")));
  output_of("sed s/o2,n0,a// less >least; " + by_node_ + "least");
  EXPECT_FALSE(filter("out/n0.filter").filter.contains(piece_id("a")));
}

TEST_F(Fleet, IsSizedFromCountsAndWritesTheNextRuns) {
  write_file(scratch_ / "counts", "node,count\nn0,\"100,000\"\nn1,10\nidle,10\n");
  const std::string build = "cat rows | " + by_node_;
  EXPECT_EQ(report(build + "--counts counts", "[.filters, .left_out[].node]"), R"([3,"idle"])");
  expect_each_node_keeps_its_own("counts");
  EXPECT_EQ(filter("out/n0.filter").filter.shape().table_bytes, 59'800);
  EXPECT_EQ(filter("out/n1.filter").filter.shape().table_bytes, 4101);
  EXPECT_EQ(filter("out/n2.filter").filter.shape().table_bytes, 59'800);
  EXPECT_EQ(output_of("cat out/counts.tsv"), "node\tcount\nidle\t0\nn0\t100\nn1\t100\nn2\t100\n");

  EXPECT_EQ(report(build + "--counts out/counts.tsv --allow-empty --max-size 1000", ".filters"),
            "4");
  EXPECT_EQ(filter("out/idle.filter").filter.fill(), 0);
  EXPECT_EQ(filter("out/n0.filter").filter.shape().table_bytes, 995);
}

TEST_F(Fleet, MemoryDoesNotGrowWithTheRows) {
  // Their ids would take 64 MB.
  EXPECT_EQ(report("ulimit -d 30000; head -n 2000000 < <(yes $(head -1 rows)) | " + by_node_ +
                       "--count 100",
                   ".ids"),
            "2000000");
}

class Shards : public Fleet {
 protected:
  Shards() {
    output_of("cut -d, -f2 rows >list; split -n l/2 list half; : >halfac\n" + shard_ +
              "halfaa --shard 1/3 --as-of 2026-01-02 -o s1\n" + shard_ +
              "halfab --shard 2/3 --as-of 2026-01-01 -o s2\n" + shard_ +
              "halfac --shard 3/3 --as-of 2026-01-03 -o s3");
  }
  const std::string shard_ = build_ + "--count 300 ";
};

TEST_F(Shards, MergeIntoTheWholeListsFilterWithTheEarliestDate) {
  output_of("piecefs filter merge s3 s1 s2 -o merged\n" + shard_ +
            "list --as-of 2026-01-01 -o whole; cmp merged whole");
  output_of(shard_ + "halfaa --as-of 2026-01-01 -o a\n" + shard_ +
            "halfab -o b; piecefs filter merge a b -o merged; cmp merged whole");
}

TEST_F(Shards, AreNoFiltersByThemselves) {
  EXPECT_THAT(error_of([&] { decode_filter_file(read_file(scratch_ / "s1"), "s1"); }).what(),
              HasSubstr("only shard 1 of 3"));
  EXPECT_EQ(report("piecefs filter show s2", ".shard"), "2/3");
  expect_failure("piecefs filter build list --namespace demo --count 9 --shard 1/2 -o x", "--seed",
                 2);
  expect_failure(build_ + "list --shard 1/2 -o x", "--count", 2);
  expect_failure(shard_ + "list --shard 0/2 -o x", "1/4", 2);
}

TEST_F(Shards, MustBeCompleteAndAlike) {
  expect_failure("piecefs filter merge s1 s3 -o merged", "shard 2 of 3 is missing");
  expect_failure("piecefs filter merge s1 s1 s3 -o merged", "both shard 1");
  const std::vector<std::pair<std::string, std::string>> odd_ones{
      {"--namespace demo --seed 6 --count 300 --shard 2/3", "seed 6"},
      {"--namespace demo --seed 5 --count 1M --shard 2/3", "table of"},
      {"--namespace demo --seed 5 --count 300 --shard 2/3 --false-positives 1%", "7 hashes"},
      {"--namespace demo --seed 5 --count 300 --shard 2/3 --margin 1h", "margin"},
      {"--namespace demo --seed 5 --count 300 --shard 2/4", "one of 4 shards"},
      {"--namespace demo --seed 5 --count 300", "whole filter"},
      {"--namespace other --seed 5 --count 300 --shard 2/3", "namespace 'other'"}};
  for (const auto& [options, cause] : odd_ones) {
    output_of("piecefs filter build halfab -o odd " + options);
    expect_failure("piecefs filter merge s1 odd s3 -o merged", cause);
  }
  expect_failure(shard_ + "halfac --shard 1/1 -o odd; piecefs filter merge odd -o merged",
                 "--allow-empty");
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "merged"));
}

TEST_F(Shards, OfAFleetMergeNodeByNode) {
  write_file(scratch_ / "counts", "n0,100\nn1,100\nn2,100\nidle,0\n");
  const std::string build = build_ + "--by-node --counts counts ";
  output_of("grep n0 rows | " + build + "--shard 1/2 -o d1; grep -v n0 rows | " + build +
            "--shard 2/2 -o d2");
  expect_failure("piecefs filter merge d1 -o out", "shard 2 of 2 is missing");
  expect_failure("piecefs filter merge d1/n0.filter d2/n1.filter -o f", "for the node 'n1'");
  expect_failure("echo new,a | " + build + "--shard 1/2 -o d3", "line 1: the node 'new' is not in");
  EXPECT_EQ(report("piecefs filter merge d1 d2 -o out", "[.filters, .left_out[].node]"),
            R"([3,"idle"])");
  expect_each_node_keeps_its_own("merged");
}

using Plan = FilterCommandTest;

TEST_F(Plan, GivesTheSizeAndTheGarbageLeft) {
  EXPECT_EQ(report("piecefs filter plan --count 50M --false-positives 10%",
                   "[.table_bytes, .hash_count, (.cycles[:3][].garbage_left * 1000 | round)]"),
            "[29897353,4,103,11,1]");
  EXPECT_EQ(report("piecefs filter plan --count 1,000,000 --size 1.25MB",
                   "[.bits_per_id, .hash_count, (.false_positive_rate * 10000 | round)]"),
            "[10,7,82]");
  expect_failure("piecefs filter plan --count 5G", "over the limit of 1 GiB");
}

}  // namespace
}  // namespace piecefs
