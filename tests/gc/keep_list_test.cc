// Lists as real programs print them. Each must give one entry for each piece, or be refused.
#include "gc/lists/keep_list.h"

#include <algorithm>
#include <map>
#include <set>

#include "gc/lists/line_reader.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

constexpr const char* kSatellite = "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa";

struct ReadList {
  std::set<PieceId> likely;
  std::set<PieceId> kept;
  std::map<uint64_t, std::set<PieceId>> readings_by_line;  // of the entries
};

class KeepList : public ScratchTest {
 protected:
  // Makes the pieces, the file `clean` that lists them, and a database of them.
  void make_pieces(const std::string& name, const std::vector<std::string>& paths) {
    format_.namespace_name = name;
    std::string clean;
    std::string sql = "CREATE TABLE t(n, name, size, id);";
    for (const std::string& path : paths) {
      const Path file = scratch_ / "blobs" / name / path;
      std::filesystem::create_directories(file.parent_path());
      write_file(file, path);
      live_[path] = piece_id(path);
      clean += path + "\n";
      sql += fmt::format("INSERT INTO t VALUES (7, CAST(X'{:02x}' AS TEXT), 4096, X'{}');",
                         fmt::join(std::vector<uint8_t>(path.begin(), path.end()), ""),
                         to_hex(piece_id(path)));
    }
    write_file(scratch_ / "clean", clean);
    write_file(scratch_ / "sql", "BEGIN;" + sql + "COMMIT;");
    output_of("sqlite3 db <sql");
  }

  void make_storj_pieces(const std::string& name = kSatellite) {
    std::vector<std::string> paths{storj_path(numbered_id(99)).substr(0, 53)};
    for (int i = 0; i < 20; ++i) paths.push_back(storj_path(numbered_id(i)));
    make_pieces(name, paths);
  }

  // The script starts in the namespace's directory, and $top is above blobs/.
  ReadList read(const std::string& script) {
    output_of(
        fmt::format("export LC_ALL=C.UTF-8; top=$PWD; ns={}; clean=$top/clean; db=$top/db\n"
                    "mkdir -p blobs/$ns; cd blobs/$ns; {{ {}\n}} >$top/list",
                    format_.namespace_name, script));
    ReadList list;
    read_keep_list(File::open(scratch_ / "list", O_RDONLY), format_, [&](const ListBatch& batch) {
      list.likely.insert(batch.ids.begin(), batch.ids.end());
      list.kept.insert(batch.ids.begin(), batch.ids.end());
      list.kept.insert(batch.spare_ids.begin(), batch.spare_ids.end());
      for (size_t i = 0; i < batch.entries.size(); ++i) {
        list.readings_by_line[batch.entries[i].line_number].insert(batch.ids[i]);
      }
      for (size_t i = 0; i < batch.spare_ids.size(); ++i) {
        const size_t owner = batch.spare_owners.at(i);
        if (owner == ListBatch::kNoEntry) continue;
        list.readings_by_line[batch.entries.at(owner).line_number].insert(batch.spare_ids[i]);
      }
    });
    return list;
  }

  // Every piece is kept, and every entry names exactly one.
  void expect_all_kept(const std::vector<std::string>& scripts) {
    for (const std::string& script : scripts) {
      ReadList list;
      EXPECT_STREQ(error_of([&] { list = read(script); }).what(), "no error") << script;
      for (const auto& [path, id] : live_) {
        EXPECT_TRUE(list.kept.contains(id)) << script << " loses " << path;
      }
      for (const auto& [line, readings] : list.readings_by_line) {
        EXPECT_EQ(pieces_among(readings), 1) << script << ", line " << line;
      }
      EXPECT_EQ(list.likely.size(), live_.size()) << script;
    }
  }

  size_t pieces_among(const std::set<PieceId>& ids) const {
    return std::ranges::count_if(live_,
                                 [&](const auto& piece) { return ids.contains(piece.second); });
  }

  // The likeliest readings are the pieces and nothing else.
  void expect_exact(const std::vector<std::string>& scripts) {
    std::set<PieceId> live;
    for (const auto& [path, id] : live_) live.insert(id);
    for (const std::string& script : scripts) {
      EXPECT_STREQ(error_of([&] { EXPECT_TRUE(read(script).likely == live) << script; }).what(),
                   "no error")
          << script;
    }
  }

  void expect_refused(const std::string& script, int line, const std::string& cause) {
    const Error error = error_of([&] { read(script); });
    EXPECT_THAT(error.what(), HasSubstr(fmt::format("list, line {}: ", line))) << script;
    EXPECT_THAT(error.what(), HasSubstr(cause)) << script;
  }

  ListFormat format_{"demo"};
  std::map<std::string, PieceId> live_;
};

const std::vector<std::string> kSavedForms{
    "cat $clean",
    "head -c -1 $clean",
    R"(sed 's/$/\r/' $clean)",
    R"(tr '\n' '\r' <$clean)",
    R"(tr '\n' '\0' <$clean)",
    R"(tr '\n' '\0' <$clean; echo)",
    R"(printf '\xef\xbb\xbf'; cat $clean)",
    R"(sed 's/^/\xef\xbb\xbf/' $clean)",
    R"(sed 's/$/\r/' $clean | iconv -t UTF-16)",
    R"(printf '\xfe\xff'; iconv -t UTF-16BE $clean)",
    "echo; sed G $clean",
    R"(sed 's/.*/  &\t /' $clean)",
    R"(sed 's/$/\xc2\xa0/' $clean)",
    "echo '# kept by hand'; cat $clean",
    "echo '```'; cat $clean; echo '```'",
};
const std::vector<std::string> kFoundForms{
    "find . -type f",
    "find . -type f -print0",
    "find $PWD -type f",
    "find $PWD//./ -type f",
    "cd $top; find blobs/$ns -type f",
    "find ../../blobs/$ns -type f",
    "find .",
    "find . -depth",
    "find . -print0",
    R"(find . | sed 's/$/\r/')",
    "find $PWD",
    "find $top/blobs",
    "cd ..; find $ns",
    "cd ..; find $ns/",
    "tar c . | tar t --quoting-style=literal",
    "sed s,^,/mnt/.trash/$ns/2026-12-01/, $clean",
    "sed s,^,.trash/$ns/2026-12-01/, $clean",
    "cat $clean; find . -type f; find $PWD -type f; sed s,^,$ns/, $clean",
};
const std::vector<std::string> kQueriedForms{
    "sqlite3 $db 'SELECT name FROM t'",
    "sqlite3 -header -csv $db 'SELECT name FROM t'",
    "sqlite3 -header -csv $db 'SELECT name AS storage_key FROM t'",
    "sqlite3 -header -quote $db 'SELECT name FROM t'",
    "sqlite3 -header $db 'SELECT hex(id) FROM t'",
    "sqlite3 -column -header $db 'SELECT name AS x FROM t'",
    "sqlite3 -box $db 'SELECT name FROM t'",
    "sqlite3 -table $db 'SELECT name FROM t'",
    "sqlite3 -markdown $db 'SELECT name FROM t'",
    "for half in 0 1; do sqlite3 -header $db \"SELECT name FROM t WHERE rowid % 2 = $half\"; done",
    R"(echo ' x '; echo ------; sed 's/^/ /' $clean; printf '(3 rows)\n\n')",
};

struct Listing {
  std::string script;
  int refused_line = 1;
};
const std::vector<Listing> kListings{
    {"ls -l"},
    {"ls -l | tail -n +2"},
    {"ls -lisah | tail -n +2"},
    {"ls -R"},
    {"ls -RQ"},
    {"ls -lR"},
    {"ls -R $PWD"},
    {"find . -ls"},
    {"tar c -T $clean | tar tv"},
    {"rsync -r --list-only ."},
    {"du -a"},
    {"du -ah $PWD"},
    {"find . -type f -exec sha256sum {} +"},
    {"find . -type f -exec sha256sum -b -z {} +"},
    {"find . -type f -exec sha256sum --tag {} +"},
    {"find . -type f -exec md5sum {} +"},
    {"printf '.\\n├── a.jpg\\n'", 2},
};

TEST_F(KeepList, PlainNamesComeOutExactly) {
  make_pieces("demo", {"a.jpg", "B.jpg", "2026/12/c.tar.gz", "2026/café", "my photo, v2: final"});
  expect_exact(kSavedForms);
  expect_exact(kFoundForms);
  expect_exact(kQueriedForms);
  expect_exact({R"(sed 's/.*/"&"/' $clean)", R"(sed "s/.*/'&'/" $clean)", "sed 's/.*/“&”/' $clean",
                R"(sed 's/.*/" & "/' $clean)", R"(echo [; sed 's/.*/  "&",/' $clean; echo ])",
                R"(sed 's,^,D:/blobs/demo/,' $clean | tr / '\\')"});
  expect_all_kept({R"(sed 's/é/e\xcc\x81/' $clean)", R"(tr / '\\' <$clean)",
                   R"(sed 's/é/\\u00e9/; s/.*/"&"/' $clean)", "cd ..; find . -type f"});
}

TEST_F(KeepList, APlainNameHasNoOtherReading) {
  make_pieces("demo", {"file, final.pdf", "copy of a.jpg", "key=a.jpg", "a+b", "notes:", "total 8",
                       "#hash", "what??", "x/demo/a.jpg", "x-" + to_hex(numbered_id(1))});
  for (const std::string script : {"cat $clean", R"(sed 's/$/\r/' $clean)", "find . -type f"}) {
    expect_exact({script});
    EXPECT_EQ(read(script).kept.size(), live_.size()) << script;
  }
}

TEST_F(KeepList, AwkwardNamesAreKept) {
  make_pieces("demo", {"my photo.jpg", "two  spaces", "it's", "say \"hi\"", "'quoted'", "\"q\"",
                       "it's \"both\"", "a,b;c|d", "back\\slash", "$x*", "#hash", "name", "z",
                       "日本 語", "😀", "a dir/in it/x y", "a dir/b:", "a dir/c", "a (1).jpg"});
  expect_all_kept(kSavedForms);
  expect_all_kept({"find . -type f", "find $PWD", "sqlite3 -csv $db 'SELECT name FROM t'",
                   "sqlite3 -quote $db 'SELECT name FROM t'"});
  for (const std::string style : {"c", "escape", "shell-escape-always", "locale"}) {
    expect_all_kept({"find . -type f -exec ls --quoting-style=" + style + " {} +"});
  }
}

TEST_F(KeepList, ADirectoryMayHaveTheNamespacesName) {
  make_pieces("demo", {"a", "demo/nested", "x/blobs/demo", "blobs/demo/deep"});
  expect_all_kept({"cat $clean", "find . -type f", "find $PWD -type f",
                   "sed s,^,demo/, $clean | head -2; tail -2 $clean"});
}

TEST_F(KeepList, NamesWithSpaceAtTheirEndsAreKept) {
  make_pieces("demo", {" first", "last ", "Icon\r", "tab\tbed"});
  expect_all_kept({"find . -type f", "find $PWD -print0", "ls", "ls -b", "ls -Q",
                   "ls --quoting-style=shell-escape", "sed 's/^/ /' $clean",
                   R"(ls | sed 's/$/\r/')", "sqlite3 -csv $db 'SELECT name FROM t'"});
}

TEST_F(KeepList, ANameWithANewlineIsKeptWhereTheListCanShowIt) {
  make_pieces("demo", {"two\nlines", "a"});
  expect_all_kept({"find . -type f -print0", "ls -b", "ls --quoting-style=shell-escape"});
}

TEST_F(KeepList, AWrongLineIsOneEntryThatNamesNothing) {
  const std::string hex = to_hex(numbered_id(1));
  make_pieces("demo", {"a.jpg", "d/b.png", "R&D.pdf", "a b", hex});
  for (const std::string& line : std::vector<std::string>{
           "d/b.png?v=3", "R&amp;D.pdf", hex.substr(0, 10), "a.jpg d/b.png", "a.jpg,d/b.png",
           "\"a.jpg\",\"d/b.png\"", "copy of a.jpg", "name=a.jpg", "app@sha256:" + hex, "a+b",
           "old/demo/a.jpg", "(a.jpg)", "a.jpg*", "d"}) {
    const ReadList list = read("echo '" + line + "'");
    EXPECT_EQ(list.likely.size(), 1) << line;
    EXPECT_EQ(pieces_among(list.kept), 0) << line;
  }
}

TEST_F(KeepList, ACommentKeepsNothingThatItMentions) {
  make_pieces("demo", {"a.jpg"});
  for (const std::string column : {"", "1"}) {
    format_.column = column;
    const ReadList list = read("echo '# a.jpg'; echo b; echo \"# $PWD/a.jpg\"; echo '# b, a.jpg'");
    EXPECT_EQ(list.likely, std::set{piece_id("b")}) << column;
    EXPECT_EQ(pieces_among(list.kept), 0) << column;
  }
}

TEST_F(KeepList, ASatellitesIdsComeOutExactly) {
  make_storj_pieces();
  expect_exact(kSavedForms);
  expect_exact(kFoundForms);
  expect_exact(kQueriedForms);
  expect_exact({
      "tr a-z A-Z <$clean",
      "echo '#by hand'; cat $clean",
      R"(sed 's/\.sj1//; s|/||' $clean)",
      R"(sed "s|^|D:/my node/blobs/$ns/|" $clean | tr / '\\')",
      R"(sed "s|^|trash/$ns/2026-12-01/|" $clean)",
      R"x(sqlite3 $db "SELECT '\x' || lower(hex(id)) FROM t")x",
      R"x(sqlite3 $db "SELECT '0x' || hex(id) FROM t")x",
      "sqlite3 -quote $db 'SELECT id FROM t'",
  });
}

TEST_F(KeepList, StorjsNamesAreKeptInAnyNamespace) {
  make_storj_pieces("demo");
  expect_exact(kFoundForms);
}

TEST_F(KeepList, DigestsAreKeptWhereverTheirPathsLead) {
  make_pieces("sha256", {to_hex(numbered_id(1)), "2f" + to_hex(numbered_id(2)).substr(2)});
  expect_exact({"ls", "sed s/^/sha256:/ $clean", "sed 's,^,/else where/,' $clean",
                R"(sed 's/.*/"\\\\x&"/' $clean)"});
  expect_refused("printf %s ./*", 1, "several ids");
  expect_refused("printf %s $PWD/*", 1, "several ids");
  expect_refused("echo ./*", 1, "several ids");
  expect_refused("sed s/$/.jpg/ $clean | paste -sd,", 1, "several ids");
}

TEST_F(KeepList, ASatellitesEntriesMustAllBeIds) {
  make_storj_pieces();
  expect_refused("head -2 $clean; echo a.jpg", 3, "'a.jpg' is not a piece id");
  expect_refused("echo not-an-id; cat $clean", 1, "not a piece id");
  expect_refused("ls", 1, "not a piece id");
  expect_refused("ls l7", 1, "not a piece id");
  expect_refused("head -c -9 $clean", 21, "not a piece id");
  expect_refused("sed s/^/piece=/ $clean", 1, "not a piece id");
  expect_refused("find . -type f | xargs -n 2", 1, "several ids");
  expect_refused("printf %s $PWD/*/*", 1, "several ids");
  expect_refused("printf %s $(tail -1 $clean) $PWD/l7/*", 1, "several ids");
  expect_refused("find $PWD -type f | xargs -n 2", 1, "several ids");
  expect_refused("sed s,^,blobs/other/, $clean", 1, "namespace 'other'");
  expect_refused("sed s,^,v4weeab67sbgvnbwd5z7tweqsqqun7qox2agpbxy44mqqaaaaaaa/, $clean", 1,
                 "namespace 'v4wee");
  expect_refused("mkdir 22; find . | sort", 2, "'./22' is not a piece id");
}

TEST_F(KeepList, ListingsAreRefusedWithWhatToUse) {
  make_pieces("demo", {"a.jpg", "sub/b.jpg"});
  for (const auto& [script, line] : kListings) {
    expect_refused(script, line, "use find . -type f, or --column for a table, or give --literal");
  }
  expect_refused("ls *", 3, "use find . -type f");
}

TEST_F(KeepList, ASatellitesListingsAreRefused) {
  make_storj_pieces();
  for (const auto& [script, line] : kListings) expect_refused(script, line, "use find . -type f");
}

TEST_F(KeepList, ATableOfSeveralColumnsNeedsItsColumn) {
  make_pieces("demo", {"a.jpg", "sub/b c.jpg"});
  for (const std::string mode : {"csv", "list", "tabs", "column", "table", "box", "markdown"}) {
    const std::string query = "sqlite3 -header $db '.mode " + mode + "' 'SELECT size, name FROM t'";
    format_.column = "";
    expect_refused(query, mode == "column" ? 2 : 1, "--column");
    format_.column = "name";
    if (mode != "column") expect_exact({query});
  }
  format_.column = "";
  expect_refused(R"(printf ' a | b \n---+---\n 1 | x\n')", 2, "--column");
}

TEST_F(KeepList, WhatCannotBeReadIsRefusedByItsLine) {
  make_pieces("demo", {"a.jpg", "sub/b.jpg"});
  expect_refused("echo a; echo /mnt/blobs/other/b", 2, "namespace 'other'");
  expect_refused("echo /mnt/demo/blobs/other/b", 1, "namespace 'other'");
  expect_refused("echo blobs/other/b", 1, "namespace 'other'");
  for (const std::string path : {"/srv/b", "/mnt/demo/backup/b", "../b", "a/../../b", "~/b",
                                 "s3://bucket/b", "C:\\files\\b"}) {
    expect_refused("echo '" + path + "'", 1, "does not go through blobs/demo/");
  }
  // With neither this nor a TERM that it knows, ls prints no colours.
  expect_refused("LS_COLORS='di=01;34' ls --color=always", 2, "control character");
  expect_refused(R"(printf 'a\ncaf\xe9\n')", 2, "not UTF-8");
  expect_refused("iconv -t UTF-16LE $clean", 1, "byte-order mark");
  expect_refused("iconv -t UTF-16BE $clean", 1, "byte-order mark");
  expect_refused("iconv -t UTF-16 $clean | head -c -1", 2, "cut short");
  expect_refused("find a.jpg gone 2>&1 | sort || :", 2, "error message");
  expect_refused("echo '-[ RECORD 1 ]--'", 1, "psql -At");
  for (const std::string mode : {"column", "table", "box", "markdown"}) {
    expect_refused("sqlite3 $db '.mode " + mode + " --wrap 60' 'SELECT hex(id) FROM t'",
                   mode == "table" || mode == "box" ? 1 : 2, "sqlite3 breaks longer values");
  }
}

TEST_F(KeepList, ACompressedListIsRefusedAsSuch) {
  // Each is how the tool starts its output.
  const std::vector<std::pair<std::string, std::string>> starts{
      {R"(\x1f\x8b\x08\x00)", "gzip -d"}, {R"(\x28\xb5\x2f\xfd\x04)", "zstd -d"},
      {R"(\xfd7zXZ\x00)", "xz -d"},       {R"(BZh91AY&SY\xc1)", "bzip2 -d"},
      {R"(PK\x03\x04\x0a\x00)", "unzip"}, {R"(\x04\x22\x4d\x18\x64)", "lz4 -d"}};
  for (const ListFormat& format : {ListFormat{"demo"}, ListFormat{"demo", true},
                                   ListFormat{"demo", false, "1"}, ListFormat{kSatellite}}) {
    format_ = format;
    for (const auto& start : starts) {
      const Error error = error_of([&] { read("printf '" + start.first + "'"); });
      EXPECT_THAT(error.what(), HasSubstr("list is compressed; unpack it with " + start.second));
      EXPECT_THAT(error.what(), testing::Not(HasSubstr("--literal")));
    }
  }
  format_ = {"demo"};
  EXPECT_EQ(read("echo BZh9.txt").likely, std::set{piece_id("BZh9.txt")});
}

TEST_F(KeepList, ADirectoryWithNothingListedInItIsNotPassedOver) {
  make_pieces("demo", {"a.jpg", "sub/b.jpg", "sub2"});
  EXPECT_TRUE(read("ls").likely.contains(piece_id("sub")));
  EXPECT_EQ(read("ls -a").likely.size(), 3);
  EXPECT_TRUE(read("find . -maxdepth 1").likely.contains(piece_id("sub")));
  expect_refused("ls -F", 2, "nothing in it is listed");
  EXPECT_TRUE(read("mkdir empty; find .").likely.contains(piece_id("empty")));
}

TEST_F(KeepList, APieceThatLooksLikeADirectoryIsKept) {
  const ReadList list = read("echo ./a; echo ./a/stale");
  EXPECT_EQ(list.likely, std::set{piece_id("a/stale")});
  EXPECT_TRUE(list.kept.contains(piece_id("a")));
}

TEST_F(KeepList, EncodedKeysAreKept) {
  make_pieces("demo", {"my dir/f.jpg", "é+1.jpg", "100%", "a%20b"});
  const std::vector<std::string> scripts{
      "cat $clean", "printf '%s\\n' my%20dir/f.jpg %C3%A9+1.jpg 100%25 a%2520b",
      "printf 'file:///m/blobs/demo/%s\\n' my%20dir%2Ff.jpg e%cc%81%2B1.jpg 100%25 a%2520b"};
  expect_all_kept(scripts);
  format_.column = "1";
  expect_all_kept(scripts);
  format_.literal = true;
  EXPECT_FALSE(read("echo a%20b").kept.contains(piece_id("a b")));
}

TEST_F(KeepList, APieceThatLooksLikeAFrameIsKept) {
  for (const std::string column : {"", "1"}) {
    format_.column = column;
    for (const std::string name : {"piece", "name", "id", "# a", "----", "(2 rows)"}) {
      for (const std::string script :
           {"echo \"$n\"", "echo \"$n\"; echo a", "echo a; echo \"$n\""}) {
        EXPECT_TRUE(read(fmt::format("n='{}'; {}", name, script)).kept.contains(piece_id(name)))
            << name << " in " << script << " with the column " << column;
      }
    }
  }
}

TEST_F(KeepList, ALineMayBeAsLongAsTheLimit) {
  EXPECT_EQ(read(fmt::format("printf '%0{}d\\n' 0", kMaxLineBytes)).likely.size(), 1);
  expect_refused(fmt::format("echo a; printf '%0{}d\\n' 0", kMaxLineBytes + 1), 2,
                 "limit of 16384");
}

TEST_F(KeepList, AFrameWithoutRowsHasNoEntries) {
  for (const char* script :
       {":", "echo; echo ' '", "find .", "find $PWD", "echo piece_id",
        R"(printf ' x \n---\n(0 rows)\n\n')", R"(printf '\xef\xbb\xbf\r\n')"}) {
    EXPECT_THAT(read(script).likely, IsEmpty()) << script;
  }
}

TEST_F(KeepList, LiteralLinesHaveOneReading) {
  make_pieces("demo", {" a b", "'q'", "name", "caf\xe9", "blobs/other/x", "demo/y", "total 8"});
  format_.literal = true;
  expect_exact({"cat $clean", "find .", "find $PWD -type f -print0"});
  EXPECT_EQ(read("cat $clean").kept.size(), live_.size());
}

TEST_F(KeepList, NoDirectoryIsAnEntryBetweenBuffers) {
  for (const std::string order : {R"(&\n&\/a)", R"(&\/a\n&)"}) {
    const ReadList list = read("seq -f './d%0200g' 5000 | sed 's/.*/" + order + "/'");
    EXPECT_EQ(list.likely.size(), 5000) << order;
  }
}

TEST_F(KeepList, NoLineIsLostBetweenBuffers) {
  for (const std::string filter : {"cat", "iconv -t UTF-16", R"(tr '\n' '\0')"}) {
    const ReadList list = read("seq -f '😀日本語日本語日本語%g' 25000 | " + filter);
    ASSERT_EQ(list.kept.size(), 25'000) << filter;
    for (int i = 1; i <= 25'000; ++i) {
      ASSERT_TRUE(list.kept.contains(sha256(fmt::format("😀日本語日本語日本語{}", i)))) << i;
    }
  }
}

}  // namespace
}  // namespace piecefs
