#include "tools/cli/client/mount_client.h"

#include <unistd.h>

namespace piecefs {

std::string read_status(const std::string& mount, const std::string& name) {
  try {
    return File::open(mount + "/.status/" + name, O_RDONLY).read_all();
  } catch (const Error& error) {
    if (error.code() == ENOTCONN) fail(EIO, "the daemon of {} has died; mount it again", mount);
    if (error.code() == EIO) fail(EIO, "the store at {} has stopped; its log has the cause", mount);
    throw;
  }
}

MountClient::MountClient(std::string mount_point) : mount(std::move(mount_point)) {
  try {
    requests_ = File::open(fmt::format("{}/.control/{}", mount, kRequestFile), O_RDWR | O_CREAT);
  } catch (const Error& error) {
    read_status(mount, "summary");
    if (error.code() == EACCES)
      fail(EACCES, "only the owner of the store at {} may do that", mount);
    if (error.code() == EROFS) fail(EROFS, "{} is mounted read-only, and takes no commands", mount);
    throw;
  }
}

Words MountClient::ask(const Words& request) const {
  requests_.write_at(0, encode_words(request));
  check(lseek(requests_.descriptor(), 0, SEEK_SET), "cannot read {}", requests_.name());
  Words answer = decode_words(requests_.read_all());
  if (answer.empty() || answer.front().size() > 2) {
    fail(EPROTO, "the daemon of {} is of another version; mount the store again", mount);
  }
  if (const int code = decode<int>(answer.front()); code != 0)
    throw DaemonError(code, answer.back());
  answer.erase(answer.begin());
  return answer;
}

}  // namespace piecefs
