// mount(8), fstab and read-only mounts.
#include <thread>

#include "fs/store/engine/engine.h"
#include "tests/packaging/packaging_test.h"

namespace piecefs {
namespace {

class Fstab : public PackagingTest {
 protected:
  void SetUp() override {
    PackagingTest::SetUp();
    if (run("unshare --mount true").status != 0) GTEST_SKIP() << "needs mount namespaces";
    output_of("piecefs init 'my store'; mkdir mnt");
  }

  // Runs `script` on what looks like a machine with piecefs installed. Its mounts and its processes
  // end with it, and mount(8) gets no PATH, as at boot.
  std::string installed(const std::string& script) const {
    write_file(scratch_ / "script", R"sh(
        # These copies would keep the daemons of other tests running.
        umount --all --types fuse.piecefs --lazy --no-mtab --no-canonicalize || true
        for directory in /run /usr/local/bin; do mount --no-mtab -t tmpfs none $directory; done
        ln -s "$(command -v piecefs)" /usr/local/bin/
        mount() { env -i /bin/mount "$@"; }
        # Without the addition, some releases of jq print 1.0 as it was written and others as 1.
        settings() { jq -c '[.retention_seconds, .margin_seconds, .capacity_bytes] | map(. + 0)' mnt/.status/status.json; }
        flags() { findmnt --noheadings --output VFS-OPTIONS mnt; }
        )sh" + script);
    return output_of("unshare --mount-proc --pid --kill-child bash -e -o pipefail script");
  }
};

TEST_F(Fstab, ALineMountsOnceWithItsOptions) {
  EXPECT_EQ(installed(R"(
      options=defaults,nofail,_netdev,noatime,x-systemd.requires-mounts-for=/srv,comment=x
      options+=,retention=2d,margin=1h,capacity=1MiB,allow_other,no_hold
      echo "$PWD/my\\040store $PWD/mnt fuse.piecefs $options 0 0" > fstab
      mount --all --fstab fstab; mount --all --fstab fstab
      settings; flags; grep " $PWD/mnt " /proc/self/mounts | grep -o allow_other
      mkdir mnt/blobs/ns; touch mnt/blobs/ns/{1..30}
      echo other | piecefs filter build --namespace ns --margin 0s -o filter &> /dev/null
      piecefs sweep mnt filter --json | jq -c '[.pieces, .state]'
      umount mnt; mount --fstab fstab "$PWD/mnt"; find mnt/.trash -type f | wc -l; umount mnt)"),
            "[172800,3600,1048576]\nrw,nosuid,nodev,noatime\nallow_other\n[30,\"trashed\"]\n30\n");
}

TEST_F(Fstab, MountTakesRelativePathsAndPassesFlagsToTheKernel) {
  EXPECT_EQ(installed(R"(mount -t fuse.piecefs 'my store' mnt; flags; umount mnt
                         mount -t fuse.piecefs -r 'my store' mnt -o noexec; flags; umount mnt)"),
            "rw,nosuid,nodev,noatime\nro,nosuid,nodev,noexec,noatime\n");
}

TEST_F(Fstab, MistakesAreNamedAndMountNothing) {
  const std::string output = installed(R"(
      for options in retension=1d retention=7 margin no_hold=false; do
        mount -t fuse.piecefs 'my store' mnt -o $options && exit 1
      done
      mount -t fuse.piecefs . mnt && exit 1
      mountpoint mnt && exit 1
      mount -t fuse.piecefs 'my store' mnt
      mount -o remount,noexec mnt && exit 1
      umount mnt)");
  for (const char* cause : {"retension=1d: unknown", "retention=7: ", "margin: ",
                            "no_hold=false: unknown", "not a piecefs store", "mount it again"}) {
    EXPECT_THAT(output, HasSubstr(cause));
  }
}

// mount(8) adds the kernel's options, before or after `remount` according to its release.
TEST_F(Fstab, ARemountIsExplainedWhereverItIsInTheList) {
  for (const std::string list : {"rw,remount,user_id=0", "rw,user_id=0,remount"}) {
    const Outcome outcome = run("piecefs mount 'my store' mnt -o " + list);
    EXPECT_EQ(outcome.status, 2) << list;
    EXPECT_THAT(outcome.output, HasSubstr("mount it again")) << list;
  }
}

TEST_F(Fstab, ADaemonInTheBackgroundLogsToSyslog) {
  EXPECT_THAT(installed(R"(
      mkdir dev; touch dev/{fuse,null}
      for device in fuse null; do mount --bind /dev/$device dev/$device; done
      mount --rbind dev /dev
      timeout 60 socat -u UNIX-RECVFROM:dev/log CREATE:heard & listener=$!
      until test -S dev/log; do kill -0 $listener; sleep 0.01; done
      mount -t fuse.piecefs 'my store' mnt; wait $listener; umount mnt; cat heard)"),
              testing::MatchesRegex("<30>.* piecefs.[0-9]+.: mounted .*/my store at .*/mnt"));
}

using ReadOnly = PackagingTest;

TEST_F(ReadOnly, ServesPiecesAndNeitherExpiresNorSweeps) {
  mount("--no-hold");
  output_of("mkdir mnt/blobs/ns; for name in a b c; do echo $name > mnt/blobs/ns/$name; done");
  sweep_keeping("ns", "a b");
  unmount();
  output_of("echo a | piecefs filter build --namespace ns --margin 0s -o queued.filter");
  Engine(store_, Settings::for_task("test"), system_clock())
      .sweeper->submit(loaded_filter(read_file(scratch_ / "queued.filter"), "queued.filter"), {});

  mount("-o ro", "faketime '8 days'");
  for (const char* change : {"touch blobs/ns/d", "rm blobs/ns/a", "rm .trash/ns/*/c", "touch file",
                             "touch .control/purge-1", "cp ../queued.filter .control/"}) {
    EXPECT_THAT(run(fmt::format("cd mnt; {}", change)).output, HasSubstr("Read-only file system"));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_EQ(output_of("cat mnt/blobs/ns/{a,b} mnt/.trash/ns/*/c"), "a\nb\nc\n");
  EXPECT_EQ(status("/queued/0/number"), "2");
  EXPECT_EQ(status("/read_only"), "true");
  EXPECT_THAT(output_of("piecefs status mnt"), HasSubstr("Mounted read-only"));

  unmount();
  mount("-o ro,rw", "faketime '8 days'");
  EXPECT_TRUE(eventually([&] { return status("/sweeps/0/state") == "expired"; }));
  EXPECT_TRUE(eventually([&] { return files_below(blobs_) == Names{"ns/a"}; }));
}

}  // namespace
}  // namespace piecefs
