#include "fs/store/index/map_faults.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "fs/store/base/health.h"

namespace piecefs {
namespace {

struct sigaction earlier_bus_handler;
struct sigaction earlier_segv_handler;

bool replace_page_with_zeros(void* address) {
  const size_t page_bytes = getpagesize();
  char* page = static_cast<char*>(address) - reinterpret_cast<uintptr_t>(address) % page_bytes;
  return mmap(page, page_bytes, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page;
}

void on_map_fault(int signal, siginfo_t* fault, void*) {
  const bool sent = fault->si_code <= SI_USER;
  if (!sent) abandon_trapped_call();
  if (signal == SIGBUS && fault->si_code == BUS_ADRERR) {
    Health::stop_every_store(kIndexFault);
    if (replace_page_with_zeros(fault->si_addr)) return;
  }
  // A real fault comes again when this returns.
  sigaction(signal, signal == SIGBUS ? &earlier_bus_handler : &earlier_segv_handler, nullptr);
  if (sent) raise(signal);
}

}  // namespace

void abandon_trapped_call() {
  sigjmp_buf* const escape = trapped_call;
  if (escape == nullptr) return;
  trapped_call = nullptr;
  Health::stop_every_store(kIndexFault);
  siglongjmp(*escape, 1);
}

void catch_map_faults() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action{};
    action.sa_sigaction = on_map_fault;
    // Saving the signal mask would cost a system call for each call of LMDB, so it must not change.
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGBUS, &action, &earlier_bus_handler);
    sigaction(SIGSEGV, &action, &earlier_segv_handler);
  });
}

}  // namespace piecefs
