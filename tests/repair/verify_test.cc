#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "fs/admin/repair/bare_store.h"
#include "gc/storj_piece.h"
#include "tests/repair/repair_test.h"

namespace piecefs {
namespace {

using testing::ContainsRegex;

class Verify : public RepairTest {
 protected:
  // Changes the index of the unmounted store, as a bug would.
  void tamper(const std::function<void(Catalog&, const PieceName&, Version)>& change) const {
    const Layout layout(store_);
    BareStore store(layout, system_clock());
    {
      const WriteTransaction transaction(store.index);
      const PieceName name{store.catalog.directories.follow(kBlobsRoot, {"ns"})->id, "a"};
      change(store.catalog, name, store.catalog.versions_of(name).at(0));
    }
    store.index.checkpoint();
  }

  void expect_status_to_equal_a_recount() const {
    const auto recount = nlohmann::json::parse(output_of("piecefs verify store --json"));
    for (const auto& [state, directory] : {std::pair("live", "blobs"), {"trash", ".trash"}}) {
      const std::string counted = status(fmt::format("/namespaces/ns/{}/pieces", state));
      EXPECT_EQ(counted, recount[state]["pieces"].dump()) << state;
      EXPECT_EQ(status(fmt::format("/namespaces/ns/{}/bytes", state)),
                recount[state]["bytes"].dump());
      EXPECT_EQ(counted, std::to_string(files_below(mount_ / directory).size())) << state;
    }
  }
};

using StorjPiece = ScratchTest;

TEST_F(StorjPiece, EveryPieceThatANodeWroteIsWholeUntilABitFlips) {
  REQUIRE_STORJ_DATA();
  output_of(fmt::format("tar xzf '{}'", (storj_data() / "storage.tar.gz").string()));
  const Path blobs = scratch_ / "storage/blobs";
  std::set<std::string> defects;
  for (const std::string& name : files_below(blobs)) {
    EXPECT_TRUE(has_storj_header(name.substr(name.find('/') + 1))) << name;
    std::string file = read_file(blobs / name);
    EXPECT_EQ(storj_piece_defect(file), std::nullopt) << name;
    file.back() ^= 1;
    defects.insert(storj_piece_defect(file).value_or("none"));
  }
  EXPECT_THAT(defects, ElementsAre(HasSubstr("BLAKE3"), HasSubstr("SHA-256")));
}

// storj/storj#4194
TEST_F(Verify, ListsEachBrokenStorjPiecePackedOrLoose) {
  for (const char* options : {"", "--no-packs"}) {
    output_of(fmt::format("rm -rf store; piecefs init store {}", options));
    mount();
    std::string garbled = storj_file(2, 3000);
    garbled.replace(0, 40, 40, '\xff');
    std::string flipped = storj_file(3, 300'000, true);
    flipped[299'000] ^= 1;
    put(storj_name(0), "");
    put(storj_name(1), storj_file(1, 0).substr(1));
    put(storj_name(2), garbled);
    put(storj_name(3), flipped);
    put(storj_name(4), storj_file(4, 300'000, true));
    put(storj_name(5), storj_file(5, 0));
    put(storj_name(6).substr(0, storj_name(6).size() - 4), "an old piece has no header");
    unmount();
    const std::string output = damage_found();
    EXPECT_THAT(output, HasSubstr(storj_name(0) + ": it has 0 bytes"));
    EXPECT_THAT(output, HasSubstr(storj_name(1) + ": it has 511 bytes"));
    EXPECT_THAT(output, HasSubstr(storj_name(2) + ": its header is garbled"));
    EXPECT_THAT(output, HasSubstr(storj_name(3) + ": its content does not match the BLAKE3"));
    EXPECT_THAT(output, HasSubstr("Problems: 4."));
  }
}

TEST_F(Verify, APackedPieceThatFailsItsChecksumGivesEioAndIsListed) {
  mount();
  const std::string content = sample_content(1, 600'000);
  put("ns/flipped", content);
  put("ns/neighbour", "whole");
  put("ns/swept", "in the trash");
  sweep_keeping("ns", "flipped neighbour");
  flip_in_pack(content.substr(590'000, 16));
  flip_in_pack("in the trash");

  EXPECT_EQ(error_of([&] { read_file(blobs_ / "ns/flipped"); }).code(), EIO);
  EXPECT_EQ(read_file(blobs_ / "ns/neighbour"), "whole");
  const std::string output = damage_found();
  EXPECT_THAT(output, HasSubstr("blobs/ns/flipped: its record in packs/00000000 at byte 0 fails"));
  EXPECT_THAT(output, HasSubstr(trash_day("ns").lexically_relative(mount_) / "swept: "));
  EXPECT_THAT(output, HasSubstr("Problems: 2."));
  unmount();
  EXPECT_EQ(damage_found(), output);
}

TEST_F(Verify, ListsDamagedHeadersAndWhatIsCutShortOrMissing) {
  mount();
  put("ns/header", "1");
  put("ns/cut", sample_content(1, 9000));
  put("ns/short", sample_content(2, kLooseBytes));
  put("ns/lost", sample_content(3, kLooseBytes));
  unmount();
  flip_in_pack("ns/header");
  output_of("cd store/.piecefs; truncate -s 8192 packs/* loose/0/ns/short; rm loose/0/ns/lost");
  const std::string output = damage_found();
  EXPECT_THAT(output, ContainsRegex("blobs/ns/header: [^\n]* has a damaged header"));
  EXPECT_THAT(output, ContainsRegex("blobs/ns/cut: [^\n]* is cut short"));
  EXPECT_THAT(output, HasSubstr("blobs/ns/short: its file loose/0/ns/short has 8192 bytes"));
  EXPECT_THAT(output, HasSubstr("blobs/ns/lost: its file was not found"));
  std::filesystem::remove(pack_);
  EXPECT_THAT(damage_found(), ContainsRegex("blobs/ns/header: [^\n]* or missing"));
}

TEST_F(Verify, ReportsSpaceThatNoPieceOwnsAndKeepsNamesAsText) {
  mount();
  put("ns/a", sample_content(1, 10'000));
  put("ns/b", "kept");
  unmount();
  tamper([](Catalog& catalog, const PieceName& name, const Version& version) {
    catalog.remove(name, version, Catalog::Bytes::kKeep);
  });
  std::filesystem::create_directories(root_ / "loose/0/ns");
  write_file(root_ / "loose/0/ns/\"\n\xff", "stray");
  const auto found = nlohmann::json::parse(damage_found("--json"));
  EXPECT_EQ(found["leaked_bytes"], 3 * 4096 + 5);
  EXPECT_EQ(found["problems"], 2);
  EXPECT_EQ(found["damage"][0]["kind"], "leak");
  EXPECT_EQ(found["damage"][0]["place"], "packs/00000000 at byte 0");
  EXPECT_EQ(found["damage"][1]["place"], "loose/0/ns/\"\n\\xff");
  mount();
  EXPECT_THAT(damage_found(), HasSubstr("loose/0/ns/\"\\x0a\\xff: no piece owns this file"));
}

TEST_F(Verify, FindsEachDisagreementWithinTheIndex) {
  mount();
  put("ns/a", "content");
  unmount();
  output_of("cp -a store sound");
  const auto expect_found = [&](const char* cause, auto change) {
    output_of("rm -r store; cp -a sound store");
    tamper(change);
    EXPECT_THAT(damage_found(), HasSubstr(cause));
  };
  expect_found("counted as 1 with 8 bytes, and a recount gives 1 with 7",
               [](Catalog& catalog, const PieceName&, Version) {
                 ++catalog.namespace_named("ns").live.bytes;
                 catalog.save(catalog.namespace_named("ns"));
               });
  expect_found("blobs/ns/a: its name's row disagrees",
               [](Catalog& catalog, const PieceName& name, Version) { catalog.save(name, {}); });
  expect_found("blobs/ns/a: its name's row disagrees",
               [](Catalog& catalog, const PieceName& name, Version version) {
                 ++version.location.place;
                 catalog.save(name, {version});
               });
  expect_found("under two names", [](Catalog& catalog, const PieceName& name, Version version) {
    catalog.save({name.directory, "b"}, {version});
  });
  expect_found("two live versions", [](Catalog& catalog, const PieceName& name, Version version) {
    catalog.publish(name, version);
  });
  expect_found("the ledger has 0 of them", [](Catalog& catalog, const PieceName&, Version) {
    std::string key;
    catalog.index.for_each(Table::kLedger, [&](const Row& row) { key = row.key; });
    catalog.index.erase(key_in(Table::kLedger, key));
  });
}

TEST_F(Verify, LeavesWhatACrashLeftForTheNextMount) {
  mount();
  put("ns/deleted", "waits to be freed");
  put("ns/grown", sample_content(1, kLooseBytes));
  const File grown = File::open(blobs_ / "ns/grown", O_WRONLY);
  grown.write_at(kLooseBytes, "more");
  const File draft = File::open(blobs_ / "ns/draft", O_WRONLY | O_CREAT);
  draft.write_at(0, sample_content(2, kLooseBytes));
  std::filesystem::remove(blobs_ / "ns/deleted");
  kill_daemon();
  output_of("head -c 5000 /dev/urandom >>store/.piecefs/packs/00000000");
  const auto pieces = [&] {
    return std::tuple(digest_of(root_ / "packs"), digest_of(root_ / "loose"),
                      output_of("ls store/.piecefs/notes"));
  };
  const auto before = pieces();
  expect_no_damage();
  EXPECT_EQ(pieces(), before);
}

// storj/storj#6950 and #7011
TEST_F(Verify, CountersEqualARecountAfterSweepsRestoresAndKills) {
  std::mt19937 random(6950);
  mount("--no-hold");
  for (int sweep = 1; sweep <= 8; ++sweep) {
    std::string keep;
    for (int i = 0; i < 40; ++i) {
      // New names each time, so that the trash shows every version that it has.
      const std::string name = fmt::format("{}-{}", sweep, i);
      put("ns/" + name, sample_content(i, random() % 9000));
      if (i % 5 == 0) put("ns/" + name, "replaced");
      if (i % 7 == 0) std::filesystem::rename(blobs_ / "ns" / name, blobs_ / "ns" / (name + "r"));
      if (random() % 2 == 0) keep += " " + name;
    }
    sweep_keeping("ns", keep);
    const Path trashed = trash_day("ns") / *files_below(trash_day("ns")).rbegin();
    if (sweep % 2 == 0) std::filesystem::rename(trashed, blobs_ / "ns" / trashed.filename());
    if (sweep % 2 == 1) std::filesystem::remove(trashed);
    if (sweep % 3 == 0) output_of(fmt::format("touch mnt/.control/restore-{}", sweep - 1));
    if (sweep % 4 == 0) output_of(fmt::format("touch mnt/.control/purge-{}", sweep - 1));
    expect_status_to_equal_a_recount();
    kill_daemon();
    output_of("piecefs unmount mnt");
    expect_no_damage();
    mount("--no-hold");
    expect_status_to_equal_a_recount();
  }
}

TEST_F(Verify, RaisesNoFalseAlarmOnABusyStore) {
  for (const char* options : {"", "--no-packs"}) {
    output_of(fmt::format("rm -rf store; piecefs init store {}", options));
    mount("--no-hold");
    for (int i = 0; i < 100; ++i) put(fmt::format("ns/{}", i), sample_content(i, 5000));
    std::jthread client([&](const std::stop_token& stop) {
      std::mt19937 random(1);
      const auto any_name = [&] { return blobs_ / fmt::format("ns/{}", random() % 100); };
      for (uint64_t round = 0; !stop.stop_requested(); ++round) {
        std::error_code missing;
        write_file(any_name(), sample_content(round, 5000));
        File::open(any_name(), O_WRONLY | O_CREAT).write_at(random() % 9000, "in place");
        std::filesystem::rename(any_name(), any_name(), missing);
        std::filesystem::remove(any_name(), missing);
        // A cancelled upload, which never gets its header.
        put(storj_name(round % 3), std::string(2000, '\0'));
        std::filesystem::remove(blobs_ / storj_name(round % 3));
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
    });
    output_of(R"(for sweep in 1 2 3; do
                   seq 50 | piecefs filter build --namespace ns --margin 0s -o keep.filter
                   cp keep.filter mnt/.control/
                   touch mnt/.control/purge-$sweep &
                   for _ in 1 2 3 4; do piecefs verify store; done
                   wait
                 done)");
    client = {};
    unmount();
    expect_no_damage();
  }
}

TEST_F(Verify, SparesAStorjPieceThatIsStillBeingWritten) {
  mount();
  put(storj_name(0), "");
  File upload = File::open(blobs_ / storj_name(0), O_WRONLY);
  upload.write_at(512, "synced before its header");
  upload.sync();
  expect_no_damage();
  upload.close();
  EXPECT_THAT(damage_found(), HasSubstr("its header is garbled"));
}

TEST_F(Verify, WorksWhereTheStoreIsItsOwnMountPoint) {
  output_of(R"(piecefs init store; piecefs mount store store
               mkdir store/blobs/ns; echo 1 >store/blobs/ns/a)");
  EXPECT_THAT(output_of("piecefs verify store"), HasSubstr("Checked 1 live and 0 trashed"));
  EXPECT_EQ(output_of("ls -A store/.control"), "");
}

TEST_F(Verify, APathThatIsNoStoreIsAFailureAndNotDamage) {
  EXPECT_EQ(run("piecefs verify nowhere").status, 1);
  const Outcome outcome = run("piecefs verify .");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("not a piecefs store"));
}

}  // namespace
}  // namespace piecefs
