#include "both/indexing.hpp"

// These need only the engines that the tests above have compiled.
#include "host/buckets.hpp"
#include "host/costs.hpp"
#include "host/floating_mode.hpp"
#include "host/heap.hpp"
#include "host/memory.hpp"
#include "host/strategies.hpp"
#include "host/streaming.hpp"
#include "host/threads.hpp"
#include "host/views.hpp"
