// Programs from Debian, used as docs/clients.md says.
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class Programs : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (!IsSkipped()) mount();
  }

  // The first shell block under that heading of the manual.
  static std::string recipe(const std::string& heading) {
    const std::string page = read_file(source_directory() / "docs/clients.md");
    const size_t start = page.find("```sh\n", page.find("# " + heading + "\n"));
    if (start == std::string::npos) fail(ENOENT, "no recipe under {}", heading);
    return page.substr(start + 6, page.find("```\n", start) - start - 6);
  }

  void write_sample_tree() {
    output_of("mkdir -p in/{empty,deep/er}");
    for (const size_t size : {0, 1, 4096, 262'145, 4'194'304, 4'194'305}) {
      write_file(scratch_ / fmt::format("in/deep/{} bytes", size), sample_content(size, size));
    }
    output_of(R"sh(
      echo a > in/deep/er/read-only; chmod 444 in/deep/er/read-only; chmod 750 in/deep
      ln -s ../nowhere in/deep/link; mkfifo in/deep/er/pipe; echo b > in/$'line\nbreak'
      find in -exec touch -h -d '2001-02-03 04:05:06.789' {} +)sh");
  }
};

TEST_F(Programs, RsyncCopiesATreeInAndOutUnchanged) {
  write_sample_tree();
  for (const std::string place : {"mnt/copy", "mnt/blobs/copy"}) {
    output_of(fmt::format("rsync -a --preallocate in/ {}", place));
    output_of("echo more >> 'in/deep/4096 bytes'; echo more >> 'in/deep/4194305 bytes'");
    output_of(fmt::format("rsync -a --inplace --no-whole-file in/ {}", place));
    remount();
    EXPECT_EQ(output_of(fmt::format(
                  "rm -rf out; rsync -a {}/ out; "
                  "rsync -a --checksum --delete --modify-window=-1 --itemize-changes -n in/ out",
                  place)),
              "");
  }
}

TEST_F(Programs, FioReadsBackWhatItWrote) {
  write_file(scratch_ / "jobs", R"(
    [global]
    verify=crc32c
    verify_fatal=1
    rw=randwrite
    [small]
    nrfiles=20
    size=2m
    bsrange=512-16k
    [large]
    size=6m
    bsrange=4k-256k
    [mapped]
    ioengine=mmap
    size=1m
    [direct]
    direct=1
    size=1m
    bs=16k
  )");
  const std::string both = "for place in mnt mnt/blobs/ns; do fio --directory=$place {} jobs; done";
  output_of("mkdir mnt/blobs/ns; " + fmt::format(fmt::runtime(both), ""));
  remount();
  output_of(fmt::format(fmt::runtime(both), "--verify_only"));
  // The check can fail.
  write_file(blobs_ / "ns/direct.0.0", std::string(1 << 20, 'x'));
  EXPECT_NE(run("fio --directory=mnt/blobs/ns --verify_only jobs").status, 0);
}

TEST_F(Programs, AnOciLayoutLosesExactlyItsUnreferencedBlobs) {
  output_of(R"sh(
    add_layer() { echo $2 > $2; umoci insert --rootless --image made:$1 $2 /$2; }
    umoci init --layout made; umoci new --image made:old
    add_layer old base; umoci tag --image made:old new
    add_layer old dropped; add_layer new kept
    for tag in old new; do skopeo --insecure-policy copy oci:made:$tag oci:mnt:$tag; done
    skopeo --insecure-policy copy oci:made:new oci:expected:new
    umoci rm --image mnt:old)sh");
  Names unreferenced = files_below(blobs_ / "sha256");
  const Names referenced = files_below(scratch_ / "expected/blobs/sha256");
  for (const std::string& name : referenced) unreferenced.erase(name);
  ASSERT_EQ(unreferenced.size(), 3);  // a manifest, a configuration and a layer

  output_of("MOUNT=mnt\n" + recipe("Collecting unreferenced layers"));
  EXPECT_EQ(files_below(trash_day("sha256")), unreferenced);
  EXPECT_EQ(files_below(blobs_ / "sha256"), referenced);
  EXPECT_EQ(output_of("umoci unpack --rootless --image mnt:new bundle; cat bundle/rootfs/*"),
            "base\nkept\n");

  // umoci writes straight into the mount, too.
  output_of(
      "umoci insert --rootless --image mnt:new dropped /again; "
      "skopeo --insecure-policy copy oci:mnt:new oci:copied:new");
}

TEST_F(Programs, TheOciRecipeFollowsNestedIndexesAndStopsAtAMissingManifest) {
  output_of(R"sh(
    umoci init --layout made; umoci new --image made:a
    skopeo --insecure-policy copy oci:made:a oci:mnt:a
    inner=$(sha256sum < mnt/index.json | cut -c-64); cp mnt/index.json mnt/blobs/sha256/$inner
    echo '{"manifests": [{"digest": "sha256:'$inner'"}]}' > mnt/index.json)sh");
  const std::string collect = "MOUNT=mnt\n" + recipe("Collecting unreferenced layers");
  output_of(collect);
  EXPECT_EQ(files_below(blobs_).size(), 3);

  output_of("rm mnt/blobs/sha256/$(jq -r '.manifests[0].digest[7:]' made/index.json)");
  EXPECT_NE(run(collect).status, 0);
  EXPECT_EQ(files_below(blobs_).size(), 2);
}

TEST_F(Programs, AResticRepositorySurvivesAWrongSweepAndARestore) {
  write_sample_tree();
  const std::string setting =
      "export MOUNT=mnt RESTIC_REPOSITORY=mnt/blobs/backup RESTIC_PASSWORD=p "
      "RESTIC_CACHE_DIR=cache\n";
  output_of(setting + "restic init; restic backup in");
  const Names complete = files_below(blobs_ / "backup");

  const std::string stray = "data/00/00" + to_hex(numbered_id(1)).substr(2);
  write_file(blobs_ / "backup" / stray, "left by an interrupted backup");
  output_of(setting + recipe("Collecting unreferenced packs"));
  EXPECT_THAT(files_below(trash_day("backup")), ElementsAre(stray));
  EXPECT_EQ(files_below(blobs_ / "backup"), complete);

  sweep_keeping("backup", "config $(ls mnt/blobs/backup/{keys,index,snapshots}/*)");
  EXPECT_THAT(files_below(blobs_ / "backup/data"), IsEmpty());
  output_of("touch mnt/.control/restore-2");
  remount();
  EXPECT_THAT(output_of(setting + "restic check --read-data"), HasSubstr("no errors were found"));
  output_of(setting +
            "restic restore latest --target out; diff -r --no-dereference -x pipe in out/in");
}

}  // namespace
}  // namespace piecefs
