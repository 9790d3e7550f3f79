// Lists as real programs print them. Each must keep every live piece and no garbage, or be refused.
#include "gc/lists/keep_list.h"

#include <random>
#include <set>

#include "gc/lists/entry_reader.h"
#include "gc/lists/line_reader.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

constexpr const char* kSatellite = "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa";

struct ReadList {
  std::set<PieceId> likely;
  std::set<PieceId> kept;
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
    });
    return list;
  }

  void expect_all_kept(const std::vector<std::string>& scripts) {
    for (const std::string& script : scripts) {
      ReadList list;
      EXPECT_STREQ(error_of([&] { list = read(script); }).what(), "no error") << script;
      for (const auto& [path, id] : live_) {
        EXPECT_TRUE(list.kept.empty() || list.kept.contains(id)) << script << " loses " << path;
      }
      EXPECT_FALSE(list.likely.empty()) << script;
      EXPECT_FALSE(list.kept.contains(piece_id("garbage.jpg"))) << script;
    }
  }

  // As well, the entries are the pieces and nothing else.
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
};
const std::vector<std::string> kFoundForms{
    "find . -type f",
    "find . -type f -print0",
    "find $PWD -type f",
    "find $PWD//./ -type f",
    "cd $top; find blobs/$ns -type f",
    "find ../../blobs/$ns -type f",
    "find . -type f -exec sha256sum {} +",
    "find $PWD -type f -exec sha256sum -b -z {} +",
};
const std::vector<std::string> kOtherForms{
    "find .",
    "find $PWD",
    "cd ..; find $ns",
    "find . -ls",
    R"(find . -type f -printf '%s %P\n')",
    R"(find . -type f -printf '%P\t%s\n')",
    "find . -type f -exec sha256sum --tag {} +",
    "find . -type f -exec md5sum {} +",
    "du -a",
    "tar c . | tar t",
    "tar c . | tar tv",
    "ls -R",
    "ls -R | grep .",
    "ls -RF",
    "ls -R $PWD",
    "cd $top; ls -R blobs/$ns",
    "ls -lR",
    "ls -laR --time-style=full-iso",
    "ls -lisRh",
    "ls -lnR",
    "ls -lRb",
    "ls -RFQ",
    "find . -depth -ls",
    "ls -RQ",
    "ls -Rb",
    "ls -R --quoting-style=shell-escape",
    "ls -lR --quoting-style=shell-escape-always",
    "ls -R --quoting-style=locale",
    "LC_ALL=C ls -R --quoting-style=c",
    "sqlite3 $db 'SELECT name FROM t'",
    "sqlite3 -header $db 'SELECT n, name, size FROM t'",
    "sqlite3 -header -csv $db 'SELECT n, name, size FROM t'",
    "sqlite3 -quote $db 'SELECT name, n FROM t'",
    "sqlite3 -json $db 'SELECT name FROM t'",
    "sqlite3 -line $db 'SELECT name FROM t'",
    "sqlite3 -header $db 'SELECT hex(id) FROM t'",
    "sqlite3 -column -header $db 'SELECT n, name FROM t'",
    "sqlite3 -box $db 'SELECT name, size FROM t'",
    "sqlite3 -table $db 'SELECT name FROM t'",
    R"(echo ' name '; echo ------; sed 's/^/ /' $clean; printf '(3 rows)\n\n')",
};

TEST_F(KeepList, PlainNamesComeOutExactly) {
  make_pieces("demo", {"a.jpg", "B.jpg", "2026/12/c.tar.gz", "2026/café"});
  expect_exact(kSavedForms);
  expect_exact(kFoundForms);
  expect_exact({"ls -lR", "ls -RF", "ls -RF $PWD", R"(sed 's/.*/"&"/' $clean)",
                R"(sed "s/.*/'&'/" $clean)", "sqlite3 -header -csv $db 'SELECT name FROM t'"});
  expect_all_kept(kOtherForms);
  expect_all_kept({"ls -RC", "ls -Rm", "xargs <$clean", "sed 's/^/level=info name=/' $clean",
                   "paste -sd, $clean | sed 's/.*/{&}/'", "sed s,^,srv/demo/, $clean",
                   R"(sed 's/é/e\xcc\x81/' $clean)", R"(tr / '\\' <$clean)",
                   R"(sed 's/é/\\u00e9/; s/.*/"&",/' $clean)",
                   "sed 's|^|/mnt/.trash/demo/2026-12-01/|' $clean"});
}

TEST_F(KeepList, AwkwardNamesAreKept) {
  make_pieces("demo", {"my photo.jpg",
                       "two  spaces",
                       "it's",
                       "say \"hi\"",
                       "'quoted'",
                       "\"q\"",
                       "it's \"both\"",
                       "a,b;c|d",
                       "back\\slash",
                       "$x*",
                       "#hash",
                       "total 8",
                       "name",
                       "(2 rows)",
                       "----",
                       "notes:",
                       "z",
                       "日本 語",
                       "😀",
                       "a dir/in it/x y",
                       "a dir/b:",
                       "a dir/c",
                       "demo/nested",
                       "a (1).jpg"});
  expect_all_kept(kSavedForms);
  expect_all_kept(kFoundForms);
  expect_all_kept(kOtherForms);
}

TEST_F(KeepList, NamesWithSpaceAtTheirEndsAreKept) {
  make_pieces("demo", {" first", "last ", "Icon\r", "tab\tbed", to_hex(numbered_id(1)) + " "});
  expect_all_kept(kFoundForms);
  expect_all_kept({"ls", "ls -l", "ls -b", "ls -Q", "ls --quoting-style=shell-escape",
                   "sed 's/^/ /' $clean", R"(ls | sed 's/$/\r/')",
                   "sqlite3 -csv $db 'SELECT n, name, size FROM t'"});
}

TEST_F(KeepList, ANameWithANewlineIsKeptWhereTheListCanShowIt) {
  make_pieces("demo", {"two\nlines", "a"});
  expect_all_kept(
      {"find . -type f -print0", "ls -b", "ls --quoting-style=shell-escape", "sha256sum *"});
}

TEST_F(KeepList, ASatellitesIdsComeOutExactly) {
  make_storj_pieces();
  expect_exact(kSavedForms);
  expect_exact(kFoundForms);
  expect_exact(kOtherForms);
  expect_exact({
      "ls *",
      "tr a-z A-Z <$clean",
      R"(sed 's/\.sj1//; s|/||' $clean | xargs -n 3)",
      R"(sed "s|^|D:/node/blobs/$ns/|" $clean | tr / '\\')",
      R"(sed "s|^|trash/$ns/2026-12-01/|" $clean)",
      R"x(sqlite3 $db "SELECT '\x' || lower(hex(id)) FROM t")x",
      "sqlite3 -quote $db 'SELECT id FROM t'",
      R"(sed 's/\.sj1//; s|/||' $clean | tr a-z A-Z | while read -r id; do
           printf '2026-12-01T08:00:00Z\tINFO\tpiecestore\tuploaded\t{"Piece ID": "%s", ' $id
           echo '"Satellite ID": "12EayRS2V1kEsWESU9QMRseFhdxYxKicsiFmxrsLZHeLUtdps3S", "Size": 9}'
         done)",
  });
}

TEST_F(KeepList, StorjsNamesAreKeptInAnyNamespace) {
  make_storj_pieces("demo");
  expect_all_kept(kFoundForms);
  expect_all_kept({"ls -R", "ls -lR $PWD", R"(sed 's/.*/piece=&/' $clean)"});
}

TEST_F(KeepList, DigestsAreKeptWhereverTheirPathsLead) {
  make_pieces("sha256", {to_hex(numbered_id(1)), "2f" + to_hex(numbered_id(2)).substr(2)});
  expect_all_kept({R"(sed 's/.*/1 | \\x& | "\\x&" | \\\\x&/' $clean)"});
  expect_exact({"ls", "sed s/^/sha256:/ $clean", "sed s,^,/elsewhere/, $clean", "ls -l"});
  expect_all_kept({R"(sed 's/.*/  "digest": "sha256:&",/' $clean)", "sed s/^/app@sha256:/ $clean"});
}

TEST_F(KeepList, ASatellitesEntriesMustAllBeIds) {
  make_storj_pieces();
  expect_refused("head -2 $clean; echo a.jpg", 3, "'a.jpg' is not a piece id");
  expect_refused("echo not-an-id; cat $clean", 1, "not a piece id");
  expect_refused("ls", 1, "not a piece id");
  expect_refused("ls -l", 2, "nothing in it is listed");
  expect_refused("ls l7", 1, "not a whole piece id");
  expect_refused("cd l7; sha256sum *", 1, "not a whole piece id");
  expect_refused("head -c -9 $clean", 21, "not a whole piece id");
  expect_refused("sed s,^,blobs/other/, $clean", 1, "namespace 'other'");
  expect_refused("sed s,^,v4weeab67sbgvnbwd5z7tweqsqqun7qox2agpbxy44mqqaaaaaaa/, $clean", 1,
                 "namespace 'v4wee");
}

TEST_F(KeepList, WhatCannotBeReadIsRefusedByItsLine) {
  make_pieces("demo", {"a.jpg", "sub/b.jpg"});
  expect_refused("echo a; echo /mnt/blobs/other/b", 2, "namespace 'other'");
  expect_refused("echo /mnt/demo/blobs/other/b", 1, "namespace 'other'");
  expect_refused("echo file:///mnt/blobs/demo/a%20b", 1, "encoded URL");
  expect_refused("echo blobs/other/b", 1, "namespace 'other'");
  for (const std::string path :
       {"/srv/b", "/mnt/demo/backup/b", "../b", "~/b", "s3://bucket/b", "C:\\files\\b"}) {
    expect_refused("echo '7 " + path + "'", 1, "does not go through blobs/demo/");
  }
  expect_refused("ls -l", 3, "nothing in it is listed");
  expect_refused("ls -F", 2, "nothing in it is listed");
  // With neither this nor a TERM that it knows, ls prints no colours.
  expect_refused("LS_COLORS='di=01;34' ls --color=always", 2, "control character");
  expect_refused(R"(printf 'a\ncaf\xe9\n')", 2, "not UTF-8");
  expect_refused("iconv -t UTF-16LE $clean", 1, "byte-order mark");
  expect_refused("iconv -t UTF-16BE $clean", 1, "byte-order mark");
  expect_refused("iconv -t UTF-16 $clean | head -c -1", 2, "cut short");
  expect_refused("gzip <$clean", 1, "UTF-8");
  expect_refused("find a.jpg gone 2>&1 | sort || :", 2, "error message");
  expect_refused("printf '.\\n├── a.jpg\\n'", 2, "use find");
  expect_refused("seq 65 | xargs", 1, "over 64 words");
  for (const std::string mode : {"column", "table", "box", "markdown"}) {
    expect_refused("sqlite3 $db '.mode " + mode + " --wrap 60' 'SELECT n, hex(id), size FROM t'",
                   mode == "table" || mode == "box" ? 1 : 2, "sqlite3 breaks longer values");
  }
}

TEST_F(KeepList, EachDirectoryThatIsShownMustBeListed) {
  make_pieces("demo", {"a.jpg", "other/b.jpg", "sub/c.jpg", "sub/other/d.jpg"});
  for (const auto& [script, line] :
       std::vector<std::pair<std::string, int>>{{"ls -l *", 10},
                                                {"ls -l * | grep .", 8},
                                                {"ls -l . sub", 4},
                                                {"ls -lisa . sub", 6},
                                                {"ls -l . other sub/other", 5},
                                                {"ls -F *", 8},
                                                {"ls -ld * sub/*", 2},
                                                {"ls -dF * */*", 6},
                                                {"find . -maxdepth 2 -ls | sort -k11", 7}}) {
    expect_refused(script, line, "nothing in it is listed");
  }
  expect_exact({"ls -l . other sub sub/other", "ls -ld * */* */*/*"});
}

TEST_F(KeepList, AnEmptyDirectoryIsAcceptedWhereTheListShowsThatItIs) {
  make_pieces("demo", {"a.jpg", "sub/b.jpg"});
  output_of("mkdir 'blobs/demo/no pieces'");
  expect_exact({"ls -lR", "ls -RF", "find . -ls", "find $PWD -ls", "tar c . | tar t",
                "tar c . | tar tv", "rsync -r --list-only ."});
  expect_refused("mkdir sub/last; find . -ls | sort -k11", 6, "nothing in it is listed");
}

TEST_F(KeepList, EachOfASatellitesDirectoriesMustBeListed) {
  make_storj_pieces();
  output_of(fmt::format("mkdir blobs/{}/22", kSatellite));
  expect_exact({"ls -R", "ls -lR", "find .", "find . -ls", "tar c . | tar t"});
  expect_refused("ls . l7", 2, "nothing in it is listed");
  expect_refused("ls -l . l7", 3, "nothing in it is listed");
}

TEST_F(KeepList, EncodedKeysAreKept) {
  make_pieces("demo", {"my dir/f.jpg", "é+1.jpg", "100%", "a%20b"});
  const std::vector<std::string> scripts{
      "cat $clean", "printf '%s\\n' my%20dir/f.jpg %C3%A9+1.jpg 100%25 a%2520b",
      "printf '%s\\n' my+dir/f.jpg e%cc%81%2B1.jpg 100%25 a%2520b"};
  expect_all_kept(scripts);
  expect_all_kept({R"(printf '"bucket","%s",9\n' my%20dir%2Ff.jpg %C3%A9%2B1.jpg 100%25 a%2520b)"});
  format_.column = "1";
  expect_all_kept(scripts);
  format_.literal = true;
  EXPECT_FALSE(read("echo a%20b").kept.contains(piece_id("a b")));
}

TEST_F(KeepList, QuestionMarksInPlaceOfLettersAreRefused) {
  make_pieces("demo", {"a.jpg", "é.jpg"});
  expect_refused("LC_ALL=C ls -Rq", 3, "question marks");
  format_.literal = true;
  EXPECT_TRUE(read("echo 'what??.jpg'").likely.contains(piece_id("what??.jpg")));
}

TEST_F(KeepList, RsyncsEscapesAreDecoded) {
  make_pieces("demo", {"é.jpg", "é dir/日本 語", "back\\slash é", "a\\#101"});
  expect_exact({"LC_ALL=C rsync -r --list-only .", "rsync -r --list-only ."});
}

TEST_F(KeepList, APieceThatLooksLikeAFrameIsKept) {
  for (const std::string column : {"", "1"}) {
    format_.column = column;
    for (const std::string name : {"piece", "name", "id", "total 8", "# a", "----", "(2 rows)"}) {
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
       {":", "echo; echo ' '", "find .", "find $PWD", "ls -laR", "echo piece_id",
        R"(printf ' x \n---\n(0 rows)\n\n')", R"(printf '\xef\xbb\xbf\r\n')"}) {
    EXPECT_THAT(read(script).likely, IsEmpty()) << script;
  }
}

TEST_F(KeepList, LiteralLinesHaveOneReading) {
  make_pieces("demo", {" a b", "'q'", "name", "caf\xe9", "blobs/other/x", "demo/y"});
  format_.literal = true;
  expect_exact({"cat $clean", "find . -type f", "find $PWD -type f -print0"});
  EXPECT_EQ(read("cat $clean").kept.size(), live_.size());
}

TEST(EntryReader, TheShortCutAgreesWithTheLongWay) {
  std::mt19937 random(1);
  const PieceId id = numbered_id(1);
  for (const std::string name : {"demo", kSatellite}) {
    const std::vector<std::string> parts{
        "/",      "/",        "./",          "..",          "a",
        "-",      ".jpg",     "blobs/",      name,          "/blobs/" + name + "/",
        "trash/", to_hex(id), to_base32(id), storj_path(id)};
    const EntryReader reader(name, false);
    int short_cuts = 0;
    for (int trial = 0; trial < 20'000; ++trial) {
      std::string line;
      for (int count = 1 + random() % 5; count > 0; --count) line += parts[random() % parts.size()];
      const auto quick = reader.read_plain_path(line);
      if (!quick || quick == from_base32(name)) continue;
      ++short_cuts;
      EntryIds slow;
      // What it skips on the way to a satellite's directory may be refused, but is no piece.
      if (error_of([&] { slow = reader.read_line(line, {}); }).code() != 0 && reader.ids_only())
        continue;
      ASSERT_THAT(slow.likely, testing::Contains(*quick)) << line;
      ASSERT_TRUE(reader.ids_only() || spelled_id(line) || slow.spare.empty()) << line;
    }
    EXPECT_GT(short_cuts, 100);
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
