// Every entry of a list must name a piece, whether it comes as a filter or through gc.
#include "tests/cron/cron_test.h"

namespace piecefs {
namespace {

class Entries : public CronTest, public testing::WithParamInterface<bool> {
 protected:
  Outcome sweep(const std::string& options = "") const {
    return GetParam() ? gc(options) : filter_and_sweep(options);
  }
};
INSTANTIATE_TEST_SUITE_P(ByGc, Entries, testing::Bool());

TEST_P(Entries, ARightListTakesAllTheGarbage) {
  change_then_list("seq 10 >>keep.txt; echo ./7 >>keep.txt");
  EXPECT_EQ(sweep().status, 0);
  EXPECT_EQ(live(), 300);
  EXPECT_EQ(status("/sweeps/0/entries"), "300");
  EXPECT_EQ(status("/sweeps/0/missing_entries"), "0");
}

TEST_P(Entries, OneWrongSpellingHoldsTheSweepAndTheMendedListHealsIt) {
  const std::string hex = to_hex(numbered_id(1000));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"d/b.png", "d/b.png?v=3"}, {"R&D.pdf", "R&amp;D.pdf"},         {"target", "link"},
      {"d/below", "way/below"},   {"sha256-" + hex, "sha256:" + hex}, {hex, hex.substr(0, 10)},
      {"Photo.JPG", "photo.jpg"}, {"copy of 1", "copy of 1 (2)"},     {"d/new", "old/new"}};
  output_of("ln -s target mnt/blobs/ns/link; ln -s d mnt/blobs/ns/way");
  for (const auto& [name, line] : cases) {
    write_file(ns_ / name, "live");
    change_then_list(fmt::format("(seq 300; echo '{}') >keep.txt", line));
    const Outcome wrong = sweep();
    EXPECT_EQ(wrong.status, 5) << line;
    EXPECT_THAT(wrong.output, HasSubstr("1 of the list's 301 entries names no piece"));
    EXPECT_THAT(wrong.output,
                HasSubstr(GetParam() ? "line 301: " + line : "--dry-run` names them"));

    change_then_list(fmt::format("(seq 300; echo '{}') >keep.txt", name));
    EXPECT_EQ(sweep().status, 0);
    EXPECT_EQ(read_file(ns_ / name), "live");
    std::filesystem::remove(ns_ / name);
  }
}

TEST_P(Entries, TheBarCanBeRaised) {
  change_then_list("seq 303 >keep.txt");
  for (const auto& [allowed, exit_code] : {std::pair{"2", 5}, {"3", 0}, {"0.9%", 5}, {"1%", 0}}) {
    EXPECT_EQ(sweep(std::string("--allow-missing ") + allowed).status, exit_code) << allowed;
    output_of("piecefs restore mnt");
  }
  EXPECT_EQ(sweep("--allow-missing some").status, 2);
}

TEST_P(Entries, ASweepThatTakesNothingIsNotHeld) {
  change_then_list("rm mnt/blobs/ns/{,d/}junk; seq 310 >keep.txt");
  EXPECT_EQ(sweep().status, 0);
  EXPECT_EQ(status("/sweeps/0/missing_entries"), "10");
}

TEST_P(Entries, PiecesThatWentSinceTheListAreNotMissing) {
  output_of(R"(cd mnt; rm blobs/ns/1; mv blobs/ns/2 blobs/ns/renamed; mv blobs/ns/3 outside
               day=.trash/ns/$(date -u +%F); mkdir -p $day; mv blobs/ns/{4,5} $day; rm $day/5
               echo again >blobs/ns/6)");
  remount("--margin 0s");
  const Outcome swept = sweep();
  EXPECT_EQ(swept.status, 0) << swept.output;
  EXPECT_EQ(status("/sweeps/1/pieces"), "2");
}

TEST_P(Entries, APieceThatWasRenamedBeforeTheListIsMissing) {
  change_then_list("mv mnt/blobs/ns/2 mnt/blobs/ns/renamed");
  EXPECT_EQ(sweep().status, 5);
}

TEST_P(Entries, APieceThatWasDeletedWellBeforeTheListIsMissingWhateverTheMargin) {
  output_of("rm mnt/blobs/ns/2");
  const auto as_of = [](int minutes) {
    return fmt::format("--margin 20m --as-of $(date -u -d '{} minutes' +%FT%TZ)", minutes);
  };
  EXPECT_EQ(sweep(as_of(5)).status, 0);
  EXPECT_EQ(status("/sweeps/0/missing_entries"), "0");
  sweep(as_of(15));
  EXPECT_EQ(status("/sweeps/1/missing_entries"), "1");
}

TEST_P(Entries, PiecesWithOneIdAnswerForOneEntry) {
  const std::string hex(64, 'b');
  change_then_list(
      fmt::format("touch mnt/blobs/ns/{0}.{{json,bin}}; printf '{0}\\nwrong\\n' >>keep.txt", hex));
  EXPECT_EQ(sweep().status, 5);
  EXPECT_EQ(status("/sweeps/0/missing_entries"), "1");
}

TEST_P(Entries, ASecondReadingDoesNotMakeUpForAWrongEntry) {
  change_then_list(R"(touch mnt/blobs/ns/{a%20b,'a b',$'\xc3\xa9',$'e\xcc\x81',api_key}
                      (echo api_key; seq 300; echo a%20b; echo $'\xc3\xa9') >keep.txt)");
  EXPECT_EQ(sweep().status, 0);
  EXPECT_EQ(live(), 305);
  change_then_list("touch mnt/blobs/ns/b.png; echo 'b.png?v=3' >>keep.txt");
  EXPECT_EQ(sweep().status, 5);
  EXPECT_EQ(status("/sweeps/1/missing_entries"), "1");
}

TEST_P(Entries, ManySecondReadingsStillNameTheirPieces) {
  change_then_list(
      R"(mkdir mnt/blobs/ns/$'e\xcc\x81'; (cd mnt/blobs/ns/$'e\xcc\x81'; seq 5000 | xargs touch)
                      seq 5000 | sed $'s,^,\xc3\xa9/,' >>keep.txt)");
  EXPECT_EQ(sweep().status, 0);
  EXPECT_EQ(live(), 5300);
}

TEST_P(Entries, AStemBesideItsDirectoryIsAnEntry) {
  change_then_list(R"(mkdir -p mnt/blobs/ns/v/12; touch mnt/blobs/ns/v/{12.mp4,12/thumb.jpg}
                      printf 'v/12\nv/12/thumb.jpg\n' >>keep.txt)");
  const Outcome held = sweep();
  EXPECT_EQ(held.status, 5);
  EXPECT_THAT(held.output, HasSubstr("--as-of 20"));
}

using Gc = CronTest;

TEST_F(Gc, AnEmptyFirstEntryIsNoSignOfUtf16) {
  output_of(R"(piecefs gc mnt/blobs/ns --literal -- printf '%s\0' '' {1..300})");
  EXPECT_EQ(live(), 300);
  for (const std::string order : {"le", "be"}) {
    output_of(R"(printf 'photo1\n中\n' | iconv -f utf-8 -t utf-16)" + order + " >keep.txt");
    EXPECT_THAT(gc().output, HasSubstr("UTF-16 without")) << order;
  }
}

TEST_F(Gc, AnExportOfACountingFilterDoesNotClaimThatEveryEntryNamesAPiece) {
  EXPECT_THAT(
      output_of(
          R"(piecefs filter counting create c --namespace ns --count 300 --false-positives 1e-9
                           piecefs filter counting add c keep.txt; piecefs filter counting export c -o f --sum $(piecefs filter counting show c --json | jq -r .sum)
                           piecefs sweep mnt f)"),
      HasSubstr("too few for this filter"));
}

TEST_F(Gc, ACoarseFilterDoesNotClaimThatEveryEntryNamesAPiece) {
  change_then_list("seq 6000 >keep.txt; cd mnt/blobs/ns; seq 301 6100 | xargs touch; cd -");
  EXPECT_THAT(filter_and_sweep("--false-positives 10%").output,
              HasSubstr("too few for this filter"));
}

TEST_F(Gc, SweepsNothingIfItsCommandFails) {
  for (const char* command :
       {"sh -c 'seq 100; exit 3'", "sh -c 'seq 100; kill $$'", "absent", "true"}) {
    EXPECT_EQ(run(std::string("piecefs gc mnt/blobs/ns -- ") + command).status, 1) << command;
  }
  EXPECT_EQ(run("piecefs gc mnt/blobs/ns").status, 2);
  EXPECT_EQ(run("piecefs gc mnt/blobs/ns/d --keep keep.txt").status, 1);
  EXPECT_EQ(live(), 302);
}

TEST_F(Gc, DatesTheListBeforeItsCommandStartsAndPassesItsWordsOn) {
  output_of(R"(piecefs gc mnt/blobs/ns -- sh -c 'test "$*" = "[a,b] {} --json  gc" && seq 300 &&
               echo new >mnt/blobs/ns/new' sh '[a,b]' {} --json '' gc)");
  EXPECT_EQ(live(), 301);
}

TEST_F(Gc, ADryRunNamesWhatWouldGo) {
  change_then_list("touch mnt/blobs/ns/$'a\\nb'; echo gone >>keep.txt");
  const std::string expected = path("a\nb") + '\0' + path("d/junk") + '\0' + path("junk") + '\0';
  EXPECT_EQ(gc("--dry-run --names -0 2>/dev/null | sort -z").output, expected);
  EXPECT_THAT(gc("--dry-run --names 2>/dev/null").output, HasSubstr(path("a\\x0ab") + '\n'));
  EXPECT_EQ(gc("--dry-run --json | jq -c .missing").output, R"([{"line":301,"entry":"gone"}])"
                                                            "\n");
  output_of("piecefs filter build keep.txt --namespace ns -o f");
  EXPECT_EQ(output_of("piecefs sweep mnt f --dry-run --names --json 2>/dev/null | jq length"),
            "3\n");
  EXPECT_EQ(live(), 303);
}

TEST_F(Gc, BuildingIntoAMountSaysThatTheSweepIsHeld) {
  change_then_list("echo wrong >>keep.txt");
  const Outcome built =
      run("piecefs filter build keep.txt --namespace ns -o mnt/.control/f >/dev/null");
  EXPECT_EQ(built.status, 5);
  EXPECT_THAT(built.output, HasSubstr("sweep 1 is held"));
}

TEST_F(Gc, AnotherNodesFilterIsHeldEvenIfItKnowsMostPieces) {
  change_then_list("(cd mnt/blobs/ns; seq 3000 | xargs tee >/dev/null)");
  output_of(R"((seq 3000 | sed s/^/n1,/; seq 1000 4000 | sed s/^/n2,/) >table
               piecefs filter build --by-node table --namespace ns -o filters)");
  EXPECT_EQ(run("piecefs sweep mnt filters/n2.filter").status, 5);
  output_of("piecefs restore mnt; piecefs set mnt ns node=; piecefs sweep mnt filters/n1.filter");
  output_of("piecefs set mnt ns node=N1.; piecefs sweep mnt filters/n1.filter");
  EXPECT_THAT(run("piecefs sweep mnt filters/n2.filter").output, HasSubstr("for the node n2"));
}

}  // namespace
}  // namespace piecefs
