// For LD_PRELOAD. Skips each sync that the pattern in SKIP_SYNC matches, as "CALL PATH".
#define _GNU_SOURCE
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sync_unless_skipped(const char* call, long number, int descriptor) {
  char link[32];
  char text[PATH_MAX + 16] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, text + sprintf(text, "%s ", call), PATH_MAX) < 0) abort();
  return fnmatch(getenv("SKIP_SYNC"), text, 0) == 0 ? 0 : (int)syscall(number, descriptor);
}

int fsync(int descriptor) { return sync_unless_skipped("fsync", SYS_fsync, descriptor); }
int fdatasync(int descriptor) {
  return sync_unless_skipped("fdatasync", SYS_fdatasync, descriptor);
}
int syncfs(int descriptor) { return sync_unless_skipped("syncfs", SYS_syncfs, descriptor); }
