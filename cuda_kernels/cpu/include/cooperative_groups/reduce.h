#pragma once

#include "../../groups/collectives.h"
