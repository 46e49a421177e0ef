// The constants of sizes.def.
#pragma once

#define CONSTANT(name, value) constexpr int name = value;
#include "sizes.def"
#undef CONSTANT
