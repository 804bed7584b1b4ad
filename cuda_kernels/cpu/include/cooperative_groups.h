// Cooperative groups: the block, its tiles, coalesced lanes, and the grid's ranks.
#pragma once

#include "../groups/groups.h"
