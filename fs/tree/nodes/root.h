// The mount's top directory: ordinary files, beside names that cannot be changed.
#pragma once

#include <map>

#include "fs/tree/nodes/ordinary.h"

namespace piecefs {

NodePtr make_root(OrdinaryPtr ordinary, const std::map<std::string, NodePtr>& reserved);
NodePtr make_fixed_link(std::string target, const Attributes& attributes);

}  // namespace piecefs
