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

TEST_F(Programs, AResticRepositorySurvivesAWrongSweepAndARestore) {
  write_sample_tree();
  const std::string setting =
      "export RESTIC_REPOSITORY=mnt/blobs/backup RESTIC_PASSWORD=p RESTIC_CACHE_DIR=cache\n";
  output_of(setting + "restic init; restic backup in");

  sweep_keeping("backup", "config $(ls mnt/blobs/backup/{keys,index,snapshots}/*)");
  EXPECT_THAT(files_below(blobs_ / "backup/data"), IsEmpty());
  output_of("touch mnt/.control/restore-1");
  remount();
  EXPECT_THAT(output_of(setting + "restic check --read-data"), HasSubstr("no errors were found"));
  output_of(setting +
            "restic restore latest --target out; diff -r --no-dereference -x pipe in out/in");
}

}  // namespace
}  // namespace piecefs
