// All of idx on the host. <idx/device.cuh> adds the CUDA space.
#pragma once

#include "by_group.hpp"
#include "counts.hpp"
#include "elements.hpp"
#include "embedding.hpp"
#include "gather_reduce.hpp"
#include "host.hpp"
#include "index.hpp"
#include "masked.hpp"
#include "nonzero.hpp"
#include "rearrange.hpp"
#include "rows.hpp"
#include "take.hpp"
#include "version.hpp"
