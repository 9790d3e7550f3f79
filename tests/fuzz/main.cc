// libFuzzer's entry points. FUZZ_TARGET names the target, and FUZZ_CORPUS gets its seeds. Without
// FUZZ_TARGET, the program lists the targets.
#include <sys/mman.h>

#include <cstdlib>

#include "tests/fuzz/target.h"
#include "util/error.h"
#include "util/log.h"

namespace piecefs {
namespace {

void (*chosen_run)(std::string_view) = nullptr;

void choose(const FuzzTarget& target) {
  chosen_run = target.run;
  const char* corpus = std::getenv("FUZZ_CORPUS");
  for (size_t i = 0; corpus != nullptr && i < target.seeds.size(); ++i) {
    // A seed that is refused throws here: it would leave the parser's depths unexplored.
    target.run(target.seeds[i]);
    File::open(fmt::format("{}/seed-{}", corpus, i), O_WRONLY | O_CREAT | O_TRUNC)
        .write_at(0, target.seeds[i]);
  }
}

}  // namespace

// In place of the real log, which is slow to compile and would drown the fuzzer's output.
void log(Severity /*severity*/, std::string_view /*message*/) {}

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "It is not true that {}\n", claim);
  std::abort();
}

unsigned take_choice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return choice;
}

File file_with(std::string_view bytes) {
  File file(memfd_create("input", MFD_CLOEXEC), "input");
  require(static_cast<bool>(file), "a file can be made");
  file.write_at(0, bytes);
  return file;
}

}  // namespace piecefs

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace piecefs;
  const char* wanted = std::getenv("FUZZ_TARGET");
  for (const auto group : {filter_targets, list_targets, store_targets, storj_targets}) {
    for (const FuzzTarget& target : group()) {
      if (wanted == nullptr) fmt::print("{}\n", target.name);
      if (wanted != nullptr && target.name == wanted) choose(target);
    }
  }
  if (wanted == nullptr) std::exit(0);
  require(chosen_run != nullptr, "FUZZ_TARGET names a target");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    piecefs::chosen_run({reinterpret_cast<const char*>(data), size});
  } catch (const piecefs::Error& error) {
    piecefs::require(error.what()[0] != '\0', "a refusal names its cause");
  }
  return 0;
}
