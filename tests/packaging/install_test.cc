// `cmake --install`, the Debian package, and the systemd units in them.
#include "tests/packaging/packaging_test.h"

namespace piecefs {
namespace {

class Install : public PackagingTest {
 protected:
  // In the scratch directory, with that piecefs first on the PATH.
  void expect_main_job(const std::string& prefix) {
    EXPECT_THAT(project_output(fmt::format(R"(cp "$SOURCE/tools/setup/demo.sh" .
        test -x {0}/bin/piecefs
        env -i TMPDIR="$PWD" PATH="$PWD/{0}/bin:/usr/bin" ./demo.sh)",
                                           prefix)),
                HasSubstr("\nEvery byte is back.\n"));
  }
  void install(const std::string& prefix = "prefix") {
    project_output(fmt::format(R"(cmake --install "$BUILD" --prefix "$PWD/{}")", prefix));
  }
};

TEST_F(Install, APrefixRunsTheMainJob) {
  install();
  expect_main_job("prefix");
  EXPECT_EQ(output_of("man --manpath prefix/share/man --where piecefs"),
            (scratch_ / "prefix/share/man/man1/piecefs.1.gz\n").string());
}

TEST_F(Install, ThePackagePassesLintianAndRunsTheMainJob) {
  project_output(R"(cpack --config "$BUILD/CPackConfig.cmake" -B "$PWD"
                    lintian --fail-on error piecefs_*.deb
                    dpkg-deb --raw-extract piecefs_*.deb unpacked)");
  expect_main_job("unpacked/usr");
  output_of(
      "LD_LIBRARY_PATH=/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH) "
      "unpacked/usr/bin/piecefs --version");
  EXPECT_THAT(output_of("dpkg-deb --field piecefs_*.deb Depends"),
              testing::AllOf(HasSubstr("fuse3,"), HasSubstr("liblmdb")));
  // Only a maintainer script could restart a mount at an upgrade.
  EXPECT_THAT(files_below(scratch_ / "unpacked/DEBIAN"), ElementsAre("control", "md5sums"));
  EXPECT_THAT(read_file(scratch_ / "unpacked/usr/lib/systemd/system/piecefs@.service"),
              HasSubstr("\nExecStart=\"/usr/bin/piecefs\" "));
}

TEST_F(Install, SystemdAcceptsTheUnitAndEnablingANodeTiesItToTheMount) {
  // The default prefix, below a root of its own. Not every systemd looks in a root's lib/.
  install("root/usr/local");
  EXPECT_EQ(output_of(R"(prefix=$PWD/root/usr/local; units=$prefix/lib/systemd/system
      printf '[Service]\nExecStart=/bin/true\n' > "$units/storagenode.service"
      install -D -m 644 "$prefix/share/doc/piecefs/examples/node.conf" "$units/storagenode.service.d/piecefs.conf"
      MANPATH=$prefix/share/man SYSTEMD_UNIT_PATH=$units: \
        systemd-analyze verify piecefs@node.service storagenode.service
      systemctl --quiet --root root enable piecefs@node storagenode)"),
            "");
  EXPECT_EQ(output_of("cd root/etc/systemd/system; echo */*"),
            "multi-user.target.wants/piecefs@node.service "
            "piecefs@node.service.wants/storagenode.service\n");
}

TEST_F(Install, TheUnitsCommandSignalsReadinessOnceMountedAndEndsAtSigterm) {
  install();
  EXPECT_EQ(output_of(R"(piecefs init store > /dev/null
      command=$(sed -n 's/^ExecStart=//p' prefix/lib/systemd/system/piecefs@.service)
      source prefix/share/doc/piecefs/examples/piecefs.conf
      STORE=store MOUNT=mnt
      timeout 60 socat -u UNIX-RECVFROM:notify CREATE:heard & listener=$!
      until test -S notify; do kill -0 $listener; sleep 0.01; done
      (export NOTIFY_SOCKET=$PWD/notify; eval "exec $command") 2> log & daemon=$!
      wait $listener; cat heard; echo; ls mnt
      # Signals go on until it has exited, so some come while it closes the store.
      while kill $daemon 2> /dev/null; do :; done
      wait $daemon; test ! -e mnt/.status; grep -o unmounted log)"),
            "READY=1\nblobs\ntrash\nunmounted\n");
}

}  // namespace
}  // namespace piecefs
