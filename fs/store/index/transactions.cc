#include "fs/store/index/index.h"

namespace piecefs {

ReadTransaction::ReadTransaction(Index& index) : lock_(index.mutex_) {
  ++index.transaction_number_;
  index.health_.check();
}

WriteTransaction::WriteTransaction(Index& index) : index_(index) {
  index.wait_for_room();
  lock_ = std::unique_lock(index.mutex_);
  ++index.transaction_number_;
  index.health_.check();
}

WriteTransaction::~WriteTransaction() noexcept(false) {
  if (!lock_) return;
  if (std::uncaught_exceptions() == earlier_exceptions_) {
    commit();
  } else if (!index_.record_.empty()) {
    index_.health_.mark_stopped("a change of the index failed half way; the log has the cause");
  }
}

void WriteTransaction::end() {
  commit();
  lock_.unlock();
}

void WriteTransaction::commit() {
  try {
    index_.finish_change();
  } catch (const std::exception& error) {
    index_.health_.stop(error.what());
  }
}

}  // namespace piecefs
