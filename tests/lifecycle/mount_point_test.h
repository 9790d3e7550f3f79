// A test of what happens at a mount point before, between and after mounts.
#pragma once

#include <unistd.h>

#include "tests/support/mount_test.h"

namespace piecefs {

class MountPointTest : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    if (run("unshare --mount true").status != 0) GTEST_SKIP() << "needs root and mount namespaces";
    // The build may be in a directory that only root can enter.
    output_of(R"sh(chmod 755 .; mkdir bin; cp "$(command -v piecefs)" bin/)sh");
  }

  // As output_of, with these functions:
  //   await COMMAND...     repeats it until it succeeds
  //   put PATH TEXT        uploads as a node does, making the directories
  //   serve STORE MOUNT    mounts, and sets $daemon
  //   landed DIRECTORY     tries an upload below each guarded name, and prints those that work
  //   contain SCRIPT       runs it and then sleeps in a new mount namespace, and sets $contained
  std::string shell(const std::string& script) const { return output_of(kFunctions + script); }

  // As shell, for the user nobody, who works in home/.
  std::string shell_of_nobody(const std::string& script) const {
    write_file(scratch_ / "script",
               fmt::format("PATH=$PWD/bin:$PATH; cd home\n{}{}", kFunctions, script));
    // The machine's own /dev/fuse may be for root alone, and stays so.
    return output_of(R"sh(
      install -d -o nobody home; mkdir dev; chmod 644 script
      unshare --mount bash -ec '
        # These copies would keep the daemons of other tests running.
        umount --all --types fuse.piecefs --lazy --no-mtab --no-canonicalize || true
        mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
        exec setpriv --reuid nobody --regid nogroup --clear-groups bash -e script')sh");
  }

  void expect_refusal(const std::string& script, const std::string& cause) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 1) << script;
    EXPECT_THAT(outcome.output, HasSubstr(cause));
  }

 private:
  static constexpr const char* kFunctions = R"sh(
    export LC_ALL=C
    trap 'kill -KILL $(jobs -p) 2>/dev/null || true; wait 2>/dev/null' EXIT
    await() { for _ in {1..3000}; do "$@" && return; sleep 0.01; done; echo "never: $*"; false; }
    # The shell's own redirection would ignore a close that fails.
    put() { mkdir -p "$(dirname "$1")" && printf %s "$2" | dd of="$1" status=none; }
    serve() {
      piecefs mount -f "$@" 2>>daemon.log & daemon=$!
      await test -e "$2/.status"
    }
    landed() {
      for name in blobs trash hashstore; do
        if put "$1/$name/ns/late" x 2>/dev/null; then echo "landed in $1/$name"; fi
      done
    }
    contain() {
      unshare --mount $([[ $UID == 0 ]] || echo --map-current-user) \
        bash -ec "$1; exec sleep 100" & contained=$!
      await grep -qx sleep /proc/$contained/comm
    }
  )sh";
};

}  // namespace piecefs
