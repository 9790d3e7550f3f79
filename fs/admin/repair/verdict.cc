#include "fs/admin/repair/verdict.h"

#include "fs/store/codec.h"

namespace piecefs {

std::string encode_step(const VerifyStep& step) {
  std::string bytes = encode(step.last, step.totals);
  for (const Damage& damage : step.damage) Encoder{bytes}(damage);
  return bytes;
}

VerifyStep decode_step(std::string_view bytes) {
  VerifyStep step;
  Decoder decoder(bytes);
  decoder(step.last, step.totals);
  while (!decoder.rest().empty()) decoder(step.damage.emplace_back());
  return step;
}

}  // namespace piecefs
